//go:build cluster

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/test/harness"
	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

func podless(spec shop.Spec) shop.Spec {
	spec.Replicas = new(int32(0))
	return spec
}

var neverRepairs = podless(shop.Spec{Ignore: []string{"*"}})

func TestVerdictOfAGoodOperatorIsResilientAndTheJobCompletes(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ns := c.Shop(shop.Spec{RepairDelay: metav1.Duration{Duration: 300 * time.Millisecond}})
	job := c.Submit(modeDrift(ns, harness.Fields{"operator": harness.SharedOperator, "checks": shopIsReady(ns) + `
		secret/credentials exists
		-n ` + ns + ` deploy/web jsonpath={.status.readyReplicas}=1
		service/web:80 http=/status/204`}))

	result := assertEarns(c, job, experiment.Resilient)
	assert.Equal(t, shop.Manager, result.RecoveredBy)
	assert.Equal(t, 1, result.ReconcileCycles)
	require.NotNil(t, result.RecoveryMillis)
	assert.Positive(t, *result.RecoveryMillis)
	assert.Equal(t, int64(30_000), result.Expected.RecoveryMillis.Max)
	assert.Equal(t, "Injected", result.Timeline[0].Kind)
	assert.Equal(t, "normal", settingsMode(c, ns))
	assert.Equal(t, int32(1), c.AwaitFinished(job).Status.Succeeded)
	var reasons []string
	for _, event := range c.Events(job) {
		reasons = append(reasons, event.Reason)
	}
	assert.Subset(t, reasons, []string{"Planned", "Injected", "Undone", "Resilient"})
}

func TestVerdictOfAnOperatorThatNeverRepairsIsNotDetectedAndTheJobFails(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ns := c.Shop(neverRepairs)
	job := c.Submit(modeDrift(ns, harness.Fields{"recoveryTimeout": "3s"}))

	result := assertEarns(c, job, experiment.Failed, experiment.NotDetected)
	assert.Equal(t, "no write to ConfigMap "+ns+"/settings in 3 s; does the controller watch ConfigMaps?", result.Findings[0].Message)
	assert.Nil(t, result.RecoveryMillis)
	assert.Equal(t, "normal", settingsMode(c, ns))
	assert.Equal(t, int32(1), c.AwaitFinished(job).Status.Failed, "a recorded verdict gets no replacement pod")
}

func TestVerdictOfEachMisbehaviourUnderDrift(t *testing.T) {
	t.Parallel()
	checked := func(ns string) harness.Fields {
		return modeDrift(ns, briefly, harness.Fields{"checks": shopIsReady(ns)})
	}
	// A long settle leaves a busy machine time to show the second act of a misbehaviour.
	watched := func(ns string) harness.Fields {
		return modeDrift(ns, harness.Fields{"settle": "8s", "recoveryTimeout": "12s"})
	}
	type codes = []experiment.Code
	for name, row := range map[string]struct {
		misbehaviour shop.Misbehaviour
		fields       func(ns string) harness.Fields
		verdict      experiment.Verdict
		codes        codes
		says         string
	}{
		"a new secret that a check shows to work": {shop.Regenerated, func(ns string) harness.Fields {
			return passwordDrift(ns, harness.Fields{"checks": shopIsReady(ns)})
		}, experiment.Resilient, codes{experiment.Regenerated}, "credentials"},
		"a new secret that merely exists": {shop.Regenerated, func(ns string) harness.Fields {
			return passwordDrift(ns, harness.Fields{"checks": "secret/credentials exists"})
		}, experiment.Degraded, codes{experiment.ValueChanged}, "no check shows"},
		"adapting": {shop.Adapted, checked, experiment.Resilient, codes{experiment.Adapted}, "reacted"},
		"adapting where it must restore": {shop.Adapted, func(ns string) harness.Fields {
			return amended(checked(ns), harness.Fields{"expect": "restore"})
		}, experiment.Failed, codes{experiment.NotHealthy}, "still stood"},
		"removing a key": {"", func(ns string) harness.Fields {
			return modeDrift(ns, harness.Fields{"key": "foreign"})
		}, experiment.Resilient, codes{experiment.Unattributed}, "does not show"},
		"another value":       {shop.ValueChanged, checked, experiment.Degraded, codes{experiment.ValueChanged}, "different"},
		"flapping":            {shop.Flapping, watched, experiment.Degraded, codes{experiment.Flapping}, "broke again"},
		"a relapse":           {shop.Relapse, watched, experiment.Failed, codes{experiment.NotHealthy, experiment.Flapping}, "stayed broken"},
		"writing and writing": {shop.ExcessiveReconciles, watched, experiment.Degraded, codes{experiment.ExcessiveReconciles}, "bursts of writes"},
		"complaining":         {shop.NotHealthy, checked, experiment.Failed, codes{experiment.NotHealthy}, "checks failed"},
		"applying without force": {shop.ApplyWithoutForce, func(ns string) harness.Fields {
			return modeDrift(ns, briefly)
		}, experiment.Failed, codes{experiment.NotDetected}, "apply without force"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			job := c.Submit(row.fields(c.Shop(podless(shop.Spec{Misbehaviour: row.misbehaviour}))))
			if result := assertEarns(c, job, row.verdict, row.codes...); len(result.Findings) > 0 {
				assert.Contains(t, result.Findings[0].Message, row.says)
			}
		})
	}
}

func TestVerdictOfBreakingInSilenceIsSilentlyAccepted(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ns := c.Shop(shop.Spec{Misbehaviour: shop.SilentlyAccepted})
	job := c.Submit(modeDrift(ns, briefly, harness.Fields{"checks": "deploy/web jsonpath={.spec.replicas}=1"}))
	assertEarns(c, job, experiment.Failed, experiment.SilentlyAccepted)
}

func TestVerdictOfLivingWithAFaultIsToleratedOnlyIfTheOperatorWorks(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ns := c.Shop(podless(shop.Spec{Ignore: []string{"ConfigMap"}}))
	fields := modeDrift(ns, harness.Fields{"expect": "Tolerate", "recoveryTimeout": "5s", "operator": harness.SharedOperator})
	assertEarns(c, c.Submit(fields), experiment.Inconclusive, experiment.NotExercised)
	fields["during"] = "{type: ConfigDrift, resourceType: Secret, name: credentials, key: password, value: broken}"
	assertEarns(c, c.Submit(fields), experiment.Resilient, experiment.Tolerated)
	assert.Equal(t, "normal", settingsMode(c, ns))
}

// This runs alone: while the other tests start their pods, the kubelet can be later than kubeletLag.
func TestVerdictOfAnOperatorThatExits(t *testing.T) {
	for misbehaviour, verdict := range map[shop.Misbehaviour]experiment.Verdict{shop.OperatorRestarted: experiment.Degraded, shop.OperatorCrashLoop: experiment.Failed} {
		t.Run(string(misbehaviour), func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			operator := c.PrivateOperator()
			ns := operator.Shop(podless(shop.Spec{Misbehaviour: misbehaviour}))
			job := c.Submit(modeDrift(ns, harness.Fields{"operator": operator.Workload, "settle": kubeletLag, "recoveryTimeout": "60s"}))
			assertEarns(c, job, verdict, experiment.Code(misbehaviour))
			assert.Equal(t, "normal", settingsMode(c, ns))
		})
	}
}
