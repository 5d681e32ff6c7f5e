//go:build cluster

package bare

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/engine/fault"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
)

// The bare API server has the admission plugin OwnerReferencesPermissionEnforcement, as OpenShift's has.
func TestAFaultsOwnRulesAreEnoughWhereChangingOwnersTakesMoreRights(t *testing.T) {
	t.Parallel()
	for _, faultType := range []string{"OwnerRefOrphan", "SecretDeletion"} {
		t.Run(faultType, func(t *testing.T) {
			s := newSite(t)
			uid := s.Kubectl("-n", s.shop, "get", "configmap/settings", "-o=jsonpath={.metadata.uid}")
			s.Apply(s.shop, `{apiVersion: v1, kind: Secret, metadata: {name: owned, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: settings, uid: "`+uid+`", blockOwnerDeletion: true}]}}`)
			f := experiment.Fault{Type: faultType, Target: kube.Secret.Named(s.shop, "owned")}
			account := s.Name()
			reads := rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list", "watch"}}
			_, err := s.Client.RbacV1().ClusterRoles().Create(s.Ctx,
				&rbacv1.ClusterRole{Name: account, Rules: append([]rbacv1.PolicyRule{reads}, fault.Of(f).Rules...)}, metav1.CreateOptions{})
			require.NoError(t, err)
			s.Kubectl("create", "clusterrolebinding", account, "--clusterrole="+account, "--user="+account)
			s.client, err = api.NewClient(s.As(account).Config)
			require.NoError(t, err)
			e := s.engine(&steps{})
			s.grant(account, s.home, "*", "configmaps,secrets")

			spec := s.driftSpec()
			spec.Fault = f
			result := e.Run(s.Ctx, s.Ctx, spec)
			assert.True(t, result.Has(experiment.NotDetected), "%v", result.Findings)
			assert.Equal(t, experiment.Done, result.Cleanup, result.CleanupMessage)
			assert.Equal(t, uid, s.Kubectl("-n", s.shop, "get", "secret/owned", "-o=jsonpath={.metadata.ownerReferences[0].uid}"))
		})
	}
}
