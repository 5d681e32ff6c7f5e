//go:build cluster

package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/snapback-chaos/snapback/internal/admission/policy"
	"github.com/snapback-chaos/snapback/internal/jobs"
	"github.com/snapback-chaos/snapback/test/harness"
)

// applicant is someone who puts things before admission, and has a namespace with a ConfigMap to aim at.
type applicant struct {
	*harness.Cluster
	target string
}

func newApplicant(t *testing.T) applicant {
	t.Parallel()
	c := harness.New(t)
	a := applicant{c, c.Namespace()}
	_, err := c.Client.CoreV1().ConfigMaps(a.target).Create(c.Ctx,
		&corev1.ConfigMap{Name: "settings", Data: map[string]string{"mode": "good"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	return a
}

// submitter is a new user with snapback-submitter, and edit on the target namespace.
func (a applicant) submitter() applicant {
	user := a.Name()
	a.bind(harness.ExperimentNamespace, "snapback-submitter", "--user="+user)
	a.bind(a.target, "edit", "--user="+user)
	s := applicant{a.As(user), a.target}
	s.awaitRight(true, "patch", "configmaps", a.target)
	return s
}

// scheduler is a submitter who may also write CronJobs.
func (a applicant) scheduler() applicant {
	s, role := a.submitter(), a.Name()
	a.Kubectl("create", "clusterrole", role, "--verb=*", "--resource=cronjobs")
	a.DeleteLater(a.Client.RbacV1().ClusterRoles().Delete, role)
	a.bind(harness.ExperimentNamespace, role, "--user="+s.user())
	s.awaitRight(true, "create", "cronjobs", harness.ExperimentNamespace)
	return s
}

func (a applicant) user() string { return a.Config.Impersonate.UserName }

func (a applicant) bind(namespace, clusterRole, subject string) {
	name := a.Name()
	a.Kubectl("-n", namespace, "create", "rolebinding", name, "--clusterrole="+clusterRole, subject)
	a.DeleteLater(a.Client.RbacV1().RoleBindings(namespace).Delete, name)
}

func (a applicant) awaitRight(want bool, verb, resource, namespace string) {
	a.Until(harness.Prompt, "RBAC to catch up", func() bool {
		return (a.TryKubectl("", "-n", namespace, "auth", "can-i", verb, resource).ExitCode == 0) == want
	})
}

// drift is a valid experiment on the applicant's ConfigMap, with changes given as "field=value".
func (a applicant) drift(changes ...string) *batchv1.Job {
	return a.changed(harness.Fields{
		"type": "ConfigDrift", "namespace": a.target, "resourceType": "ConfigMap", "name": "settings", "key": "mode", "value": "broken",
	}, changes)
}

func (a applicant) deletion(namespace string, changes ...string) *batchv1.Job {
	return a.changed(harness.Fields{"type": "NamespaceDeletion", "namespace": namespace, "dangerLevel": "high", "allowDangerous": "true"}, changes)
}

// changed drops a field that is named without a value.
func (a applicant) changed(fields harness.Fields, changes []string) *batchv1.Job {
	fields = maps.Clone(fields)
	for _, change := range changes {
		field, value, set := strings.Cut(change, "=")
		if fields[field] = value; !set {
			delete(fields, field)
		}
	}
	return a.Job(fields)
}

// held submits the Job suspended, so that no pod runs.
func (a applicant) held(job *batchv1.Job) *batchv1.Job {
	a.T.Helper()
	job.Spec.Suspend = new(true)
	return a.start(job)
}

func (a applicant) start(job *batchv1.Job) *batchv1.Job {
	a.T.Helper()
	created, err := a.TrySubmit(job)
	require.NoError(a.T, err)
	return created
}

// cronJob is a valid active schedule for the Job, which does not come due during a test.
func (a applicant) cronJob(job *batchv1.Job) *batchv1.CronJob {
	cronJob := &batchv1.CronJob{
		APIVersion: "batch/v1", Kind: "CronJob",
		Name: job.Name, Namespace: job.Namespace,
		Spec: batchv1.CronJobSpec{
			Schedule: "0 0 29 2 *", ConcurrencyPolicy: batchv1.ForbidConcurrent, StartingDeadlineSeconds: new(int64(300)),
			JobTemplate: batchv1.JobTemplateSpec{ObjectMeta: metav1.ObjectMeta{Annotations: job.Annotations}, Spec: job.Spec},
		},
	}
	a.DeleteLater(a.As("").Client.BatchV1().CronJobs(job.Namespace).Delete, job.Name)
	return cronJob
}

// send gives an object to a kubectl command that takes -f.
func (a applicant) send(object any, args ...string) harness.Output {
	a.T.Helper()
	manifest, err := yaml.Marshal(object)
	require.NoError(a.T, err)
	return a.TryKubectl(string(manifest), append(args, "-f", "-")...)
}

// propose is kubectl create, with admission's answer and no object made.
func (a applicant) propose(object any) harness.Output {
	a.T.Helper()
	return a.send(object, "create", "--dry-run=server")
}

func (a applicant) inExperiments(args ...string) harness.Output {
	a.T.Helper()
	return a.TryKubectl("", append([]string{"-n", harness.ExperimentNamespace}, args...)...)
}

func (a applicant) patch(resource, name, patch string) harness.Output {
	a.T.Helper()
	return a.inExperiments("patch", resource, name, "--type=merge", "-p", patch)
}

var citedRule = regexp.MustCompile(`(?m)(?:^|denied the request: )\[([a-z-]+)] `)

// judged says how admission's answer differs from a refusal by exactly these rules, or from admitting for none.
func (applicant) judged(output harness.Output, want ...policy.Rule) error {
	var cited []policy.Rule
	for _, match := range citedRule.FindAllStringSubmatch(output.Stderr, -1) {
		cited = append(cited, policy.Rule(match[1]))
	}
	if !slices.Equal(slices.Compact(cited), want) || (output.ExitCode == 0) != (len(want) == 0) {
		return fmt.Errorf("want a refusal by %v, got exit code %d: %s%s", want, output.ExitCode, output.Stdout, output.Stderr)
	}
	return nil
}

func (a applicant) refused(output harness.Output, by policy.Rule, more ...policy.Rule) string {
	a.T.Helper()
	assert.NoError(a.T, a.judged(output, append([]policy.Rule{by}, more...)...))
	return output.Stderr
}

func (a applicant) admitted(output harness.Output) string {
	a.T.Helper()
	assert.NoError(a.T, a.judged(output))
	return output.Stderr
}

// awaitJudged is for an answer that depends on something which the webhook learns of through a watch.
func (a applicant) awaitJudged(object any, want ...policy.Rule) (stderr string) {
	a.T.Helper()
	a.Eventually(harness.Prompt, "admission's answer", func() error {
		output := a.propose(object)
		stderr = output.Stderr
		return a.judged(output, want...)
	})
	return stderr
}

func (a applicant) stampOf(annotations map[string]string) string {
	a.T.Helper()
	requester, err := jobs.Requester(annotations)
	require.NoError(a.T, err)
	return requester.Username
}
