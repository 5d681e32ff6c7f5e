package runs

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/manifest"
	"github.com/snapback-chaos/snapback/internal/policy"
)

// Refusal is admission's answer to an experiment that breaks its rules.
type Refusal struct {
	// Message has a line for each broken rule, which starts with its [rule-id].
	Message string
}

func (r *Refusal) Error() string { return r.Message }

var ruleID = regexp.MustCompile(`(?m)^\W*\[([a-z-]+)] `)

func (r *Refusal) rules() (broken []policy.Rule) {
	for _, m := range ruleID.FindAllStringSubmatch(r.Message, -1) {
		broken = append(broken, policy.Rule(m[1]))
	}
	return slices.Compact(broken)
}

// Cites reports whether a rule is among those broken.
func (r *Refusal) Cites(rule policy.Rule) bool { return slices.Contains(r.rules(), rule) }

// Only reports whether a rule is the only one broken.
func (r *Refusal) Only(rule policy.Rule) bool { return slices.Equal(r.rules(), []policy.Rule{rule}) }

// Admit asks whether a Job would be admitted, and creates nothing. A no is a *Refusal; any other error means that it
// could not tell.
func Admit(ctx context.Context, client *kube.Client, job *batchv1.Job) error {
	_, err := create(ctx, client, job, metav1.DryRunAll)
	return err
}

func create(ctx context.Context, client *kube.Client, job *batchv1.Job, dryRun ...string) (*batchv1.Job, error) {
	created, err := client.Typed.BatchV1().Jobs(job.Namespace).Create(ctx, job, metav1.CreateOptions{DryRun: dryRun})
	if err == nil {
		return created, nil
	}
	if _, reasons, denied := strings.Cut(err.Error(), "denied the request: "); denied {
		if first := ruleID.FindStringIndex(reasons); first != nil {
			return nil, &Refusal{Message: strings.TrimSpace(reasons[first[0]:])}
		}
	}
	return nil, fmt.Errorf("create a Job in %s: %w", job.Namespace, err)
}

// ErrNotInstalled means that no webhook looks at experiments.
var ErrNotInstalled = errors.New("no Snapback webhook guards this cluster; install the chart first")

// Probe checks that the webhook answers, by offering it an experiment that it must refuse. Without the webhook, a
// Job would run whatever image the placeholder happens to name.
func Probe(ctx context.Context, client *kube.Client, namespace string) error {
	err := Admit(ctx, client, experiment.Probe(namespace))
	if _, refused := errors.AsType[*Refusal](err); refused {
		return nil
	}
	switch {
	case err == nil:
		return ErrNotInstalled
	case apierrors.IsNotFound(err):
		return fmt.Errorf("there is no namespace %s for the Jobs; install the chart first, or give --experiment-namespace", namespace)
	}
	return err
}

// Submittable is the Job for one run of an experiment. Its name is generated, so the experiment can be run again, and
// it has a lifetime unless that is zero.
func Submittable(e manifest.Experiment, namespace string, lifetimeSeconds int32) *batchv1.Job {
	job := e.Job(namespace)
	job.Name, job.GenerateName = "", e.Name+"-"
	if e.Lifetime == nil && lifetimeSeconds > 0 {
		job.Spec.TTLSecondsAfterFinished = &lifetimeSeconds
	}
	return job
}
