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
	c := defaultRelease(t).Cluster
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

	for _, accepted := range []string{"", "unreadable"} {
		deletion["acceptIrreversible"] = accepted
		refused := c.Run(deletion)
		require.True(t, refused.Has(experiment.PreflightFailed), "%+v", refused)
		assert.Contains(t, refused.Findings[0].Message, "down.example.com/v1 cannot be listed")
		assert.Equal(t, uid+"Active", c.Kubectl("get", "namespace", target, "-o", "jsonpath={.metadata.uid}{.status.phase}"))
	}
}
