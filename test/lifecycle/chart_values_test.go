//go:build cluster

package lifecycle

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/test/harness"
	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

func TestChartRunsItsOwnExperimentsAndObeysPausedAndWindows(t *testing.T) {
	r := withoutRelease(t)
	scheduled, manual := r.Shop(shop.Spec{Replicas: new(int32(0))}), r.Shop(shop.Spec{Replicas: new(int32(0))})
	due := time.Now().UTC().Add(-2 * time.Minute)
	values := fmt.Sprintf("templates: {startingDeadlineSeconds: 600}\nexperiments: {hourly: %s, by-hand: %s}\n",
		driftValues(scheduled, fmt.Sprintf("%d * * * *", due.Minute())), driftValues(manual, ""))
	hourly := func() *batchv1.CronJob {
		cronJob, err := r.Client.BatchV1().CronJobs(harness.ExperimentNamespace).Get(r.Ctx, "hourly", metav1.GetOptions{})
		require.NoError(t, err)
		return cronJob
	}
	named := func(name string) *batchv1.Job {
		r.DeleteLater(r.Client.BatchV1().Jobs(harness.ExperimentNamespace).Delete, name)
		return &batchv1.Job{Namespace: harness.ExperimentNamespace, Name: name}
	}

	r.deploy(values)
	require.NotContains(t, hourly().Spec.JobTemplate.Annotations, annotations.Requester, "a first install comes before the webhook")
	r.Kubectl("-n", harness.ExperimentNamespace, "patch", "cronjob", "hourly", "--subresource=status", "--type=merge",
		"-p", fmt.Sprintf(`{"status":{"lastScheduleTime":%q}}`, due.Add(-time.Hour).Format(time.RFC3339)))
	r.Until(harness.Prompt, "the schedule's Job", func() bool { return len(hourly().Status.Active) > 0 })
	spawned, byHand := named(hourly().Status.Active[0].Name), named(r.Name())
	r.Kubectl("-n", harness.ExperimentNamespace, "create", "job", byHand.Name, "--from=cronjob/by-hand")
	assert.Equal(t, experiment.Resilient, r.AwaitResult(spawned).Verdict)
	assert.Equal(t, experiment.Resilient, r.AwaitResult(byHand).Verdict)
	assert.Contains(t, r.Refresh(spawned).Annotations[annotations.Requester], "chaos-experiments:snapback-injector")

	dropped := r.Name()
	r.DeleteLater(r.Client.CoreV1().Namespaces().Delete, dropped)
	r.deploy(values + "paused: true\nexperimentNamespaces: [chaos-experiments, " + dropped + "]")
	assert.ErrorContains(t, r.propose(r.drift(manual)), "[schedule] experiments are paused")
	assert.True(t, *hourly().Spec.Suspend)

	r.deploy(values + fmt.Sprintf(`windows: ["* %d * * *"]`, (due.Hour()+12)%24))
	assert.ErrorContains(t, r.propose(r.drift(manual)), "is outside the windows")
	assert.Contains(t, hourly().Spec.JobTemplate.Annotations, annotations.Requester, "an upgrade passes through the webhook")
	assert.Equal(t, "Active", r.Kubectl("get", "namespace", dropped, "-o=jsonpath={.status.phase}"), "a dropped namespace may hold records")

	r.deploy(fmt.Sprintf(`{windows: ["* %d,%d * * *"], protectedNamespaces: [%s], faults: [ConfigDrift]}`, due.Hour(), (due.Hour()+1)%24, scheduled))
	assert.NoError(t, r.propose(r.drift(manual)))
	assert.ErrorContains(t, r.propose(r.drift(scheduled)), "[namespace]")
	assert.ErrorContains(t, r.propose(r.drift("kube-system")), "[namespace]", "values add to the list")
	deletion := r.Job(harness.Fields{"type": "NamespaceDeletion", "namespace": manual, "dangerLevel": "high", "allowDangerous": "true"})
	assert.ErrorContains(t, r.propose(deletion), "NamespaceDeletion is not enabled")

	require.NotZero(t, r.tryDeploy(`windows: ["* 25 * * *"]`).ExitCode)
	assert.Contains(t, r.Kubectl("-n", harness.ReleaseNamespace, "logs", "job/snapback-probe"), `* 25 * * *\" is not valid`)
}
