//go:build cluster

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/admission/policy"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/internal/jobs"
	"github.com/snapback-chaos/snapback/test/harness"
)

func TestAdmissionRefusesAScheduleThatCanOverlapItselfOrFireLate(t *testing.T) {
	a := newApplicant(t)
	assert.Empty(t, a.admitted(a.propose(a.cronJob(a.drift()))))
	for _, loosen := range []func(*batchv1.CronJobSpec){
		func(s *batchv1.CronJobSpec) { s.ConcurrencyPolicy = "" },
		func(s *batchv1.CronJobSpec) { s.ConcurrencyPolicy = batchv1.ReplaceConcurrent },
		func(s *batchv1.CronJobSpec) { s.StartingDeadlineSeconds = nil },
	} {
		cronJob := a.cronJob(a.drift())
		loosen(&cronJob.Spec)
		a.refused(a.propose(cronJob), policy.Schedule)
		cronJob.Spec.Suspend = new(true)
		a.admitted(a.propose(cronJob))
	}
	a.refused(a.propose(a.cronJob(a.deletion("kube-system"))), policy.Namespace)
}

// schedule creates a CronJob whose Jobs are suspended, so that no pod runs.
func (a applicant) schedule(job *batchv1.Job, suspended bool) *batchv1.CronJob {
	a.T.Helper()
	job.Spec.Suspend = new(true)
	cronJob := a.cronJob(job)
	cronJob.Spec.Suspend = &suspended
	created, err := a.Client.BatchV1().CronJobs(job.Namespace).Create(a.Ctx, cronJob, metav1.CreateOptions{})
	require.NoError(a.T, err)
	return created
}

func (a applicant) reread(cronJob *batchv1.CronJob) *batchv1.CronJob {
	latest, err := a.Client.BatchV1().CronJobs(cronJob.Namespace).Get(a.Ctx, cronJob.Name, metav1.GetOptions{})
	require.NoError(a.T, err)
	return latest
}

func TestAdmissionStampsAScheduleWithWhoeverLastChangedIt(t *testing.T) {
	a := newApplicant(t)
	alice, bob := a.scheduler(), a.scheduler()
	cronJob := alice.schedule(alice.drift(), false)
	assert.Equal(t, alice.user(), a.stampOf(cronJob.Annotations))

	bob.admitted(bob.inExperiments("label", "cronjob", cronJob.Name, "team=shop"))
	assert.Equal(t, alice.user(), a.stampOf(a.reread(cronJob).Spec.JobTemplate.Annotations))

	bob.admitted(bob.patch("cronjob", cronJob.Name, `{"spec":{"schedule":"1 0 29 2 *"}}`))
	cronJob = a.reread(cronJob)
	assert.Equal(t, bob.user(), a.stampOf(cronJob.Annotations))
	assert.Equal(t, bob.user(), a.stampOf(cronJob.Spec.JobTemplate.Annotations))
}

func TestAdmissionAuthorizesEachScheduledJobAfresh(t *testing.T) {
	a := newApplicant(t)
	kept, revoked := a.scheduler(), a.scheduler()
	// Both come due at the start of the minute that is now three minutes old, and not again during the test.
	due := time.Now().UTC().Add(-3 * time.Minute)
	scheduled := func(s applicant) *batchv1.CronJob {
		cronJob := s.schedule(s.drift(), false)
		s.admitted(s.patch("cronjob", cronJob.Name, fmt.Sprintf(`{"spec":{"timeZone":"Etc/UTC","startingDeadlineSeconds":600,"schedule":"%d * * * *"}}`, due.Minute())))
		return cronJob
	}
	fire := func(cronJob *batchv1.CronJob) {
		a.Kubectl("-n", cronJob.Namespace, "patch", "cronjob", cronJob.Name, "--subresource=status", "--type=merge",
			"-p", fmt.Sprintf(`{"status":{"lastScheduleTime":%q}}`, due.Add(-time.Hour).Format(time.RFC3339)))
	}
	allowed, denied := scheduled(kept), scheduled(revoked)
	a.Shell(`kubectl -n "$1" delete rolebinding "$(kubectl -n "$1" get rolebindings -o jsonpath="{.items[?(@.subjects[0].name=='$2')].metadata.name}")"`, a.target, revoked.user())
	revoked.awaitRight(false, "patch", "configmaps", a.target)
	fire(allowed)
	fire(denied)

	a.Until(harness.Prompt, "the schedule's Job", func() bool { return len(a.reread(allowed).Status.Active) > 0 })
	job := a.Refresh(&batchv1.Job{Namespace: allowed.Namespace, Name: a.reread(allowed).Status.Active[0].Name})
	assert.Equal(t, kept.user(), a.stampOf(job.Annotations))
	assert.Equal(t, allowed.UID, metav1.GetControllerOf(job).UID)

	a.Until(harness.Prompt, "the refusal's Event", func() bool {
		events := a.inExperiments("get", "events", "--field-selector=involvedObject.uid="+string(denied.UID)).Stdout
		return strings.Contains(events, fmt.Sprintf("[authorization] user %q", revoked.user()))
	})
	assert.Empty(t, a.reread(denied).Status.Active)
}

func TestAdmissionRefusesAScheduledJobThatNobodyAnswersFor(t *testing.T) {
	a := newApplicant(t)
	controller := applicant{a.As("system:serviceaccount:kube-system:cronjob-controller"), a.target}
	assert.Contains(t, a.refused(controller.propose(a.drift()), policy.Authorization), annotations.Requester)
}

func TestTwoSchedulesThatFireTogetherOnOneTargetTakeTurns(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	namespace := c.Namespace()
	c.Kubectl("-n", namespace, "create", "configmap", "settings", "--from-literal=mode=good")
	// The controller copies the stamp from its CronJob's template.
	controller := c.As("system:serviceaccount:kube-system:cronjob-controller")
	var spawned []*batchv1.Job
	for range 2 {
		job := c.Job(harness.Fields{
			"type": "ConfigDrift", "namespace": namespace, "resourceType": "ConfigMap", "name": "settings", "key": "mode", "value": "broken", "recoveryTimeout": "5s",
		})
		job.Annotations[annotations.Requester] = jobs.Stamp(authenticationv1.UserInfo{Username: "author", Groups: []string{"system:masters"}})
		job, err := controller.TrySubmit(job)
		require.NoError(t, err)
		spawned = append(spawned, job)
	}
	for _, job := range spawned {
		result := c.AwaitResult(job)
		assert.True(t, result.Has(experiment.NotDetected), "%v", result.Findings)
	}
}
