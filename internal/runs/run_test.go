package runs

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/manifest"
	"github.com/snapback-chaos/snapback/internal/policy"
)

func deletion() manifest.Experiment {
	e := manifest.New("lose-secret", manifest.Place{})
	e.Set("type", "secretdeletion")
	e.Set("namespace", "shop")
	e.Set("name", "tls")
	return e
}

func TestOnlyACleanPassIsAPass(t *testing.T) {
	for result, want := range map[string]Outcome{
		`{"version":1,"verdict":"Resilient","cleanup":"Done"}`:    Passed,
		`{"version":1,"verdict":"DryRun","cleanup":"Done"}`:       Passed,
		`{"version":1,"verdict":"Resilient","cleanup":"Pending"}`: Errored,
		`{"version":1,"verdict":"Inconclusive","cleanup":"Done"}`: Errored,
		`{"version":1,"verdict":"Degraded","cleanup":"Done"}`:     Failed,
		`{"version":1,"verdict":"Failed","cleanup":"Pending"}`:    Failed,
		`{"version":2,"verdict":"Resilient","cleanup":"Done"}`:    Errored,
		`Resilient`: Errored,
	} {
		job := deletion().Job("jobs")
		job.Annotations[experiment.ResultAnnotation] = result
		assert.Equal(t, want, Of(job).Outcome, result)
	}
}

func TestAJobThatEndedWithNoResultSaysWhy(t *testing.T) {
	job := deletion().Job("jobs")
	job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, Reason: "DeadlineExceeded", Message: "too late"}}
	r := Of(job)
	assert.Equal(t, Errored, r.Outcome)
	assert.False(t, r.Live())
	assert.Contains(t, r.Note, "DeadlineExceeded: too late")
}

func TestASubmittedJobKeepsItsExperimentsNameAndGetsALifetime(t *testing.T) {
	e := deletion()
	job := Submittable(e, "jobs", 60)
	assert.Equal(t, "lose-secret", Of(job).Name)
	assert.Equal(t, "Secret shop/tls", Of(job).Target)
	assert.Equal(t, new(int32(60)), job.Spec.TTLSecondsAfterFinished)
	assert.Nil(t, Submittable(e, "jobs", 0).Spec.TTLSecondsAfterFinished)
	e.Lifetime = new(int32(5))
	assert.Equal(t, e.Lifetime, Submittable(e, "jobs", 60).Spec.TTLSecondsAfterFinished)
}

func TestATargetIsNamedWithItsSelector(t *testing.T) {
	for fault, want := range map[string]string{
		"PodKill": "Pod shop/* (app=web)", "NetworkPartition": "NetworkPolicy shop/chaos-network-partition (app=web)",
	} {
		e := manifest.New("a", manifest.Place{})
		e.Set("type", fault)
		e.Set("namespace", "shop")
		e.Set("labelSelector", "app=web")
		assert.Equal(t, want, Of(e.Job("jobs")).Target)
	}
}

func TestAScheduledRunIsNamedAfterItsSchedule(t *testing.T) {
	job := deletion().Job("jobs")
	job.OwnerReferences = []metav1.OwnerReference{{Kind: "CronJob", Name: "nightly", Controller: new(true)}}
	assert.Equal(t, "nightly", Of(job).Name)
}

func TestANameFindsAJobOrElseAnExperimentsLastRun(t *testing.T) {
	all := []Run{{Name: "a", Job: "a-1"}, {Name: "a", Job: "a-2"}, {Name: "a-1", Job: "a-1-3"}}
	for name, job := range map[string]string{"a": "a-2", "a-1": "a-1", "job.batch/a-2": "a-2"} {
		found, err := Find(all, name)
		require.NoError(t, err)
		assert.Equal(t, job, found.Job)
	}
	_, err := Find(all, "b")
	assert.ErrorContains(t, err, `named "b"`)
	assert.Equal(t, all[1:], Latest(all))
}

func TestARefusalTellsItsRulesFromTheTextThatItQuotes(t *testing.T) {
	refusal := &Refusal{Message: policy.Violations{{Rule: policy.Spec, Message: `"[overlap] x" is wrong`}, {Rule: policy.Danger, Message: "low"}}.Error()}
	assert.True(t, refusal.Cites(policy.Danger))
	assert.False(t, refusal.Cites(policy.Overlap))
	assert.False(t, refusal.Only(policy.Danger))
}
