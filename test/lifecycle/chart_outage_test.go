//go:build cluster

package lifecycle

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/test/harness"
)

func TestChartWithItsWebhookDeadRefusesExperimentsAndHoldsUpNothingElse(t *testing.T) {
	r := borrowRelease(t)
	aborted, standing := r.target(), r.target()
	alive := fmt.Sprintf("experiments: {leap-day: %s}\n", driftValues(aborted, "0 0 29 2 *"))
	dead := alive + "webhook: {replicas: 0, timeoutSeconds: 2}\n"
	inExperiments := func(args ...string) { r.Kubectl(append([]string{"-n", harness.ExperimentNamespace}, args...)...) }
	r.deploy(alive)
	first, second := r.inject(r.drift(aborted)), r.inject(r.drift(standing))

	r.deploy(dead)
	r.Until(harness.Startup, "the webhook to go", func() bool {
		return len(r.Pods(harness.ReleaseNamespace, "app.kubernetes.io/component=webhook")) == 0
	})
	assert.ErrorContains(t, r.propose(r.drift("shop")), "failed calling webhook")

	ordinary := r.Job(nil)
	ordinary.Namespace = aborted
	assert.NoError(t, r.propose(ordinary))
	r.Kubectl("-n", aborted, "create", "cronjob", "ordinary", "--schedule=@yearly", "--image", harness.WorkloadImage)
	inExperiments("patch", "cronjob", "pod-kill", "--dry-run=server", "-p", `{"spec":{"schedule":"@daily"}}`)
	inExperiments("label", "job", first.Name, "team=shop")
	inExperiments("patch", "job", first.Name, "-p", `{"spec":{"suspend":true,"ttlSecondsAfterFinished":600}}`)
	assert.True(t, r.AwaitResult(first).Has(experiment.Aborted))
	assert.Equal(t, "good", r.mode(aborted))
	inExperiments("delete", "job", first.Name, "--cascade=foreground")
	r.sweep()
	r.deploy(dead + "commonLabels: {round: two}")

	require.Equal(t, "broken", r.mode(standing))
	corrupt := `{apiVersion: v1, kind: ConfigMap, data: {junk: junk}, metadata: {name: chaos-rollback-corrupt,
  labels: {app.kubernetes.io/managed-by: snapback, snapback.chaos/rollback: ConfigDrift}}}`
	r.ApplyTemporarily(harness.ExperimentNamespace, corrupt)
	require.NotZero(t, r.tryUninstall().ExitCode, "a record that it cannot undo stops the uninstall")
	assert.Contains(t, r.Kubectl("-n", harness.ReleaseNamespace, "logs", "job/snapback-uninstall"), "chaos-rollback-corrupt")
	assert.Equal(t, "good", r.mode(standing))
	assert.True(t, r.AwaitResult(second).Has(experiment.Aborted))
	r.AssertNoRecord(second)

	inExperiments("delete", "configmap", "chaos-rollback-corrupt")
	r.uninstall()
	assert.Empty(t, r.Kubectl("get", "clusterroles,clusterrolebindings,mutatingwebhookconfigurations,cronjobs,serviceaccounts", "-A",
		"-l", kube.PartOfLabel+"=snapback", "-o=name"))

	r.deploy(dead)
	assert.ErrorContains(t, r.propose(r.drift("shop")), "failed calling webhook")
	r.deploy(alive)
	r.assertAdmits()
}
