//go:build cluster

package lifecycle

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/discovery"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/test/harness"
)

// While an API group is down, no namespace in the cluster can finish being deleted.
func TestPreflightRefusesToDeleteANamespaceWhileAnAPIGroupIsDown(t *testing.T) {
	c := harness.New(t)
	target, backend := c.Namespace(), c.Namespace()
	c.Kubectl("-n", target, "create", "configmap", "settings", "--from-literal=mode=good")
	uid := c.Kubectl("get", "namespace", target, "-o", "jsonpath={.metadata.uid}")
	c.ApplyTemporarily("", fmt.Sprintf(`
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.down.example.com}
spec: {group: down.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: %s, name: absent}}`, backend))
	c.Until(harness.Prompt, "discovery to list the group", func() bool {
		_, err := c.Client.Discovery().ServerPreferredResources()
		return discovery.IsGroupDiscoveryFailedError(err)
	})
	deletion := harness.Fields{"type": "NamespaceDeletion", "namespace": target, "dangerLevel": "high", "allowDangerous": "true", "recoveryTimeout": "1s"}

	refused := c.Run(deletion)
	require.True(t, refused.Has(experiment.PreflightFailed), "%+v", refused)
	assert.Regexp(t, `\[unreadable] [^;]*: down.example.com/v1 could not be listed`, refused.Findings[0].Message)
	assert.Equal(t, uid+"Active", c.Kubectl("get", "namespace", target, "-o", "jsonpath={.metadata.uid}{.status.phase}"))

	deletion["acceptIrreversible"] = "unreadable"
	job := c.Submit(deletion)
	c.AwaitInjected(job)
	c.Kubectl("delete", "apiservice", "v1.down.example.com")
	assert.Equal(t, experiment.Done, c.AwaitResult(job).Cleanup)
	assert.Equal(t, "good", c.Kubectl("-n", target, "get", "configmap", "settings", "-o", "jsonpath={.data.mode}"))
}
