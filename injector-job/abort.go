package injector

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/feed"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// abortError is why an experiment was stopped on purpose.
type abortError string

func (e abortError) Error() string { return string(e) }

// abortable returns a context that ends with an abortError when the pod is told to stop, or the Job is suspended or
// deleted. The Job is watched because deleting it with --cascade=orphan sends no signal.
func (in *injector) abortable(ctx context.Context) (context.Context, context.CancelCauseFunc, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-in.Abort:
			cancel(abortError("the injector was told to stop: its Job was suspended or deleted, or its pod was"))
		case <-ctx.Done():
		}
	}()
	seen := false
	job := feed.Feed{Ref: kube.Job.Named(in.Namespace, in.Job.Name), OnUpdate: func(update feed.Update) {
		if update.Initial {
			seen = true
		}
		if update.New == nil || update.New.GetUID() != in.Job.UID || update.New.GetDeletionTimestamp() != nil {
			cancel(errDeleted)
		} else if job, err := kube.As[batchv1.Job](update.New); err == nil && experiment.Suspended(job) {
			cancel(abortError("the Job was suspended"))
		}
	}}
	err := job.Start(ctx, in.client)
	if err == nil && !seen {
		cancel(errDeleted)
	}
	return ctx, cancel, err
}

const errDeleted = abortError("the Job was deleted")
