//go:build cluster

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/engine/fault"
	"github.com/snapback-chaos/snapback/internal/engine/redirect"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/test/harness"
	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

var dangerously = harness.Fields{"dangerLevel": "high", "allowDangerous": "true"}

// podTemplate is a workload's template, with the managers of its fields.
func podTemplate(c *harness.Cluster, workload string) string {
	namespace, object, _ := strings.Cut(workload, "/")
	text := c.Kubectl("-n", namespace, "get", object, "-o", "jsonpath={.spec.template}")
	return text + fmt.Sprint(strings.Contains(c.Kubectl("-n", namespace, "get", object, "-o", "jsonpath={.metadata.managedFields[*].manager}"), kube.FieldManager))
}

func awaitNoRedirectedPod(c *harness.Cluster, namespace string) {
	c.Until(harness.Startup, "only the operator's own pods to be left, and Ready", func() bool {
		pods := c.Pods(namespace, "app=sample-operator")
		return len(pods) > 0 && !slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
			return pod.Annotations[redirect.CAAnnotation] != "" || pod.Status.Phase != corev1.PodRunning
		})
	})
}

func clientFault(operator harness.Operator, shopName string, more harness.Fields) harness.Fields {
	return amended(harness.Fields{"type": "ClientFault", "namespace": shopName, "operator": operator.Workload, "faults": failPatches}, dangerously, more)
}

// runOnRequests is the row of a fault in requests, as a Job, on two replicas that elect a leader.
func runOnRequests(s site, fields harness.Fields) {
	operator := s.PrivateOperator(harness.LeaderElect)
	// Each of the two faults takes one kind of workload.
	if fields["type"] == fault.WebhookLatency {
		operator = asStatefulSet(s.Cluster, operator)
	}
	s.Kubectl("-n", operator.Namespace, "scale", strings.TrimPrefix(operator.Workload, operator.Namespace+"/"), "--replicas=2")
	ns, before := operator.Shop(idleShop), podTemplate(s.Cluster, operator.Workload)
	job := s.Submit(amended(fields, dangerously, harness.Fields{
		"namespace": ns, "operator": operator.Workload, "recoveryTimeout": "8s", "settle": "1s",
		"during": "{type: ConfigDrift, resourceType: ConfigMap, name: settings, key: mode, value: broken}",
	}))
	result := s.AwaitResult(job)
	assertFinding(s.T, result, experiment.Resilient, "Tolerated")
	assert.Contains(s.T, fmt.Sprint(result.Timeline), "the fault hit patch configmaps "+ns+"/settings")
	assert.Equal(s.T, before, podTemplate(s.Cluster, operator.Workload))
	awaitNoRedirectedPod(s.Cluster, operator.Namespace)
	assert.Len(s.T, strings.Fields(s.Kubectl("-n", operator.Namespace, "get", "replicasets,controllerrevisions", "-o", "name")), 1)
	s.AssertNoRecord(job)
	assert.NotEmpty(s.T, result.Differences, "the operator's pods were replaced")
	for _, d := range result.Differences {
		assert.Regexp(s.T, "^Pod "+operator.Namespace+"/", d.Object, "nothing else differs")
	}
	// Every service account token is a JWT, and so begins like this.
	assert.NotContains(s.T, fmt.Sprint(s.JobLogs(job), s.Events(job), s.Refresh(job).Annotations), "eyJhbGci")
}

// asStatefulSet replaces a private operator's Deployment.
func asStatefulSet(c *harness.Cluster, operator harness.Operator) harness.Operator {
	deployment, err := c.Client.AppsV1().Deployments(operator.Namespace).Get(c.Ctx, shop.Manager, metav1.GetOptions{})
	require.NoError(c.T, err)
	c.Kubectl("-n", operator.Namespace, "delete", "deployment", shop.Manager, "--cascade=foreground")
	_, err = c.Client.AppsV1().StatefulSets(operator.Namespace).Create(c.Ctx, &appsv1.StatefulSet{
		Name: shop.Manager,
		Spec: appsv1.StatefulSetSpec{Selector: deployment.Spec.Selector, Template: deployment.Spec.Template},
	}, metav1.CreateOptions{})
	require.NoError(c.T, err)
	operator.Workload = operator.Namespace + "/statefulset/" + shop.Manager
	return operator
}

func TestTraceNamesARepairThatIsForbidden(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	operator := asStatefulSet(c, c.PrivateOperator())
	ns, before := operator.Shop(idleShop), podTemplate(c, operator.Workload)
	c.ApplyTemporarily("", fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: ServiceAccount, name: sample-operator, namespace: %[2]s}]
`, ns, operator.Namespace))
	c.Kubectl("patch", "clusterrolebinding", operator.Namespace, "-p", `{"subjects": null}`)
	result := runPlugin(c, append(strings.Fields(driftMode), "-n", ns, "--local", "--trace", "--allow-dangerous", "--operator", operator.Workload, "--recovery-timeout", proxyTimeout))
	assertFinding(t, result, experiment.Failed, `sent "patch configmaps `+ns+`/settings"`, "times and got 403 Forbidden")
	assert.Equal(t, before, podTemplate(c, operator.Workload))
	awaitNoRedirectedPod(c, operator.Namespace)
}

func TestSweeperAlonePutsARedirectedOperatorBack(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			// Once the proxy is gone, it loses its Lease and crashes, which stalls a StatefulSet's rollout.
			operator := c.PrivateOperator(harness.LeaderElect)
			if kind == "StatefulSet" {
				operator = asStatefulSet(c, operator)
			}
			before := podTemplate(c, operator.Workload)
			job := c.Submit(clientFault(operator, operator.Namespace, harness.Fields{"recoveryTimeout": "4m"}))
			c.AwaitInjected(job)
			require.NotEqual(t, before, podTemplate(c, operator.Workload))
			c.KillInjector(job)
			require.NoError(t, c.Client.BatchV1().Jobs(job.Namespace).Delete(c.Ctx, job.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
			c.AwaitNoRecord(job)
			assert.Equal(t, before, podTemplate(c, operator.Workload))
			awaitNoRedirectedPod(c, operator.Namespace)
			assert.Len(t, strings.Fields(c.Kubectl("-n", operator.Namespace, "get", "replicasets,controllerrevisions", "-o", "name")), 1)
			operator.Shop(idleShop)
		})
	}
}

func TestARevertedRedirectIsInconclusive(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	operator := c.PrivateOperator()
	before := podTemplate(c, operator.Workload)
	job := c.Submit(clientFault(operator, operator.Namespace, harness.Fields{"recoveryTimeout": "4m"}))
	c.AwaitInjected(job)
	c.Kubectl("-n", operator.Namespace, "rollout", "undo", "deployment/sample-operator")
	assertFinding(t, c.AwaitResult(job), experiment.Inconclusive, "Interrupted", "the redirect to the proxy was reverted")
	assert.Equal(t, before, podTemplate(c, operator.Workload))
}

func TestAnOperatorThatBypassesTheProxyIsInconclusive(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	operator := c.PrivateOperator()
	const account = "/var/run/secrets/kubernetes.io/serviceaccount"
	c.Kubectl("-n", operator.Namespace, "create", "configmap", "own", "--from-literal", fmt.Sprintf(`config={
apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}],
clusters: [{name: a, cluster: {server: %q, certificate-authority: %[2]s/ca.crt}}], users: [{name: a, user: {tokenFile: %[2]s/token}}]}`, c.Config.Host, account))
	c.Kubectl("-n", operator.Namespace, "patch", "deployment/sample-operator", "-p", `{"spec": {"template": {"spec": {
"volumes": [{"name": "own", "configMap": {"name": "own"}}],
"containers": [{"name": "operator", "env": [{"name": "KUBECONFIG", "value": "/own/config"}], "volumeMounts": [{"name": "own", "mountPath": "/own"}]}]}}}}`)
	ns, before := operator.Shop(idleShop), podTemplate(c, operator.Workload)
	result := runPlugin(c, append(strings.Fields(driftMode), "-n", ns, "--local", "--trace", "--allow-dangerous", "--operator", operator.Workload, "--recovery-timeout", proxyTimeout))
	assertFinding(t, result, experiment.Inconclusive, "sent no request through the proxy", "bypasses the proxy")
	assert.Equal(t, before, podTemplate(c, operator.Workload))
}

func TestARedirectNeedsTheRightToPatchTheWorkloadAndAHighDanger(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ns, user := c.Namespace(), c.Name()
	c.Kubectl("-n", ns, "create", "role", user, "--verb", "get,list,patch", "--resource", "configmaps,pods")
	c.Kubectl("-n", ns, "create", "role", "read", "--verb", "get", "--resource", "deployments")
	c.Kubectl("-n", ns, "create", "rolebinding", user, "--role", user, "--user", user)
	c.Kubectl("-n", ns, "create", "rolebinding", "read", "--role", "read", "--user", user)
	c.Kubectl("-n", harness.ExperimentNamespace, "create", "rolebinding", user, "--clusterrole", "snapback-submitter", "--user", user)
	c.DeleteLater(c.Client.RbacV1().RoleBindings(harness.ExperimentNamespace).Delete, user)
	operator := harness.Operator{Workload: ns + "/deployment/manager"}
	traced := modeDrift(ns, harness.Fields{"trace": "true", "operator": operator.Workload})
	for _, fields := range []harness.Fields{amended(traced, dangerously), clientFault(operator, ns, nil)} {
		c.Eventually(harness.Prompt, "the refusal", func() error {
			_, err := c.As(user).TrySubmit(c.Job(fields))
			require.Error(t, err)
			if !strings.Contains(err.Error(), "may not patch deployments") || strings.Contains(err.Error(), "configmaps") {
				return err
			}
			return nil
		})
	}
	for want, more := range map[string]harness.Fields{
		"the operator is restarted behind the proxy": nil,
		"protected from every fault":                 amended(dangerously, harness.Fields{"operator": "kube-system/deployment/manager"}),
		"a Job needs NAMESPACE/KIND/NAME":            {"operator": "command"},
	} {
		_, err := c.TrySubmit(c.Job(amended(traced, more)))
		assert.ErrorContains(t, err, want)
	}
}
