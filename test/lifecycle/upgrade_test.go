//go:build cluster

package lifecycle

import (
	"maps"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/test/harness"
)

func TestAnUpgradeFromTheLastReleaseInTheMiddleOfFaultsLosesNothing(t *testing.T) {
	r := withoutRelease(t)
	r.Helm("install", "snapback", ".tools/released/charts/snapback", "-n", harness.ReleaseNamespace, "--set=image.tag=released", "--wait", "--timeout=3m")

	drifted, secretless, deleted, survivor := r.target(), r.target(), r.target(), r.target()
	contents := func() (all string) {
		for _, namespace := range []string{drifted, secretless, deleted, survivor} {
			all += r.Kubectl("-n", namespace, "get", "configmap/settings", "secret/login", "-o=jsonpath={range .items[*]}{.data}{.metadata.labels}{.metadata.annotations}{end}")
		}
		return all
	}
	for _, namespace := range []string{drifted, secretless, deleted, survivor} {
		r.Kubectl("-n", namespace, "create", "secret", "generic", "login", "--from-literal=password="+namespace)
	}
	before := contents()

	short := r.drift(drifted)
	short.Annotations[kube.Prefix+"recoveryTimeout"] = "1s"
	finished := r.inject(short)
	verdict := r.AwaitResult(finished)
	dangerous := func(fields harness.Fields) *batchv1.Job {
		maps.Copy(fields, harness.Fields{"dangerLevel": "high", "allowDangerous": "true", "recoveryTimeout": "4m"})
		return r.inject(r.Job(fields))
	}
	killed := []*batchv1.Job{
		dangerous(harness.Fields{"type": "NamespaceDeletion", "namespace": deleted}),
		dangerous(harness.Fields{"type": "SecretDeletion", "namespace": secretless, "name": "login"}),
		r.inject(r.drift(drifted)),
	}
	live := r.inject(r.drift(survivor))

	r.deploy("")
	r.assertAdmits()
	for _, job := range killed {
		// Stopped first, the injector cannot react to its Job's deletion.
		r.SignalInjector(job, syscall.SIGSTOP)
		r.Kubectl("-n", job.Namespace, "delete", "job", job.Name, "--cascade=orphan")
		r.KillInjector(job)
	}
	require.Equal(t, "broken", r.mode(drifted))
	r.Until(harness.Verdict, "the new sweeper to undo the old records", func() bool {
		r.sweep()
		return !slices.ContainsFunc(killed, func(job *batchv1.Job) bool { return len(r.Records(job)) > 0 })
	})
	assert.Equal(t, "broken", r.mode(survivor))
	assert.Zero(t, r.Plugin("", "abort", live.Name).ExitCode)
	assert.Equal(t, before, contents())

	document, _ := r.PluginReport("", "describe", finished.Name)
	assert.Equal(t, verdict, *document.Runs[0].Result)
	assert.True(t, verdict.Has(experiment.NotDetected))
	r.Kubectl("-n", harness.ExperimentNamespace, "delete", "pods", "--field-selector=status.phase=Failed")
}
