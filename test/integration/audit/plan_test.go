//go:build cluster

package audit

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/snapback-chaos/snapback/internal/audit"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/access"
	"github.com/snapback-chaos/snapback/test/harness"
)

func TestAuditTestsLikeObjectsOnceUnderNamesThatHoldOnAnyCluster(t *testing.T) {
	s := newSite(t)
	var managed []harness.Managed
	for i := range 3 {
		managed = append(managed, s.configMap(fmt.Sprint("rules-", i), fmt.Sprintf("alerts-%s.yaml: x", uuid.NewUUID())))
	}
	s.RunOperator(append(managed, s.configMap("settings", "mode: x"))...)

	plan := s.plan()
	assert.Equal(t, []string{"configmap-rules-0-key-alerts-uid-yaml", "configmap-rules-0-owner", "configmap-settings-key-mode", "configmap-settings-owner"}, names(plan))
	assert.Equal(t, 2, plan.Targets[0].Alike)
	assert.Len(t, s.plan("allObjects=true").Admitted(), 8)
}

func TestAuditChoosesValuesThatAreAcceptedAndNeitherLoosenNorDestroy(t *testing.T) {
	s := newSite(t)
	s.RunOperator(
		s.managed(`{apiVersion: v1, kind: Secret, metadata: {name: pull, %s}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}`, s.owner),
		s.managed(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, %s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, s.owner),
		s.managed(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web, %s}, spec: {podSelector: {matchLabels: {a: b}}, ingress: [{ports: [{port: 80}]}]}}`, s.owner),
		s.managed(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, %s}, spec: {replicas: 0, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}},
  spec: {securityContext: {fsGroup: 5}, containers: [{name: db, image: x, env: [{name: A, value: b}], securityContext: {privileged: false, readOnlyRootFilesystem: false}}]}}}}`, s.owner),
		// Kubernetes 1.30 validates a Deployment's containers, and not a StatefulSet's.
		s.managed(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, %s}, spec: {replicas: 0, selector: {matchLabels: {c: d}},
  template: {metadata: {labels: {c: d}}, spec: {containers: [{name: web, image: x}]}}}}`, s.owner),
	)
	writes := func(plan *audit.Plan) map[string]string {
		values := map[string]string{}
		for _, probe := range plan.Admitted() {
			values[probe.Name] = probe.Spec.Fault.Value
			_, problems := annotations.Parse(annotations.Encode(probe.Spec))
			assert.Empty(t, problems, probe.Name)
		}
		return values
	}
	all := writes(s.plan("allowDangerous=true"))
	assert.Subset(t, all, map[string]string{
		"secret-pull-key-dockerconfigjson":                                                          `{"auths":{"snapback-drift":{}}}`,
		"networkpolicy-web-ingress":                                                                 "null",
		"statefulset-db-pod-containers-db-env-a":                                                    "null",
		"deployment-web-pod-containers-web-imagepullpolicy":                                         `"IfNotPresent"`,
		experiment.Name("StatefulSet db pod.containers[db].securityContext.readOnlyRootFilesystem"): "true",
	})
	for name := range all {
		assert.NotRegexp(t, `privileged|fsgroup|retention|podselector|policytypes|networkpolicy-web-delete|claim-data-[^o]`, name)
	}
	for name := range writes(s.plan()) {
		assert.NotRegexp(t, `-pod-|replicas|delete`, name, "it needs --allow-dangerous")
	}
}

// operatorWorkload makes a Deployment with no pods, whose account may keep ConfigMaps and Secrets for one kind of owner.
func (s *site) operatorWorkload(name, owners string) kube.Ref {
	s.Apply(s.namespace, fmt.Sprintf(`
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {replicas: 0, selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {serviceAccountName: %[1]s, containers: [{name: c, image: controller, command: [/manager]}]}}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %[1]s}, rules: [{apiGroups: [""], resources: [configmaps, secrets, %[2]s, %[2]s/status], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s},
  subjects: [{kind: ServiceAccount, name: %[1]s}]}`, name, owners))
	s.Until(harness.Prompt, "RBAC to catch up", func() bool {
		return s.TryKubectl("", "auth", "can-i", "create", "secrets", "-n", s.namespace, "--as=system:serviceaccount:"+s.namespace+":"+name).ExitCode == 0
	})
	return kube.Deployment.Named(s.namespace, name)
}

func (s *site) createAs(manager, format string, args ...any) *unstructured.Unstructured {
	object := s.managed(format, args...).Object
	made, err := s.client.At(kube.TypeOf(object.GroupVersionKind().GroupVersion(), object.GetKind()).Named(s.namespace, "")).Create(s.Ctx, object, metav1.CreateOptions{FieldManager: manager})
	require.NoError(s.T, err)
	return made
}

func workloads(plan *audit.Plan) map[string]kube.Ref {
	found := map[string]kube.Ref{}
	for _, probe := range plan.Admitted() {
		found[probe.Spec.Fault.Target.Name] = *cmp.Or(probe.Spec.Operator, &kube.Ref{})
	}
	return found
}

func TestAuditTellsApartOperatorsThatWriteUnderOneName(t *testing.T) {
	s := newSite(t)
	quotas, services := s.operatorWorkload("first", "resourcequotas"), s.operatorWorkload("second", "services")
	for name, manifest := range map[string]string{"a": "kind: ResourceQuota", "b": "kind: Service, spec: {type: ExternalName, externalName: example.test}"} {
		owner := s.createAs("kubectl", "{apiVersion: v1, metadata: {name: o}, %s}", manifest)
		s.createAs("manager", "{apiVersion: v1, kind: ConfigMap, data: {k: v}, metadata: {name: %s, ownerReferences: [{apiVersion: v1, kind: %s, name: o, uid: %s}]}}",
			name, owner.GetKind(), owner.GetUID())
	}
	assert.Equal(t, map[string]kube.Ref{"a": quotas, "b": services}, workloads(s.plan()))
	assert.Equal(t, map[string]kube.Ref{"b": services}, workloads(s.plan("operator="+s.namespace+"/deployment/second")))
}

func TestAuditFindsAnOperatorThatWritesNoStatusOrOwner(t *testing.T) {
	s := newSite(t)
	copier, reflector := s.operatorWorkload("copier", "services"), s.operatorWorkload("secret-reflector", "services")
	s.createAs("Go-http-client", "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: lead}, spec: {holderIdentity: copier-7d9f8b6c5d-x2k4p_1}}")
	for name, manager := range map[string]string{"by-lease": "Go-http-client", "by-name": "SecretReflector", "by-script": "terraform"} {
		s.createAs(manager, "{apiVersion: v1, kind: Secret, metadata: {name: %s}, data: {k: eA==}}", name)
	}
	plan := s.plan()
	assert.Equal(t, map[string]kube.Ref{"by-lease": copier, "by-name": reflector}, workloads(plan))
	assert.Contains(t, strings.Join(plan.Notes, " "), "Left out the manager terraform")
}

func TestAuditPlansOnlyWhatItsRequesterMayList(t *testing.T) {
	s := newSite(t)
	s.RunOperator(s.configMap("settings", "mode: x"), s.managed("{apiVersion: v1, kind: Secret, metadata: {name: hidden, %s}, data: {k: eA==}}", s.owner))
	s.Kubectl("-n", s.namespace, "create", "role", "r", "--verb=list", "--resource=configmaps")
	s.Kubectl("-n", s.namespace, "create", "rolebinding", "r", "--role=r", "--user="+s.namespace)
	// As in a Job, the client can read more than the requester.
	job := audit.Cluster{
		Client: s.client, Requester: access.User{Client: s.client, Info: authenticationv1.UserInfo{Username: s.namespace}},
		Admit: func(context.Context, experiment.Spec) error { return nil },
	}
	for _, spec := range []experiment.Spec{s.spec(), s.spec("namespace=", "manager="+harness.BlindManager)} {
		s.Eventually(harness.Prompt, "a plan of the ConfigMap alone", func() error {
			plan, err := audit.Prepare(s.Ctx, job, spec)
			require.NoError(t, err)
			require.NotContains(t, fmt.Sprint(names(plan), plan.Notes), "hidden")
			require.LessOrEqual(t, len(plan.Targets), 1)
			return plan.Empty()
		})
	}
}
