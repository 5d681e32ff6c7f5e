//go:build cluster

package lifecycle

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/test/harness"
	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

func settingsDrift(namespace, resourceType, name, key string) harness.Fields {
	return harness.Fields{
		"type": "ConfigDrift", "namespace": namespace, "resourceType": resourceType, "name": name, "key": key, "value": "broken", "recoveryTimeout": "280s",
	}
}

func shopContent(c *harness.Cluster, namespace string) string {
	return c.Kubectl("-n", namespace, "get", "configmap/settings", "secret/credentials", "-o", "jsonpath={.items[*].data}{.items[*].metadata.labels}{.items[*].metadata.annotations}")
}

func TestAPIServerRestartInMidFaultLosesNothingAndInventsNoVerdict(t *testing.T) {
	c := defaultRelease(t).Cluster
	idle := shop.Spec{Replicas: new(int32(0)), Ignore: []string{"*"}}
	repaired, ignored, deleted := c.Shop(idle), c.Shop(idle), c.Shop(idle)
	before := map[string]string{}
	for _, namespace := range []string{repaired, ignored, deleted} {
		before[namespace] = shopContent(c, namespace)
	}
	short := settingsDrift(ignored, "Secret", "credentials", "password")
	short["recoveryTimeout"] = "12s"
	waiting, expiring := c.Submit(settingsDrift(repaired, "ConfigMap", "settings", "mode")), c.Submit(short)
	deletion := c.Submit(harness.Fields{"type": "NamespaceDeletion", "namespace": deleted, "dangerLevel": "high", "allowDangerous": "true", "recoveryTimeout": "2s"})
	c.AwaitInjected(waiting)
	c.AwaitInjected(deletion)
	c.AwaitInjected(expiring)

	c.RestartAPIServer()
	c.Kubectl("-n", repaired, "patch", "configmap", "settings", "--field-manager", shop.Manager, "-p", `{"data":{"mode":"normal"}}`)

	result := c.AwaitResult(waiting)
	assert.Equal(t, experiment.Resilient, result.Verdict, "the watch resumed, and saw the repair")
	assert.True(t, result.Approximate)
	assert.True(t, c.AwaitResult(expiring).Has(experiment.Interrupted), "the operator was blind for much of its time too")
	assert.NotEqual(t, experiment.Resilient, c.AwaitResult(deletion).Verdict)
	c.AwaitNoRecord(waiting)
	c.AwaitNoRecord(expiring)
	c.AwaitNoRecord(deletion)
	for namespace, content := range before {
		assert.Equal(t, content, shopContent(c, namespace))
	}
}

func TestDeletingTheExperimentNamespaceInMidFaultLosesNeitherASecretNorASnapshot(t *testing.T) {
	release := borrowRelease(t)
	c := release.Cluster
	idle := shop.Spec{Replicas: new(int32(0)), Ignore: []string{"*"}}
	drifted, deleted := c.Shop(idle), c.Shop(idle)
	driftedBefore, deletedBefore := shopContent(c, drifted), shopContent(c, deleted)
	drift := c.Submit(settingsDrift(drifted, "Secret", "credentials", "password"))
	deletion := c.Submit(harness.Fields{"type": "NamespaceDeletion", "namespace": deleted, "dangerLevel": "high", "allowDangerous": "true"})
	c.AwaitInjected(drift)
	c.AwaitInjected(deletion)
	// Stopped, the injectors cannot win the race with the deletion of their own account.
	c.SignalInjector(drift, syscall.SIGSTOP)
	c.SignalInjector(deletion, syscall.SIGSTOP)

	c.Kubectl("delete", "namespace", harness.ExperimentNamespace, "--wait=false")
	c.Kubectl("-n", harness.ExperimentNamespace, "delete", "pods", "--all", "--grace-period=1")
	release.sweep()
	c.Kubectl("wait", "--for", "delete", "namespace/"+harness.ExperimentNamespace, "--timeout", harness.Verdict.String())
	assert.Equal(t, driftedBefore, shopContent(c, drifted))
	assert.Equal(t, deletedBefore, shopContent(c, deleted))
}
