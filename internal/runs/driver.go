package runs

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/policy"
)

// Step is a line of progress.
type Step struct {
	// Name is the experiment's.
	Name, Reason, Message string
	// Routine marks a step that every run takes.
	Routine bool
}

// Driver takes experiments from submission to result.
type Driver struct {
	Client *kube.Client
	// StartTimeout bounds each of two waits: for another experiment to let go of the target, and for the pod to start.
	StartTimeout time.Duration
	// Progress is called from several goroutines.
	Progress func(Step)
}

const (
	// requestTimeout bounds a write that must go ahead even though the run has been cancelled.
	requestTimeout = 30 * time.Second
	// undoAllowance is how long a run may outlast its ttl or its abort: restoring a large namespace takes minutes.
	undoAllowance = 10 * time.Minute
	overlapRetry  = 500 * time.Millisecond
)

// Run submits a Job and waits for its result. Cancelling ctx aborts the experiment, and Run then waits for the undo.
func (d Driver) Run(ctx context.Context, job *batchv1.Job) Run {
	created, err := d.submit(ctx, job)
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return Of(job).Ended(Refused, refusal.Message)
	} else if err != nil {
		return Of(job).Ended(NoResult, err.Error())
	}
	d.Progress(Step{Name: Of(created).Name, Reason: "Submitted", Message: "job/" + created.Name, Routine: true})

	w := d.watch(created)
	defer w.stop()
	if w.await(ctx, d.StartTimeout, begun) {
		spec, _ := experiment.Parse(created.Annotations)
		w.await(ctx, spec.TTL+undoAllowance, over)
	}
	if over(w.run()) {
		return w.ended()
	}
	why := fmt.Sprintf("it did not start within %s%s", d.StartTimeout, w.trouble())
	if ctx.Err() != nil {
		why = "it was cancelled before it began"
	}
	r := d.abort(context.WithoutCancel(ctx), w)
	if r.State == Suspended {
		// It would never finish, and so never expire.
		return d.Discard(ctx, r).Ended(NoResult, why+"; nothing was changed")
	}
	return r
}

func begun(r Run) bool { return r.State != Starting }
func over(r Run) bool  { return !r.Live() }

// submit waits its turn if all that stands in the way is another experiment on the same target.
func (d Driver) submit(ctx context.Context, job *batchv1.Job) (*batchv1.Job, error) {
	deadline, told := time.Now().Add(d.StartTimeout), ""
	for ctx.Err() == nil {
		// A request that is cut short could leave a Job that nobody follows.
		request, cancel := uninterrupted(ctx)
		created, err := create(request, d.Client, job)
		cancel()
		refusal, refused := errors.AsType[*Refusal](err)
		if !refused || !refusal.Only(policy.Overlap) || time.Now().After(deadline) {
			return created, err
		}
		if refusal.Message != told {
			told = refusal.Message
			d.Progress(Step{Name: Of(job).Name, Reason: "Waiting", Message: told})
		}
		select {
		case <-ctx.Done():
		case <-time.After(overlapRetry):
		}
	}
	return nil, errors.New("it was cancelled before it was submitted")
}

func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
}

// Abort stops a live run, and waits for the undo until ctx ends.
func (d Driver) Abort(ctx context.Context, r Run) Run {
	job, err := d.Client.Typed.BatchV1().Jobs(r.Namespace).Get(ctx, r.Job, metav1.GetOptions{})
	if err != nil {
		return r.Ended(NoResult, err.Error())
	}
	w := d.watch(job)
	defer w.stop()
	return d.abort(ctx, w)
}

func (d Driver) abort(ctx context.Context, w *watcher) Run {
	if over(w.run()) {
		return w.run()
	}
	request, cancel := uninterrupted(ctx)
	defer cancel()
	suspended, err := suspend(request, d.Client, w.job.Namespace, w.job.Name)
	if err != nil {
		return w.run().Ended(NoResult, fmt.Sprintf("it could not be aborted: %v; its ttl still ends the fault", err))
	}
	if r := Of(suspended); over(r) {
		return r
	}
	d.Progress(Step{Name: w.run().Name, Reason: "Aborting", Message: "waiting for the undo"})
	if !w.await(ctx, undoAllowance, over) {
		return w.run().Ended(NoResult, "the undo was not seen to finish; `kubectl snapback status` shows what is left")
	}
	return w.run()
}

// Discard deletes a run's Job if it can.
func (d Driver) Discard(ctx context.Context, r Run) Run {
	request, cancel := uninterrupted(ctx)
	defer cancel()
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if d.Client.Typed.BatchV1().Jobs(r.Namespace).Delete(request, r.Job, options) == nil {
		r.Job = ""
	}
	return r
}
