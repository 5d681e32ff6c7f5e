//go:build cluster

package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/snapback-chaos/snapback/test/harness"
	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

// fixture is one Shop, seen and damaged through kubectl.
type fixture struct {
	*harness.Cluster
	name string
}

func newFixture(t *testing.T, spec shop.Spec) fixture {
	t.Parallel()
	c := harness.New(t)
	if spec.Replicas == nil {
		spec.Replicas = new(int32(0))
	}
	return fixture{c, c.Shop(spec)}
}

func (f fixture) patch(object, patch string) { f.Kubectl("-n", f.name, "patch", object, "-p", patch) }
func (f fixture) drift()                     { f.patch("configmap/settings", `{"data":{"mode":"broken"}}`) }
func (f fixture) mode() string               { return f.get("configmap/settings", "{.data.mode}") }

func (f fixture) get(object, path string) string {
	return f.Kubectl("-n", f.name, "get", object, "--ignore-not-found", "-o", "jsonpath="+path)
}

func (f fixture) await(object, path, want string) {
	f.T.Helper()
	f.Until(harness.Startup, object+" "+path+" to be "+want, func() bool { return f.get(object, path) == want })
}

// settle returns once the operator has finished a look that began after the call.
func (f fixture) settle() {
	s := f.GetShop(f.name)
	s.Spec.RepairDelay.Duration++
	f.SetShop(f.name, s.Spec)
	f.Until(harness.Prompt, "the operator to look", func() bool { return f.GetShop(f.name).Status.ObservedGeneration > s.Generation })
}

func (f fixture) writes() func() []harness.Request {
	return f.Audit(func(r harness.Request) bool {
		return r.IsWrite() && r.UserAgent == shop.Manager && r.ObjectRef.Namespace == f.name
	})
}

func TestRepairsEveryAspectWithOneWrite(t *testing.T) {
	f := newFixture(t, shop.Spec{})
	damages := []struct{ object, path, patch string }{
		{"configmap/settings", "{.data}", `{"data":{"mode":"broken","foreign":"x"}}`},
		{"secret/credentials", "{.data}", `{"data":{"password":"eA=="}}`},
		{"service/web", "{.metadata.labels}", `{"metadata":{"labels":{"app":null}}}`},
		{"service/web", "{.spec.selector}", `{"spec":{"selector":{"app":"x"}}}`},
		{"role/web", "{.metadata.ownerReferences}", `{"metadata":{"ownerReferences":null}}`},
		{"rolebinding/web", "{.subjects}", `{"subjects":null}`},
		{"deployment/web", "{.spec.replicas}", `{"spec":{"replicas":1}}`},
		{"deployment/web", "{.spec.template}", `{"spec":{"template":{"spec":{"containers":[{"name":"web","image":"localhost/none","command":["x"]}]}}}}`},
	}
	writes := f.writes()
	for _, d := range damages {
		original := f.get(d.object, d.path)
		f.patch(d.object, d.patch)
		f.await(d.object, d.path, original)
	}
	f.settle()
	assert.Len(t, writes(), len(damages))
}

func TestRecreatesItsNamespaceAndServesFromIt(t *testing.T) {
	f := newFixture(t, shop.Spec{Replicas: new(int32(1))})
	uid := f.get("deployment/web", "{.metadata.uid}")
	f.Kubectl("delete", "namespace", f.name, "--wait=false")
	f.Until(harness.Startup, "a new Deployment", func() bool {
		found := f.get("deployment/web", "{.metadata.uid}")
		return found != "" && found != uid
	})
	f.AwaitRollout(f.name, "web")
	address := f.get("service/web", "{.spec.clusterIP}")
	f.Until(harness.Prompt, "the Service to answer", func() bool {
		reply := f.Try("", "bash", "-c", `exec 3<>"/dev/tcp/$0/80" && printf 'GET / HTTP/1.0\r\n\r\n' >&3 && cat <&3`, address)
		return strings.Contains(reply.Stdout, "200 OK")
	})
}

func TestLeavesWhatItIgnoresAndRepairsTheRest(t *testing.T) {
	f := newFixture(t, shop.Spec{Ignore: []string{"ConfigMap/data", "Service"}})
	f.patch("configmap/settings", `{"metadata":{"labels":{"app":"x"}},"data":{"mode":"broken"}}`)
	f.Kubectl("-n", f.name, "delete", "service/web")
	f.settle()
	assert.Equal(t, "broken shop", f.get("configmap/settings", "{.data.mode} {.metadata.labels.app}"))
	assert.Empty(t, f.get("service/web", "{.metadata.name}"))
}

func TestChangingASwitchWritesNothing(t *testing.T) {
	f := newFixture(t, shop.Spec{})
	writes := f.writes()
	for _, how := range []shop.Misbehaviour{shop.Regenerated, shop.ValueChanged, shop.MetadataLost, shop.ApplyWithoutForce, shop.SilentlyAccepted} {
		f.SetShop(f.name, shop.Spec{Replicas: new(int32(0)), Misbehaviour: how})
		f.AwaitShopReady(f.name)
	}
	assert.Empty(t, writes())
}
