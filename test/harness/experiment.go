package harness

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/internal/jobs"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// Fields are an experiment's annotations, without their prefix.
type Fields map[string]string

// Job returns an experiment as a user would write it, with a new name, in ExperimentNamespace.
func (c *Cluster) Job(fields Fields) *batchv1.Job {
	job := &batchv1.Job{
		APIVersion: "batch/v1", Kind: "Job",
		Name: c.Name(), Namespace: ExperimentNamespace, Annotations: map[string]string{},
	}
	for field, value := range fields {
		job.Annotations[kube.Prefix+field] = value
	}
	job.Spec.Template = jobs.Placeholder()
	return job
}

// TrySubmit creates the Job, or returns admission's refusal. If the test fails, it logs the Job's pods' logs.
func (c *Cluster) TrySubmit(job *batchv1.Job) (*batchv1.Job, error) {
	created, err := c.Client.BatchV1().Jobs(job.Namespace).Create(c.Ctx, job, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	admin := c.admin()
	admin.DeleteLater(admin.Client.BatchV1().Jobs(job.Namespace).Delete, created.Name)
	c.T.Cleanup(func() {
		if c.T.Failed() {
			c.T.Logf("Log of job/%s:\n%s", created.Name, admin.JobLogs(created))
		}
	})
	return created, nil
}

// Submit starts an experiment, which must be admitted.
func (c *Cluster) Submit(fields Fields) *batchv1.Job {
	c.T.Helper()
	job, err := c.TrySubmit(c.Job(fields))
	require.NoError(c.T, err)
	return job
}

// Run submits an experiment and waits for its result.
func (c *Cluster) Run(fields Fields) experiment.Result {
	c.T.Helper()
	return c.AwaitResult(c.Submit(fields))
}

// Refresh reads the Job again.
func (c *Cluster) Refresh(job *batchv1.Job) *batchv1.Job {
	c.T.Helper()
	latest, err := c.getJob(job)
	require.NoError(c.T, err)
	return latest
}

func (c *Cluster) getJob(job *batchv1.Job) (*batchv1.Job, error) {
	return c.Client.BatchV1().Jobs(job.Namespace).Get(c.Ctx, job.Name, metav1.GetOptions{})
}

// AwaitResult waits until the Job has a result, whose cleanup may still be Pending.
func (c *Cluster) AwaitResult(job *batchv1.Job) experiment.Result {
	c.T.Helper()
	var result *experiment.Result
	c.Eventually(Verdict, "the result of job/"+job.Name, func() error {
		latest, err := c.getJob(job)
		if err != nil {
			return err
		}
		result, err = jobs.ResultOf(latest.Annotations)
		require.NoError(c.T, err)
		if result == nil {
			return errors.New("it has none")
		}
		return nil
	})
	return *result
}

// AwaitFinished waits until the Job is Complete or Failed, and returns it.
func (c *Cluster) AwaitFinished(job *batchv1.Job) *batchv1.Job {
	c.T.Helper()
	c.Until(Verdict, "job/"+job.Name+" to finish", func() bool {
		job = c.Refresh(job)
		return kube.JobFinished(job)
	})
	return job
}

// Events returns the Events on the Job.
func (c *Cluster) Events(job *batchv1.Job) []corev1.Event {
	c.T.Helper()
	list, err := c.Client.CoreV1().Events(job.Namespace).List(c.Ctx, metav1.ListOptions{FieldSelector: fmt.Sprint("involvedObject.uid=", job.UID)})
	require.NoError(c.T, err)
	return list.Items
}

// AwaitInjected waits until the fault has been injected. It fails at once if the run ends without one.
func (c *Cluster) AwaitInjected(job *batchv1.Job) {
	c.T.Helper()
	c.Until(Startup, "job/"+job.Name+" to inject its fault", func() bool {
		result := c.Refresh(job).Annotations[annotations.Result]
		if slices.ContainsFunc(c.Events(job), func(e corev1.Event) bool { return e.Reason == experiment.ReasonInjected }) {
			return true
		}
		require.Empty(c.T, result, "job/%s ended without injecting", job.Name)
		return false
	})
}
