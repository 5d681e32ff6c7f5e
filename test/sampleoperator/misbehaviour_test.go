//go:build cluster

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/snapback-chaos/snapback/test/harness"
	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

func TestMisbehavioursAnswerDrift(t *testing.T) {
	t.Parallel()
	for how, want := range map[shop.Misbehaviour]struct {
		mode, ready, event string
		writes             int
	}{
		shop.ValueChanged:        {mode: "^fallback-", ready: "True", writes: 1},
		shop.Flapping:            {mode: "normal", ready: "True", writes: 3},
		shop.Relapse:             {mode: "broken", ready: "True", writes: 2},
		shop.ExcessiveReconciles: {mode: "normal", ready: "True", writes: 16},
		shop.Adapted:             {mode: "broken", ready: "True", event: "Normal", writes: 1},
		shop.NotHealthy:          {mode: "broken", ready: "False", event: "Warning", writes: 1},
	} {
		t.Run(string(how), func(t *testing.T) {
			f := newFixture(t, shop.Spec{Misbehaviour: how})
			writes := f.writes()
			f.drift()
			f.settle()
			assert.Regexp(t, want.mode, f.mode())
			assert.EqualValues(t, want.ready, f.GetShop(f.name).Status.Conditions[0].Status)
			assert.Equal(t, want.event, f.get("events", `{.items[?(@.involvedObject.name=="settings")].type}`))
			assert.Len(t, writes(), want.writes)
		})
	}
}

func TestRegeneratedMakesAFreshPassword(t *testing.T) {
	f := newFixture(t, shop.Spec{Misbehaviour: shop.Regenerated})
	original := f.get("secret/credentials", "{.data.password}")
	f.patch("secret/credentials", `{"data":{"password":"eA=="}}`)
	f.settle()
	assert.NotContains(t, []string{original, "eA==", ""}, f.get("secret/credentials", "{.data.password}"))
}

func TestSilentlyAcceptedClosesTheShopYetStaysReady(t *testing.T) {
	f := newFixture(t, shop.Spec{Misbehaviour: shop.SilentlyAccepted, Replicas: new(int32(1))})
	f.drift()
	f.await("deployment/web", "{.spec.replicas}{.status.availableReplicas}", "0")
	f.settle()
	assert.EqualValues(t, "True", f.GetShop(f.name).Status.Conditions[0].Status)
	f.patch("configmap/settings", `{"data":{"mode":"normal"}}`)
	f.await("deployment/web", "{.spec.replicas}", "1")
}

func TestApplyWithoutForceConflicts(t *testing.T) {
	f := newFixture(t, shop.Spec{Misbehaviour: shop.ApplyWithoutForce})
	writes := f.writes()
	f.drift()
	f.Until(harness.Prompt, "an apply", func() bool { return len(writes()) > 0 })
	assert.Equal(t, 409, writes()[0].ResponseStatus.Code)
	assert.Equal(t, "broken", f.mode())
}

func TestMisbehavioursAnswerNamespaceDeletion(t *testing.T) {
	t.Parallel()
	for how, want := range map[shop.Misbehaviour]struct{ suffix, objects string }{
		shop.MetadataLost:          {objects: "Secret= Service= Deployment= "},
		shop.PartialReconciliation: {objects: "Service=shop "},
		shop.WrongNamespace:        {suffix: shop.MovedSuffix, objects: "Secret=shop Service=shop Deployment=shop "},
	} {
		t.Run(string(how), func(t *testing.T) {
			f := newFixture(t, shop.Spec{Misbehaviour: how})
			home := fixture{f.Cluster, f.name + want.suffix}
			writes := home.writes()
			f.Kubectl("delete", "namespace", f.name, "--wait=false")
			f.Until(harness.Startup, "the operator to create something", func() bool { return len(writes()) > 0 })
			f.settle()
			assert.Equal(t, want.objects, home.get("secrets,services,deployments", "{range .items[*]}{.kind}={.metadata.labels.app} {end}"))
		})
	}
}

func TestNamespaceStuckHoldsOnUntilSwitchedOff(t *testing.T) {
	f := newFixture(t, shop.Spec{Misbehaviour: shop.NamespaceStuck})
	f.Kubectl("delete", "namespace", f.name, "--wait=false")
	f.await("namespace/"+f.name, `{.status.conditions[?(@.type=="NamespaceFinalizersRemaining")].status}`, "True")
	f.SetShop(f.name, shop.Spec{Replicas: new(int32(0))})
	f.await("namespace/"+f.name, "{.status.phase}", "Active")
}

func TestCrashingMisbehavioursRestartAPrivateOperator(t *testing.T) {
	t.Parallel()
	for how, mode := range map[shop.Misbehaviour]string{shop.OperatorRestarted: "normal", shop.OperatorCrashLoop: "broken"} {
		t.Run(string(how), func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			operator := c.PrivateOperator(harness.LeaderElect)
			f := fixture{c, operator.Shop(shop.Spec{Misbehaviour: how, Replicas: new(int32(0))})}
			c.Kubectl("-n", operator.Namespace, "get", "lease/"+shop.Manager)
			f.drift()
			c.Until(harness.Startup, "a restart", func() bool {
				return c.Pods(operator.Namespace, "")[0].Status.ContainerStatuses[0].RestartCount > 0
			})
			assert.Equal(t, mode, f.mode())
		})
	}
}
