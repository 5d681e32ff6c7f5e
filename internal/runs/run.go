// Package runs submits experiment Jobs, follows them to their result, and reads past ones. It judges nothing: every
// verdict is the injector's.
package runs

import (
	"cmp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/fault"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// State is how far an experiment has come.
type State string

// The states.
const (
	Starting State = "Starting"
	Running  State = "Running"
	Aborting State = "Aborting"
	// Suspended is a Job that was held back before it began. It has no result unless it is resumed.
	Suspended State = "Suspended"
	Finished  State = "Finished"
	// Refused means that admission made no Job.
	Refused State = "Refused"
	// NoResult means that the run is over, or was given up on, without a result.
	NoResult State = "NoResult"
)

// Outcome is what a run means to a gate.
type Outcome string

// The outcomes.
const (
	Passed Outcome = "Passed"
	// Accepted is a verdict that is no pass, but was expected.
	Accepted Outcome = "Accepted"
	// NotTested is neither for nor against the operator.
	NotTested Outcome = "NotTested"
	// Errored is a run that could not tell, or could not clean up.
	Errored Outcome = "Error"
	Failed  Outcome = "Failed"
)

// Outcomes lists them from best to worst.
var Outcomes = []Outcome{Passed, Accepted, NotTested, Errored, Failed}

// Run is one experiment as reports show it.
type Run struct {
	// Name is the experiment's, which stays the same from one Job to the next.
	Name      string `json:"name"`
	Job       string `json:"job,omitempty"`
	Namespace string `json:"namespace"`
	Fault     string `json:"fault"`
	Target    string `json:"target"`
	// TargetNamespace is the experiment's namespace field.
	TargetNamespace string `json:"targetNamespace"`
	// Detail is the key, label or field that the fault changes.
	Detail      string       `json:"detail,omitempty"`
	Danger      fault.Danger `json:"danger,omitempty"`
	Component   string       `json:"component,omitempty"`
	Description string       `json:"description,omitempty"`
	Requester   string       `json:"requester,omitempty"`
	CreatedAt   time.Time    `json:"createdAt,omitzero"`

	State   State   `json:"state"`
	Outcome Outcome `json:"outcome"`
	// Note says why there is no result, or what else a reader should know about this one.
	Note   string             `json:"note,omitempty"`
	Result *experiment.Result `json:"result,omitempty"`
}

// Of reads a run from its Job.
func Of(job *batchv1.Job) Run {
	spec, _ := experiment.Parse(job.Annotations)
	field := func(name string) string { return strings.TrimSpace(job.Annotations[kube.Prefix+name]) }
	requester, _ := experiment.Requester(job.Annotations)
	r := Run{
		Name: cmp.Or(strings.TrimSuffix(job.GenerateName, "-"), job.Name), Namespace: job.Namespace,
		Fault: field("type"), Detail: cmp.Or(field("key"), field("labelKey"), strings.TrimPrefix(field("path"), "metadata."), field("field"), field("containerName")),
		TargetNamespace: spec.Namespace, Danger: spec.DangerLevel, Component: spec.Component, Description: spec.Description,
		Requester: requester.Username, CreatedAt: job.CreationTimestamp.Time, Outcome: NotTested,
	}
	if owner := metav1.GetControllerOfNoCopy(job); owner != nil && owner.Kind == "CronJob" {
		r.Name = owner.Name
	}
	if job.UID != "" {
		r.Job = job.Name
	}
	if spec.Fault.Definition != nil {
		r.Fault, r.Target = spec.Fault.Type, spec.TargetName()
	}
	result, err := experiment.ResultOf(job.Annotations)
	switch started := experiment.Started(job); {
	case err != nil:
		return r.Ended(NoResult, err.Error())
	case result != nil:
		r.State, r.Result, r.Outcome = Finished, result, outcomeOf(*result)
	case experiment.Finished(job):
		return r.Ended(NoResult, "the Job ended with no result"+ending(job)+"; the sweeper undoes any fault and writes one")
	case experiment.Suspended(job) && started:
		r.State = Aborting
	case experiment.Suspended(job):
		r.State, r.Note = Suspended, "the Job was suspended before it began, so nothing was changed"
	case started:
		r.State = Running
	default:
		r.State = Starting
	}
	return r
}

func outcomeOf(result experiment.Result) Outcome {
	switch {
	case result.Passed():
		return Passed
	case result.Verdict == experiment.Failed || result.Verdict == experiment.Degraded:
		return Failed
	}
	return Errored
}

func ending(job *batchv1.Job) string {
	for _, condition := range job.Status.Conditions {
		if condition.Type == batchv1.JobFailed {
			return " (" + condition.Reason + ": " + condition.Message + ")"
		}
	}
	return ""
}

// Ended is the run once it is known to have no result, and why.
func (r Run) Ended(state State, why string) Run {
	r.State, r.Outcome, r.Note = state, Errored, why
	return r
}

// Noting adds a sentence to the note.
func (r Run) Noting(note string) Run {
	r.Note = strings.TrimPrefix(r.Note+"; "+note, "; ")
	return r
}

// Live reports whether the run may still change the cluster.
func (r Run) Live() bool { return r.State == Starting || r.State == Running || r.State == Aborting }

// Has reports whether the result has any of these findings.
func (r Run) Has(codes ...experiment.Code) bool {
	return r.Result != nil && slices.ContainsFunc(codes, r.Result.Has)
}

// CleanupPending reports whether the sweeper still has work from this run.
func (r Run) CleanupPending() bool { return r.Result != nil && r.Result.Cleanup != experiment.Done }

// Status is the verdict or, without one, the state.
func (r Run) Status() string {
	if r.Result != nil {
		return string(r.Result.Verdict)
	}
	return string(r.State)
}

// Duration runs from the Job's creation to its result. It is zero without either.
func (r Run) Duration() time.Duration {
	if r.Result == nil || r.CreatedAt.IsZero() {
		return 0
	}
	return max(r.Result.FinishedAt.Sub(r.CreatedAt), 0)
}

// Aborted reports whether someone stopped the run.
func (r Run) Aborted() bool { return r.Has(experiment.Aborted) }
