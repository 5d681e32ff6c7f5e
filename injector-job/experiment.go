package injector

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/snapback-chaos/snapback/internal/access"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/fault"
	"github.com/snapback-chaos/snapback/internal/journal"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/observe"
	"github.com/snapback-chaos/snapback/internal/review"
	"github.com/snapback-chaos/snapback/internal/rollback"
	"github.com/snapback-chaos/snapback/internal/verdict"
)

// run is the first pod's pass through an experiment.
type run struct {
	*injector
	// life ends only if the process is to die, and so carries the writes. Reads and waits end at an abort too.
	life      context.Context
	spec      experiment.Spec
	requester access.User
	name      access.Namer
	observer  *observe.Observer

	// claim, plan and recording are nil until the run gets that far.
	claim     *rollback.Claim
	plan      *plan
	recording *observe.Recording
}

func (in *injector) experiment(life context.Context, job *batchv1.Job) experiment.Result {
	r := &run{injector: in, life: life}
	ctx, cancel, err := in.abortable(life)
	defer cancel(nil)
	if err == nil {
		err = r.prepare(ctx, job)
	}
	if err == nil {
		err = r.inject(ctx)
	}
	var result experiment.Result
	var undone error
	switch {
	case err != nil:
		result, undone = experiment.NewResult(refusal(ctx, err)), r.undo(persist)
	case r.spec.DryRun:
		result = experiment.NewResult()
		result.Verdict, result.Owed = experiment.DryRun, experiment.Summarize(r.plan.owed, experiment.MostListed)
	default:
		result, undone = r.judge(ctx)
	}
	if r.plan != nil {
		result.Plan, result.Resources, result.Expected = r.plan.steps(), r.plan.contents.Counts, r.spec.Fault.Typical
	}
	return journal.WithCleanup(result, undone, in.Now())
}

var errUnanswered = errors.New("the fault was sent and may have stood for a moment, but no clear answer came")

// refusal is the finding for a run that never got to watch a fault.
func refusal(ctx context.Context, err error) experiment.Finding {
	code := experiment.PreflightFailed
	switch abort, aborted := errors.AsType[abortError](context.Cause(ctx)); {
	case aborted:
		code, err = experiment.Aborted, abort
	case errors.Is(err, errUnanswered):
		code = experiment.Interrupted
	case errors.Is(err, observe.ErrNotSteady):
		code = experiment.NotSteady
	case errors.Is(err, fault.ErrNoEffect):
		code = experiment.NoEffect
	}
	return experiment.Finding{Code: code, Message: fmt.Sprintf("%.4000s", err.Error())}
}

// prepare checks the rules once more, takes the target's lock, and waits for the steady state.
func (r *run) prepare(ctx context.Context, job *batchv1.Job) (err error) {
	if r.spec, err = review.Recheck(ctx, r.client, r.config, job); err != nil {
		return err
	}
	r.requester.Client = r.client
	if r.requester.Info, err = experiment.Requester(job.Annotations); err != nil {
		return err
	}
	known := []kube.Ref{r.spec.Fault.Target}
	if r.spec.Operator != nil {
		known = append(known, *r.spec.Operator)
	}
	r.name = r.requester.Namer(r.life, known...)
	if !r.spec.DryRun {
		record := rollback.Record{Type: r.spec.Fault.Type, Job: r.Job, Pod: r.Pod, Holds: known[:1]}
		if r.claim, err = r.store.Claim(r.life, r.Namespace, record); err != nil {
			return err
		}
	}
	if r.observer, err = observe.Open(ctx, r.client, r.spec, r.name); err != nil {
		return err
	}
	return r.observer.AwaitSteady(ctx)
}

// injections bounds the attempts on a target that others keep writing.
const injections = 8

func (r *run) inject(ctx context.Context) (err error) {
	for range injections {
		if err = r.attempt(ctx); !errors.Is(err, rollback.ErrStale) {
			break
		}
		// A conflict can be with this run's own write, sent twice. Undone first, it is never planned as the original.
		if r.claim != nil {
			if err := r.claim.Undo(r.life); err != nil {
				return err
			}
		}
	}
	return err
}

func (r *run) attempt(ctx context.Context) error {
	p, err := r.makePlan(ctx)
	if err != nil {
		return err
	}
	if r.plan == nil {
		// Once said, the plan is not said again: the time from reading a busy target to writing it must be short.
		r.journal.Say(ctx, corev1.EventTypeNormal, experiment.ReasonPlanned, p.String())
	}
	if r.plan = p; r.spec.DryRun {
		return nil
	}
	if err := r.claim.Save(r.life, p.Changes, p.contents.Objects, r.spec.TTL); err != nil {
		return err
	}
	if r.recording, err = r.observer.Record(ctx, p.Plan, p.ledger); err != nil {
		return err
	}
	if err = ctx.Err(); err == nil {
		err = r.claim.Apply(r.life)
	}
	if err != nil {
		r.recording.Discard()
		if _, unanswered := errors.AsType[*url.Error](err); unanswered || apierrors.IsTimeout(err) || apierrors.IsInternalError(err) {
			return fmt.Errorf("%w: %w", errUnanswered, err)
		}
		return err
	}
	r.recording.Sent(ctx)
	r.journal.Say(ctx, corev1.EventTypeNormal, experiment.ReasonInjected, p.action())
	if err := r.claim.CatchUp(r.life, p.contents); err != nil {
		r.journal.Say(r.life, corev1.EventTypeWarning, experiment.ReasonSnapshotStale,
			"a write made between the snapshot and the deletion may not come back: "+err.Error())
	}
	return nil
}

// judge watches the fault that stands, and undoes it.
func (r *run) judge(ctx context.Context) (result experiment.Result, undone error) {
	if r.await(ctx) {
		// Another's undo can look just like a repair. The read also shows that the watches' connection is alive.
		if intact, err := r.claim.Intact(r.life); err != nil {
			r.recording.Stop(verdict.Interrupted, "the API server could not confirm what the watches showed: "+err.Error())
		} else if !intact {
			r.recording.Stop(verdict.Interrupted, "the rollback record was swept or removed during the run, so a repair could have been Snapback's own")
		}
	}
	result = verdict.Judge(r.recording.Timeline())
	if result.Has(experiment.NamespaceStuck) {
		undone = r.undo(func(ctx context.Context, step func(context.Context) error) error { return step(ctx) })
	} else {
		undone = r.undo(persist)
	}
	if undone == nil && verdict.AwaitsUndo(r.recording.Timeline()) {
		r.recording.Undone()
		r.await(ctx)
		result = verdict.Judge(r.recording.Timeline())
	}
	result.InjectedAt = r.recording.Began.UTC()
	return result, undone
}

// await reports whether the watch ran its course.
func (r *run) await(ctx context.Context) bool {
	r.recording.Await(ctx)
	if ctx.Err() != nil {
		r.recording.Stop(verdict.Aborted, context.Cause(ctx).Error())
	}
	return ctx.Err() == nil
}

func (r *run) undo(try func(context.Context, func(context.Context) error) error) error {
	if r.claim == nil {
		return nil
	}
	err := try(r.life, r.claim.Close)
	if r.recording != nil || err != nil {
		r.reportUndo(r.life, err)
	}
	return err
}
