//go:build cluster

package e2e

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/test/harness"
)

func TestFaultThatDoesNotBiteHasNoEffect(t *testing.T) {
	s := newShopSite(t, 1)
	s.blindOperator()
	s.kubectl("create", "rolebinding", "spare", "--role=web", "--serviceaccount="+s.ns+":default")
	before := s.inventory(faultedTypes...)
	submit := func(faultType string, fields ...harness.Fields) func(why string) {
		job := s.Submit(s.fields(faultType, append(fields, harness.Fields{"checks": "configmap/settings exists"})...))
		return func(why string) { assert.Contains(t, s.ends(job, experiment.NoEffect).Findings[0].Message, why) }
	}
	roomyQuota := submit("QuotaExhaustion", harness.Fields{"pods": "10"})
	redundantBinding := submit("RBACRevoke", harness.Fields{"bindingType": "RoleBinding", "bindingName": "web"})
	unenforcedPolicy := submit("NetworkPartition", webPods)
	sameLabel := submit("LabelStomping", objectOf(kube.Service, "web"), harness.Fields{"labelKey": "tier", "newValue": "retail"})
	roomyQuota("leaves room")
	redundantBinding("another binding")
	unenforcedPolicy("does not enforce")
	sameLabel("just as it is now")
	submit("NetworkPartition", webPods, harness.Fields{"direction": "egress"})("egress")
	s.assertSame(before, s.inventory(faultedTypes...))
}

func TestFaultIsNotToleratedByAnOperatorThatIsUnwellAfterTheUndo(t *testing.T) {
	s := newSite(t)
	s.kubectl("create", "configmap", "settings")
	s.operate(s.expectsNoFinalizer(), resentful)
	job := s.Submit(s.fields("FinalizerBlock", objectOf(kube.ConfigMap, "settings"), choreTime, harness.Fields{"settle": "5s"}))
	assert.Contains(t, s.ends(job, experiment.NotHealthy).Findings[0].Message, "after the fault was undone")
}

func TestFaultOnAnyKindKeepsASecretSecret(t *testing.T) {
	s := newSite(t)
	const canary = "canary-7d1f0c93"
	s.apply(`{apiVersion: v1, kind: Secret, metadata: {name: vault}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '{"a":"` + canary + `"}'}}`)
	before := s.inventory(kube.Secret)
	encoded := kube.Text(before["Secret/vault"].Object, "data", ".dockerconfigjson")
	mutation := func(path, value string) harness.Fields {
		return s.fields("CRDMutation", objectOf(kube.Secret, "vault"), harness.Fields{"path": path, "value": value, "recoveryTimeout": "4m"})
	}

	job := s.Submit(mutation(`data[".dockerconfigjson"]`, base64.StdEncoding.EncodeToString([]byte("{}"))))
	s.AwaitInjected(job)
	records := s.Records(job)
	require.Len(t, records, 1)
	assert.Regexp(t, "^secret/", records[0])
	assert.Equal(t, before["Secret/vault"].GetAnnotations(), s.get(kube.Secret, "vault").GetAnnotations())
	s.abort(job)
	told := s.published(job)

	// The API server's refusals can quote what it was sent.
	for path, value := range map[string]string{"type": "Opaque", "data.other": "not base64"} {
		job = s.Submit(mutation(path, value))
		s.ends(job, experiment.PreflightFailed)
		told += s.published(job)
	}
	assert.NotContains(t, told, canary)
	assert.NotContains(t, told, encoded)
	s.assertSame(before, s.inventory(kube.Secret))
}

func TestFaultOnAnyKindDeletesNoNamespace(t *testing.T) {
	s := newSite(t)
	_, err := s.TrySubmit(s.Job(s.fields("ResourceDeletion", objectOf(kube.Namespace, s.ns))))
	assert.ErrorContains(t, err, "use NamespaceDeletion")
}

// These are dry runs, so that a broken guard harms no other test.
func TestFaultCannotReachSnapbackOrWhatItsUndoDependsOn(t *testing.T) {
	s := newSite(t)
	dryRun := harness.Fields{"dryRun": "true", "checks": "serviceaccount/default exists"}
	_, err := s.TrySubmit(s.Job(s.fields("DeploymentScaleZero", dryRun, harness.Fields{"namespace": harness.ReleaseNamespace, "name": "snapback-webhook"})))
	assert.ErrorContains(t, err, "[namespace]")
	_, err = s.TrySubmit(s.Job(s.fields("RBACRevoke", dryRun, harness.Fields{"bindingType": "ClusterRoleBinding", "bindingName": "snapback-faults"})))
	assert.ErrorContains(t, err, "[namespace]")

	// Admission cannot tell what a selector will match.
	selected := harness.Fields{"webhookType": "mutating", "webhookLabelSelector": kube.PartOfLabel + "=" + kube.AppName, "value": "Ignore"}
	assert.Contains(t, s.refusal(s.fields("WebhookDisrupt", dryRun, selected)), "snapback-webhook is part of Snapback")

	jobController := harness.Fields{"bindingType": "ClusterRoleBinding", "bindingName": "system:controller:job-controller"}
	assert.Contains(t, s.refusal(s.fields("RBACRevoke", dryRun, jobController)), "is part of Kubernetes")
}
