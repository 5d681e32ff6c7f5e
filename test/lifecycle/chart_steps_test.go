//go:build cluster

package lifecycle

import (
	"fmt"
	"log"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/test/harness"
)

// chartRelease is the cluster's one release, which a test may change.
type chartRelease struct{ *harness.Cluster }

// releaseChanged means that the release may be missing, or have other values than the default ones.
var releaseChanged bool

var deployArgs = []string{"upgrade", "--install", "snapback", "charts/snapback", "-n", harness.ReleaseNamespace, "--reset-values", "--wait", "--timeout=3m"}

// TestMain leaves the release with default values.
func TestMain(m *testing.M) {
	if m.Run(); releaseChanged {
		deploy := exec.Command("helm", deployArgs...)
		deploy.Dir = harness.Root()
		if output, err := deploy.CombinedOutput(); err != nil {
			log.Fatalf("put the release back: %v\n%s", err, output)
		}
	}
}

// defaultRelease is for a test that needs the release with default values, and leaves it so.
func defaultRelease(t *testing.T) chartRelease {
	r := chartRelease{harness.New(t)}
	if releaseChanged {
		r.deploy("")
		releaseChanged = false
	}
	return r
}

// borrowRelease is for a test that starts from the default values, and changes the release.
func borrowRelease(t *testing.T) chartRelease {
	r := defaultRelease(t)
	releaseChanged = true
	return r
}

// withoutRelease is for a test that starts with no release.
func withoutRelease(t *testing.T) chartRelease {
	r := chartRelease{harness.New(t)}
	releaseChanged = true
	r.Helm("uninstall", "snapback", "-n", harness.ReleaseNamespace, "--wait", "--timeout=3m", "--ignore-not-found")
	return r
}

func (r chartRelease) tryDeploy(values string, args ...string) harness.Output {
	r.T.Helper()
	return r.Try(values, "helm", slices.Concat(deployArgs, []string{"-f", "-"}, args)...)
}

// deploy installs or upgrades the release, with these values alone.
func (r chartRelease) deploy(values string, args ...string) {
	r.T.Helper()
	output := r.tryDeploy(values, args...)
	require.Zero(r.T, output.ExitCode, output.Stderr)
}

func (r chartRelease) tryUninstall() harness.Output {
	r.T.Helper()
	return r.Try("", "helm", "uninstall", "snapback", "-n", harness.ReleaseNamespace, "--wait", "--timeout=3m")
}

func (r chartRelease) uninstall() {
	r.T.Helper()
	output := r.tryUninstall()
	require.Zero(r.T, output.ExitCode, output.Stderr)
}

// target makes a namespace with a ConfigMap that nothing repairs.
func (r chartRelease) target() string {
	namespace := r.Namespace()
	r.Kubectl("-n", namespace, "create", "configmap", "settings", "--from-literal=mode=good")
	return namespace
}

func (r chartRelease) mode(namespace string) string {
	configMap, err := r.Client.CoreV1().ConfigMaps(namespace).Get(r.Ctx, "settings", metav1.GetOptions{})
	require.NoError(r.T, err)
	return configMap.Data["mode"]
}

// drift stands for minutes, unless something repairs or stops it.
func (r chartRelease) drift(namespace string) *batchv1.Job {
	return r.Job(harness.Fields{
		"type": "ConfigDrift", "namespace": namespace, "resourceType": "ConfigMap", "name": "settings", "key": "mode", "value": "broken",
		"recoveryTimeout": "4m",
	})
}

// inject returns once the Job's fault stands.
func (r chartRelease) inject(job *batchv1.Job) *batchv1.Job {
	r.T.Helper()
	job, err := r.TrySubmit(job)
	require.NoError(r.T, err)
	r.AwaitInjected(job)
	return job
}

// propose gives admission's answer, and creates nothing.
func (r chartRelease) propose(job *batchv1.Job) error {
	_, err := r.Client.BatchV1().Jobs(job.Namespace).Create(r.Ctx, job, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

func (r chartRelease) assertAdmits() {
	r.T.Helper()
	assert.NoError(r.T, r.propose(r.drift("shop")))
}

// sweep runs the sweeper's CronJob now.
func (r chartRelease) sweep() {
	r.T.Helper()
	name := r.Name()
	// Made with --from, the Job would belong to the CronJob, whose history limit can delete it before it is read.
	sweeper, err := r.Client.BatchV1().CronJobs(harness.ReleaseNamespace).Get(r.Ctx, install.SweeperName, metav1.GetOptions{})
	require.NoError(r.T, err)
	_, err = r.Client.BatchV1().Jobs(harness.ReleaseNamespace).Create(r.Ctx,
		&batchv1.Job{Name: name, Spec: sweeper.Spec.JobTemplate.Spec}, metav1.CreateOptions{})
	require.NoError(r.T, err)
	r.DeleteLater(r.Client.BatchV1().Jobs(harness.ReleaseNamespace).Delete, name)
	job := r.AwaitFinished(&batchv1.Job{Namespace: harness.ReleaseNamespace, Name: name})
	require.EqualValues(r.T, 1, job.Status.Succeeded, r.JobLogs(job))
}

// driftValues is an entry of the chart value experiments.
func driftValues(namespace, schedule string) string {
	return fmt.Sprintf(`{type: ConfigDrift, namespace: %s, resourceType: ConfigMap, name: settings, key: mode, value: broken, schedule: %q}`, namespace, schedule)
}

func (r chartRelease) onHelm3() bool { return strings.HasPrefix(r.Helm("version", "--short"), "v3") }
