//go:build cluster

package lifecycle

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/test/harness"
	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

// deleteInMidFault deletes an experiment namespace whose injector is dead, which leaves the undo to the sweeper.
func (r chartRelease) deleteInMidFault(lab, target string) {
	job := r.drift(target)
	job.Namespace = lab
	job = r.inject(job)
	err := r.propose(r.drift(target))
	require.ErrorContains(r.T, err, "[overlap]")
	assert.NotContains(r.T, err.Error(), job.Name, "it is another experiment namespace's")

	r.KillInjector(job)
	r.Kubectl("delete", "namespace", lab, "--wait=false")
	r.Until(harness.Startup, "the namespace to lose its Job, pod and bindings", func() bool {
		return r.Kubectl("-n", lab, "get", "jobs,pods,rolebindings", "--field-selector=metadata.name!=snapback-sweeper", "-o=name") == ""
	})
	r.sweep()
	assert.Equal(r.T, "good", r.mode(target))
	r.Until(harness.Startup, "the namespace to go", func() bool {
		_, err := r.Client.CoreV1().Namespaces().Get(r.Ctx, lab, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
	r.sweep()
	assert.NoError(r.T, r.propose(r.drift(target)), "admission goes on in the other experiment namespace")
}

func TestChartConfinedToTargetNamespacesDriftsThereAndLosesNothingWithAnExperimentNamespace(t *testing.T) {
	r := borrowRelease(t)
	managed, plain, lab := r.Shop(shop.Spec{Replicas: new(int32(0))}), r.target(), r.Name()
	r.DeleteLater(r.Client.CoreV1().Namespaces().Delete, lab)
	r.deploy(fmt.Sprintf("{faults: [ConfigDrift], targetNamespaces: [%s, %s], experimentNamespaces: [chaos-experiments, %s]}", managed, plain, lab))

	for _, account := range []string{"chaos-experiments:snapback-injector", "odh-chaos-system:snapback-sweeper"} {
		may := func(verb, resource, namespace string) bool {
			return r.As("system:serviceaccount:"+account).TryKubectl("", "-n", namespace, "auth", "can-i", verb, resource).ExitCode == 0
		}
		assert.True(t, may("update", "secrets", plain), account)
		assert.False(t, may("delete", "pods", plain), account)
		assert.False(t, may("get", "secrets", "default"), account)
	}
	assert.ErrorContains(t, r.propose(r.drift("default")), "outside the chart value targetNamespaces")
	job := r.drift(managed)
	job.Annotations[kube.Prefix+"checks"] = "shops/" + managed + " condition=Ready"
	assert.ErrorContains(t, r.propose(job), "the injector can read only in")

	job.Annotations[kube.Prefix+"checks"] = "deploy/web exists\nnamespace/" + managed + " exists"
	result := r.AwaitResult(r.inject(job))
	assert.True(t, result.Passed(), "%+v", result)
	assert.Equal(t, experiment.Resilient, result.Verdict)

	r.deleteInMidFault(lab, plain)
	assert.True(t, r.AwaitResult(r.inject(r.drift(managed))).Passed(), "experiments go on in the other experiment namespace")

	r.deploy(fmt.Sprintf("{faults: [ConfigDrift], targetNamespaces: [%s], experimentNamespaces: [%s]}", plain, lab))
	r.sweep()
	assert.Empty(t, r.Kubectl("-n", harness.ExperimentNamespace, "get", "rolebindings", "-l", kube.PartOfLabel+"=snapback", "-o=name"),
		"the binding in a dropped namespace is let go")
	r.uninstall()
	assert.Empty(t, r.Kubectl("get", "rolebindings", "-A", "-l", kube.PartOfLabel+"=snapback", "-o=name"), "no finalizer holds a binding back")
}
