//go:build cluster

package e2e

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/runs"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/plugin/report"
	"github.com/snapback-chaos/snapback/internal/state"
	"github.com/snapback-chaos/snapback/test/harness"
	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

// runAudit audits a namespace unattended, and checks that nothing of Snapback's is left in it.
func runAudit(c *harness.Cluster, namespace string, flags ...string) (report.Document, harness.Output) {
	c.T.Helper()
	document, output := c.PluginReport("", append([]string{"audit", "-n", namespace, "--yes", "--recovery-timeout=5s", "--settle=500ms"}, flags...)...)
	left := c.Kubectl("-n", namespace, "get", "all,configmaps,secrets,roles,rolebindings", "-o=json", "--show-managed-fields")
	for _, residue := range []string{kube.Prefix, `"manager": "snapback"`, "snapback-drift", base64.StdEncoding.EncodeToString([]byte("snapback-drift"))} {
		assert.NotContains(c.T, left, residue)
	}
	return document, output
}

// auditOutcomes lists the experiments' names by outcome.
func auditOutcomes(document report.Document) map[runs.Outcome][]string {
	names := map[runs.Outcome][]string{}
	for _, r := range document.Runs {
		names[r.Outcome] = append(names[r.Outcome], r.Name)
	}
	return names
}

func TestAuditFindsEachPlantedMisbehaviourAndRaisesNoFalseAlarm(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	namespace := podlessShop(c, "ConfigMap/labels", "Deployment/image", "Role/deletion", "RoleBinding/subjects", "RoleBinding/owners",
		"Secret/annotations", "Service/selector")
	c.Kubectl("-n", namespace, "create", "configmap", "by-hand", "--from-literal=a=b")

	document, output := runAudit(c, namespace, "--allow-dangerous")
	assert.Equal(t, 1, output.ExitCode)
	assert.ElementsMatch(t, []string{
		"configmap-settings-label", "configmap-settings-label-app-kubernetes-io-managed-by", "configmap-settings-label-tier",
		"deployment-web-image", "role-web-delete", "rolebinding-web-subjects", "rolebinding-web-owner", "secret-credentials-annotation", "service-web-selector",
	}, auditOutcomes(document)[runs.Failed])
	assert.Zero(t, document.Summary.Errors)
	assert.Greater(t, document.Summary.Fields.Tested, 40)
	assert.NotContains(t, output.Stdout+output.Stderr, "shopkeeper", "a Secret's value was printed")
}

func TestAuditBlamesACrashOnlyOnTheFaultThatCausesItAlone(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	operator := c.PrivateOperator()
	namespace := operator.Shop(shop.Spec{Replicas: new(int32(0)), Misbehaviour: shop.OperatorRestarted, Ignore: []string{"Service"}})
	c.Kubectl("-n", namespace, "label", "configmap/settings", "service/web", "audited=yes")

	document, _ := runAudit(c, namespace, "--operator="+operator.Workload, "--selector=audited", "--faults=owner-ref-orphan", "--recovery-timeout=30s", "--settle="+kubeletLag)
	require.Len(t, document.Runs, 2)
	culprit, bystander := document.Runs[0], document.Runs[1]
	assert.True(t, culprit.Has(experiment.OperatorRestarted, experiment.OperatorCrashLoop))
	assert.True(t, bystander.Has(experiment.NotDetected))
	assert.False(t, bystander.Has(experiment.OperatorRestarted, experiment.OperatorCrashLoop))
}

func TestAnAuditFromATemplateCompletesIfItsExpectFileAcceptsItsFailures(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	namespace := c.Namespace()
	managed := harness.Managed{Object: c.Object(namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: x, b: x}}")}
	managed.Ignored = []state.Path{state.Keys("data", "b")}
	c.RunOperator(managed)
	expectFile := filepath.Join(t.TempDir(), "expected.yaml")
	_, output := runAudit(c, namespace, "--manager="+harness.BlindManager, "--write-expect="+expectFile)
	assert.Contains(t, output.Stderr, " in "+expectFile+". The report counts")
	assert.Zero(t, output.ExitCode)
	expected, err := os.ReadFile(expectFile)
	require.NoError(t, err)
	assert.Contains(t, string(expected), "\nconfigmap-settings-key-b: Failed/NotReconciled\n")

	c.DeleteLater(c.Client.BatchV1().Jobs(harness.ExperimentNamespace).Delete, namespace)
	c.Shell(`kubectl -n "$1" create job "$2" --from=cronjob/audit --dry-run=client -o yaml |
		kubectl annotate --local -f - -o yaml snapback.chaos/{namespace="$2",manager="$3",expectFile="$4",recoveryTimeout=3s,settle=200ms} | kubectl create -f -`,
		harness.ExperimentNamespace, namespace, harness.BlindManager, string(expected))
	c.Kubectl("-n", harness.ExperimentNamespace, "wait", "job/"+namespace, "--for=condition=Complete", "--timeout="+harness.Startup.String())
	document, _ := c.PluginReport("", "report", namespace)
	assert.Equal(t, map[runs.Outcome][]string{runs.Passed: {"configmap-settings-key-a"}, runs.Accepted: {"configmap-settings-key-b"}}, auditOutcomes(document))
}

func TestAnAuditJobWritesOnlyWhatItsRequesterMay(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	namespace := podlessShop(c)
	user := pluginUser(c, namespace)
	name := user.Config.Impersonate.UserName
	c.Apply(namespace, `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: narrow}, rules: [
  {apiGroups: [""], resources: [configmaps], verbs: ["*"]}, {apiGroups: [""], resources: [services], verbs: [list]}]}`)
	c.Kubectl("-n", namespace, "create", "rolebinding", "narrow", "--role=narrow", "--user="+name)
	c.Kubectl("-n", namespace, "delete", "rolebinding", name)
	c.Until(harness.Prompt, "the user to lose the role edit", func() bool {
		return user.TryKubectl("", "auth", "can-i", "patch", "services", "-n", namespace).ExitCode != 0
	})
	writes := c.Audit(func(r harness.Request) bool {
		return r.IsWrite() && r.ObjectRef.Namespace == namespace && strings.HasSuffix(r.User.Username, ":snapback-injector")
	})

	document, _ := user.PluginReport("", "audit", "-n", namespace, "--yes", "--settle=200ms", "--faults=config-drift,label-stomping")
	outcomes := auditOutcomes(document)
	assert.Contains(t, outcomes[runs.Passed], "configmap-settings-key-mode")
	assert.Contains(t, outcomes[runs.NotTested], "service-web-label")
	require.NotEmpty(t, writes())
	for _, write := range writes() {
		assert.Equal(t, "configmaps", write.ObjectRef.Resource)
	}
}

func TestAuditOfCertManager(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	namespace := c.Certificate()

	document, _ := runAudit(c, namespace, "--allow-dangerous", "--recovery-timeout=10s")
	outcomes := auditOutcomes(document)
	assert.Equal(t, []string{"secret-web-tls-key-ca-crt"}, outcomes[runs.Failed])
	assert.Subset(t, outcomes[runs.Passed], []string{"secret-web-tls-key-tls-crt", "secret-web-tls-key-tls-key", "secret-web-tls-delete"})
	assert.Empty(t, outcomes[runs.Errored])
}

func TestAuditOfKubeRay(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	namespace := c.RayCluster()

	document, _ := runAudit(c, namespace, "--allow-dangerous", "--faults=crd-mutation,label-stomping,owner-ref-orphan,resource-deletion")
	outcomes := auditOutcomes(document)
	assert.Subset(t, outcomes[runs.Failed], []string{"service-ray-head-svc-selector", "service-ray-head-svc-port", "service-ray-head-svc-label", "service-ray-head-svc-owner"})
	assert.Equal(t, []string{"service-ray-head-svc-delete"}, outcomes[runs.Passed])
	assert.Empty(t, outcomes[runs.Errored])
	// A new pod needs more time than is worth waiting on those that never come back.
	document, _ = runAudit(c, namespace, "--faults=pod-kill", "--recovery-timeout=3m")
	assert.Equal(t, map[runs.Outcome][]string{runs.Passed: {"pod-ray-head-kill"}}, auditOutcomes(document))
}

func TestAuditPlansOnlyWhatAnOperatorMadeAndRunsNothingUnasked(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	namespace := c.Shop(shop.Spec{})
	plan := func(flags ...string) string {
		output := c.Plugin("", append([]string{"audit", "-n", namespace, "--dry-run"}, flags...)...)
		require.Zero(t, output.ExitCode, output.Stderr)
		return output.Stdout
	}
	assert.Regexp(t, `(?s)DeploymentScaleZero.*NamespaceDeletion`, plan("--allow-dangerous"))

	c.Kubectl("-n", namespace, "create", "configmap", "by-hand", "--from-literal=a=b")
	c.Kubectl("-n", namespace, "label", "configmap/by-hand", "seen=yes", "--field-manager="+shop.Manager)
	c.Kubectl("-n", namespace, "create", "configmap", "by-script", "--from-literal=a=b", "--field-manager=terraform")
	c.Kubectl("-n", namespace, "patch", "secret/credentials", "-p", `{"stringData":{"extra":"x"}}`)
	c.Kubectl("-n", namespace, "label", "role/web", kube.ProtectedLabel+"=true")
	assert.NotRegexp(t, `by-hand|by-script|extra|Role/web|Pod/|ReplicaSet|Endpoint|kube-root-ca|NamespaceDeletion`, plan("--allow-dangerous"))
	assert.Contains(t, plan(), "Left out the manager terraform")
	assert.Contains(t, plan("--manager=terra"), "configmap-by-script-key-a")

	jobs := plan("-o=yaml")
	assert.NotRegexp(t, `dangerLevel: high|allowDangerous|ttlSecondsAfterFinished`, jobs)
	assert.Contains(t, jobs, "shops.sample.snapback.test/"+namespace+" condition=Ready")
	assert.Zero(t, c.Plugin(jobs, "validate", "-f", "-").ExitCode)
	assert.Zero(t, c.TryKubectl(jobs, "create", "--dry-run=server", "-f", "-").ExitCode)

	user := pluginUser(c, namespace).Plugin("", "audit", "-n", namespace, "--dry-run")
	assert.Regexp(t, `(?s)a crash would go unseen.*configmap-settings-key-mode.*Could not list`, user.Stdout)

	for _, answer := range []string{"", "n\n"} {
		assert.Equal(t, 2, c.Plugin(answer, "audit", "-n", namespace).ExitCode)
	}
	submitted, err := c.Client.BatchV1().Jobs(harness.ExperimentNamespace).List(c.Ctx, metav1.ListOptions{})
	require.NoError(t, err)
	for _, job := range submitted.Items {
		assert.NotEqual(t, namespace, job.Annotations[kube.Prefix+"namespace"])
	}
}
