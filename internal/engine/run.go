package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/snapback-chaos/snapback/internal/engine/observe"
	"github.com/snapback-chaos/snapback/internal/engine/rollback"
	"github.com/snapback-chaos/snapback/internal/engine/verdict"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/access"
	"github.com/snapback-chaos/snapback/internal/kube/api"
)

// run is one experiment in progress.
type run struct {
	Engine
	// cleanupCtx carries the writes, which go on after an abort.
	cleanupCtx context.Context
	spec       experiment.Spec
	// under is the fault that stands while this one is injected, or nil.
	under    *experiment.Fault
	name     access.Namer
	observer *observe.Observer
	// record, plan and recording are nil until the run gets that far.
	record    Record
	plan      *plan
	recording *observe.Recording
	// staged means that all is ready for the fault to be sent.
	staged bool
	// undone means that the record is closed.
	undone bool
	// comparison is nil for a Hold and for a redirect.
	comparison *comparison
}

// prepare locks the target, and waits until the checks hold.
func (r *run) prepare(ctx context.Context) (err error) {
	known := []kube.Ref{r.spec.Fault.Target}
	if r.spec.Operator != nil {
		known = append(known, *r.spec.Operator)
	}
	r.name = access.NewNamer(r.cleanupCtx, r.Requester, known...)
	if !r.spec.DryRun {
		if err := r.lock(ctx); err != nil {
			return err
		}
	}
	if r.observer, err = observe.Open(ctx, r.spec, observe.Options{Client: r.Client, Name: r.name, Requester: r.Requester, Under: r.under}); err != nil {
		return err
	}
	if r.Signals != nil {
		r.Signals(ctx, r.observer.Note)
	}
	if err = r.observer.AwaitSteady(ctx); err == nil {
		r.captureIfLast(ctx)
	}
	return err
}

func (r *run) lock(ctx context.Context) error {
	deadline, announce := time.Now().Add(r.LockTimeout), sync.Once{}
	// The jitter keeps two runs that refused each other from meeting again.
	return wait.Backoff{Duration: 250 * time.Millisecond, Jitter: 1}.DelayFunc().Until(ctx, true, true, func(context.Context) (_ bool, err error) {
		if r.record, err = r.Records.Lock(r.cleanupCtx, r.spec.Fault); !errors.Is(err, rollback.ErrOverlap) || time.Now().After(deadline) {
			return true, err
		}
		announce.Do(func() {
			r.Progress.Report(ctx, experiment.Step{Reason: experiment.ReasonWaiting, Message: err.Error()})
		})
		return false, r.record.Close(r.cleanupCtx)
	})
}

// injections bounds the attempts on a target that others keep writing.
const injections = 8

func (r *run) inject(ctx context.Context) error {
	return r.retryIfStale(func() error {
		if !r.staged {
			if err := r.stage(ctx); err != nil || r.spec.DryRun {
				return err
			}
		}
		return r.send(ctx)
	})
}

func (r *run) retryIfStale(attempt func() error) error {
	return api.Retry(wait.Backoff{Steps: injections}, func(err error) bool { return errors.Is(err, rollback.ErrStale) }, func() error {
		err := attempt()
		if errors.Is(err, rollback.ErrStale) && r.record != nil {
			// A conflict can be with this run's own write, sent twice. Undone first, it is never planned as the original.
			return cmp.Or(r.record.Undo(r.cleanupCtx), err)
		}
		return err
	})
}

// stage plans the fault, records it, and starts to watch for it.
func (r *run) stage(ctx context.Context) error {
	p, err := r.makePlan(ctx)
	if err != nil {
		return err
	}
	if r.plan == nil {
		// Only the first plan is reported, since the time from reading a busy target to writing it must be short.
		r.Progress.Report(ctx, experiment.Step{Reason: experiment.ReasonPlanned, Message: p.String()})
	}
	if r.plan = p; r.spec.DryRun {
		return nil
	}
	if err := r.record.Save(r.cleanupCtx, p.Changes, p.contents.Objects, r.spec.TTL); err != nil {
		return err
	}
	r.recording, err = r.observer.Record(ctx, p.Plan, p.expected)
	r.staged = err == nil
	return err
}

func (r *run) send(ctx context.Context) (err error) {
	p := r.plan
	r.staged = false
	if err = ctx.Err(); err == nil {
		err = r.record.Apply(r.cleanupCtx)
	}
	if err != nil {
		r.recording.Discard()
		if _, unanswered := errors.AsType[*url.Error](err); unanswered || apierrors.IsTimeout(err) || apierrors.IsInternalError(err) {
			return fmt.Errorf("%w: %w", errUnanswered, err)
		}
		return err
	}
	r.recording.Sent(ctx)
	r.Progress.Report(ctx, experiment.Step{Reason: experiment.ReasonInjected, Message: p.action()})
	if err := r.record.CatchUp(r.cleanupCtx, p.contents); err != nil {
		r.Progress.Report(r.cleanupCtx, experiment.Step{
			Reason: experiment.ReasonSnapshotStale, Warning: true,
			Message: "a write made between the snapshot and the deletion may not come back: " + err.Error(),
		})
	}
	return nil
}

// judge watches the injected fault, and undoes it.
func (r *run) judge(ctx context.Context) (result experiment.Result, undoErr error) {
	if r.recording.Await(ctx); ctx.Err() == nil {
		// This comes first, since a watch that lasted for the whole ttl leaves the record only a few seconds.
		r.confirmIntact()
	}
	r.finishWatch(ctx)
	result = verdict.Judge(r.recording.Timeline())
	if r.trustRegenerated(result); result.Has(experiment.NamespaceStuck) {
		undoErr = r.undo(func(ctx context.Context, step func(context.Context) error) error { return step(ctx) })
	} else {
		undoErr = r.undo(api.RetryUntilTimeout)
	}
	if undoErr == nil && verdict.AwaitsUndo(r.recording.Timeline()) {
		r.recording.Undone()
		r.recording.Await(ctx)
		r.finishWatch(ctx)
		r.compare() // The operator has gone on working since the undo.
		result = verdict.Judge(r.recording.Timeline())
	}
	result.InjectedAt = r.recording.Began.UTC()
	return result, undoErr
}

// confirmIntact stops the run if a sweeper may have undone the fault, which can look just like a repair. The read also
// shows that the watches' connection is alive.
func (r *run) confirmIntact() {
	if intact, err := r.record.Intact(r.cleanupCtx); err != nil {
		r.recording.Stop(verdict.Interrupted, "the API server could not confirm what the watches showed: "+err.Error())
	} else if !intact {
		r.recording.Stop(verdict.Interrupted, "the rollback record was swept or removed during the run, so a repair could have been Snapback's own")
	}
}

// finishWatch completes the timeline of a watch that has ended, with an answer or with an abort.
func (r *run) finishWatch(ctx context.Context) {
	if r.recording.LookUp(ctx); ctx.Err() != nil {
		r.recording.Stop(verdict.Aborted, context.Cause(ctx).Error())
	}
}

func (r *run) undo(try func(context.Context, func(context.Context) error) error) error {
	if r.record == nil {
		return nil
	}
	err := try(r.cleanupCtx, r.record.Close)
	if r.undone = err == nil; !r.undone {
		r.Progress.Report(r.cleanupCtx, experiment.UndoStep(err))
	} else if r.recording != nil {
		r.Progress.Report(r.cleanupCtx, r.compare())
	}
	return err
}
