//go:build cluster

package verdict

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/engine/fault"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/test/harness"
)

const (
	plainConfigMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME, labels: {tier: a}, OWNER}, data: {mode: good}}"
	// Its pods are never scheduled, which spares the node.
	deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: NAME, OWNER}, spec: {selector: {matchLabels: {app: NAME}},
  template: {metadata: {labels: {app: NAME}}, spec: {schedulerName: none, containers: [{name: a, image: a, command: [a]}]}}}}`
	runningPod = `{apiVersion: v1, kind: Pod, metadata: {name: NAME, labels: {app: NAME}, ` + owned + `},
  spec: {terminationGracePeriodSeconds: 1, containers: [{name: a, image: "` + harness.WorkloadImage + `", command: [/workload, serve, ":8080"]}]}}`
	anyConfigMap = "apiVersion v1 kind ConfigMap name NAME "
)

// targets has, for each fault, the object that it needs and its fields. One with no object affects a shared pod.
var targets = map[string]struct{ object, fields string }{
	"ConfigDrift":           {plainConfigMap, "resourceType ConfigMap name NAME key mode value broken"},
	"NamespaceDeletion":     {"{apiVersion: v1, kind: Namespace, metadata: {name: NAME, OWNER}}", "namespace NAME"},
	"SecretDeletion":        {"{apiVersion: v1, kind: Secret, metadata: {name: NAME, OWNER}, data: {a: YQ==}}", "name NAME"},
	"LeaderElectionDisrupt": {"{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: NAME, OWNER}, spec: {holderIdentity: a}}", "name NAME"},
	"ResourceDeletion":      {plainConfigMap, anyConfigMap},
	"PodKill":               {runningPod, "labelSelector app=NAME"},
	"CRDMutation":           {plainConfigMap, anyConfigMap + "path data.mode value broken"},
	"LabelStomping":         {plainConfigMap, anyConfigMap + "labelKey tier"},
	"OwnerRefOrphan":        {configMapText("NAME", owned), anyConfigMap},
	"DeploymentScaleZero":   {deployment, "name NAME"},
	"ImageCorrupt":          {deployment, "name NAME"},
	"CrashLoopInject":       {deployment, "name NAME"},
	"RBACRevoke": {`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: NAME, OWNER},
  roleRef: {kind: Role, name: reader}, subjects: [{kind: User, name: NAME}]}`, "bindingType RoleBinding bindingName NAME"},
	"WebhookDisrupt": {`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NAME, OWNER}, webhooks: [{name: a.example.com,
  failurePolicy: Ignore, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: NAME, name: none}}}]}`, "webhookName NAME"},
	"FinalizerBlock":   {plainConfigMap, anyConfigMap},
	"QuotaExhaustion":  {"", "quotaName NAME"},
	"PDBBlock":         {"", "name NAME labelSelector app=shared"},
	"NetworkPartition": {"", "labelSelector app=shared"},
}

// repairByHand puts the target back as a script would.
func (s site) repairByHand(f experiment.Fault, text string) {
	// It may give an object an owner, which makes its name a controller's for every test on the cluster.
	stranger := s.Name() + ".py"
	if text == "" {
		assert.NoError(s.T, s.client.At(f.Target).Delete(s.Ctx, f.Target.Name, metav1.DeleteOptions{}))
		return
	}
	ref, original := s.decode(text)
	s.Eventually(harness.Startup, "the repair", func() (err error) {
		if fault.Of(f).Action != change.Set {
			_, err = s.tryCreate(stranger, text)
			return err
		}
		broken, err := s.client.Get(s.Ctx, ref)
		if err == nil {
			original.SetResourceVersion(broken.GetResourceVersion())
			_, err = s.client.At(ref).Update(s.Ctx, original, metav1.UpdateOptions{FieldManager: stranger})
		}
		return err
	})
}

func (s site) awaitPod(name string) {
	s.Until(harness.Startup, "pod/"+name+" to be Ready", func() bool {
		pod, err := s.client.Get(s.Ctx, kube.Pod.Named(s.ns, name))
		return err == nil && kube.Ready(pod)
	})
}

func TestNoFaultIsAPassUnlessTheOperatorIsSeenToWork(t *testing.T) {
	t.Parallel()
	for _, d := range fault.All {
		if d.Action != change.Set && d.Action != change.Create && d.Action != change.Delete && d.Action != change.Kill {
			continue // A fault in the operator's requests has no target, and is tested with the proxy.
		}
		t.Run(d.Type, func(t *testing.T) {
			t.Parallel()
			target, known := targets[d.Type]
			require.True(t, known)
			shared := newSite(t)
			shared.create(operator, "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}")
			if target.object == "" {
				shared.create(operator, strings.ReplaceAll(runningPod, "NAME", "shared"))
				shared.awaitPod("shared")
			}
			for _, expect := range []string{"Restore", "Either", "Tolerate"} {
				for _, who := range []string{"no operator", "an idle operator", "a stranger"} {
					t.Run(expect+" with "+who, func(t *testing.T) {
						s := shared
						// These two have one target in a namespace.
						if s.Cluster = harness.New(t); d.Type != "PodKill" && d.Type != "NetworkPartition" {
							t.Parallel()
						}
						s.assertNoPass(d, target.object, target.fields+" expect "+expect, who)
					})
				}
			}
		})
	}
}

func (s site) assertNoPass(d *fault.Definition, object, fields, who string) {
	// Each has a manager of its own, since they share a namespace, where one's objects would look like another's work.
	name, maker, owner := s.Name(), s.Name(), owned
	all := harness.Fields{"type": d.Type, "recoveryTimeout": "1s", "settle": "100ms", "checks": "-n " + s.ns + " cm/checked-" + name + " exists", "operator": harness.SharedOperator}
	if who == "no operator" {
		maker, owner, all["operator"] = "kubectl-create", "", ""
	}
	if who == "a stranger" {
		all["recoveryTimeout"] = "20s"
	}
	s.create(maker, configMapText("checked-"+name, owner))
	fill := strings.NewReplacer("NAME", name, "OWNER", owner).Replace
	spec := s.spec(with(all, strings.Fields(fill(fields))...))
	if object = fill(object); object != "" {
		s.create(maker, object)
		ref, _ := s.decode(object)
		s.DeleteLater(func(ctx context.Context, name string, options metav1.DeleteOptions) error {
			return s.client.At(ref).Delete(ctx, name, options)
		}, name)
	}
	if d.Action == change.Kill {
		s.awaitPod(name)
	}
	if d.Type == "NetworkPartition" {
		spec.TTL = 3 * time.Second // Where the network plugin enforces no policy, the wait for an effect ends here.
	}
	result := s.engine(func() {
		if who == "a stranger" {
			s.repairByHand(spec.Fault, object)
		}
	}).Run(s.Ctx, s.Ctx, spec)
	require.NotZero(s.T, result.InjectedAt, "%+v", result.Findings)
	assert.Contains(s.T, []experiment.Verdict{experiment.Failed, experiment.Inconclusive}, result.Verdict, "%+v", result)
	if spec.Expect == experiment.Tolerate && who != "a stranger" && !result.Has(experiment.NoEffect) {
		assert.True(s.T, result.Has(experiment.NotExercised), "%+v", result.Findings)
	}
}
