//go:build cluster

package harness

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestCertManagerIssuesUnderItsUsualFieldManager(t *testing.T) {
	t.Parallel()
	c := New(t)
	namespace := c.Certificate()
	managers := c.Kubectl("-n", namespace, "get", "secret/web-tls", "-o", "jsonpath={.metadata.managedFields[*].manager}")
	assert.Equal(t, "cert-manager-certificates-issuing", managers)
}

func TestKubeRayRunsAHeadOnTheWorkloadImage(t *testing.T) {
	t.Parallel()
	c := New(t)
	namespace := c.RayCluster()
	managers := c.Kubectl("-n", namespace, "get", "service/ray-head-svc", "-o", "jsonpath={.metadata.managedFields[*].manager}")
	assert.Equal(t, "kuberay-operator", managers)
}

func TestKilledContainerGetsNoChanceToExitCleanly(t *testing.T) {
	t.Parallel()
	c := New(t)
	job := c.Job(nil)
	job.Namespace, job.Spec.BackoffLimit = c.Namespace(), new(int32(0))
	job.Spec.Template.Spec.Containers[0].Image = WorkloadImage
	job, err := c.TrySubmit(job)
	require.NoError(t, err)

	c.KillInjector(job)
	c.AwaitFinished(job)
	assert.EqualValues(t, 137, c.JobPods(job)[0].Status.ContainerStatuses[0].State.Terminated.ExitCode)
}

func TestRecordsAreThoseThatNameTheJob(t *testing.T) {
	t.Parallel()
	c := New(t)
	job := &batchv1.Job{Namespace: c.Namespace(), UID: "this-job"}
	for _, uid := range []string{"this-job", "other-job"} {
		_, err := c.Client.CoreV1().Secrets(job.Namespace).Create(c.Ctx, &corev1.Secret{
			Name: uid, Labels: map[string]string{"snapback.chaos/rollback": "ConfigDrift"},
			StringData: map[string]string{"job": uid},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	assert.Equal(t, []string{"secret/this-job"}, c.Records(job))
}

func TestImpersonationCoversClientsAndKubectl(t *testing.T) {
	t.Parallel()
	nobody := New(t).As("nobody")
	_, err := nobody.Client.CoreV1().Namespaces().List(nobody.Ctx, metav1.ListOptions{})
	assert.ErrorContains(t, err, `User "nobody" cannot list`)
	assert.Contains(t, nobody.TryKubectl("", "get", "namespaces").Stderr, `User "nobody" cannot list`)
}
