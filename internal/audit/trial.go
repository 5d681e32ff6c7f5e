package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/snapback-chaos/snapback/internal/engine"
	"github.com/snapback-chaos/snapback/internal/engine/preflight"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/access"
)

// trialRun is one attempt at a trial.
type trialRun struct {
	*tester
	trial
	writes []*write
}

// write is the probes of a trial on one object: a hold on its fields, or a run of the engine that deletes it.
type write struct {
	probes []*Probe
	at     time.Time
	hold   *engine.Hold
	// abort ends a deletion, and result waits for its result.
	abort  context.CancelFunc
	result func() experiment.Result
	// refused means that nothing was written. Run alone, each probe shows whether it is the one refused.
	refused bool
}

// deletionMargin keeps the engine from undoing a deletion while other faults of its trial still stand.
const deletionMargin = 30 * time.Second

var errIncomplete = errors.New("a watch was down while the faults stood, which hides the answer")

func (r *trialRun) run(ctx context.Context) (map[*Probe]observation, error) {
	err := r.inject(ctx, r.first)
	if err == nil && len(r.first) > 0 && len(r.then) > 0 {
		// Before a long wait, the operator must be done with the first faults. Otherwise it need only have seen them.
		pause := r.quiet
		if r.awaited == nil {
			pause = max(4*r.quiet, time.Second)
		}
		err = r.monitor.awaitQuiet(ctx, time.Now(), pause)
	}
	if err == nil {
		err = r.inject(ctx, r.then)
	}
	var histories map[*Probe]history
	if err == nil {
		histories, err = r.watch(ctx)
	}
	seen, undoErr := r.undo(ctx, histories, err == nil)
	if err = cmp.Or(err, undoErr, r.pending); err == nil {
		err = r.calm(ctx, time.Now(), r.quiet)
	}
	after := r.monitor.seen()
	if err == nil && after.absent && !after.crashed {
		err = errors.New("the operator had no Ready pod while the faults stood")
	}
	for probe, o := range seen {
		if o.fate == decided && runsPods(probe.target.object) {
			// A deleted workload has recovered only once its new pods are ready.
			r.podWait += o.delay()
		} else if o.fate != decided {
			if o.result.Differences = r.differences(ctx, after.replaced); after.crashed {
				o.fate = crashed
			}
		}
		seen[probe] = o
	}
	return seen, err
}

func (r *trialRun) differences(ctx context.Context, pods []kube.Ref) (all []experiment.Difference) {
	for _, pod := range pods[:min(len(pods), experiment.MostListed)] {
		all = append(all, experiment.Difference{Object: access.NewNamer(ctx, r.Requester)(pod), Change: experiment.Replaced})
	}
	return all
}

func (r *trialRun) inject(ctx context.Context, probes []*Probe) error {
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for _, own := range byTarget(probes) {
		w := &write{probes: own}
		r.writes = append(r.writes, w)
		group.Go(func() error {
			specs, err := r.admit(ctx, own)
			if err == nil && own[0].group == deletion {
				err = r.delete(ctx, w, specs[0])
			} else if err == nil {
				w.hold, err = r.silent(nil).Hold(ctx, r.cleanupCtx, specs, max(r.audit.TTL, 2*r.limit+r.hold), r.markDelay())
				w.at = w.hold.At
			}
			if w.refused = deliberate(err); w.refused {
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

// markDelay is zero in a trial that wakes the operator on purpose.
func (r *trialRun) markDelay() time.Duration {
	if r.awaited != nil {
		return 0
	}
	return longQuiet(r.quiet)
}

// admit asks once for each type of fault and danger on the object, which is all that the rules go by. The plan has
// validated each probe's own fields.
func (r *trialRun) admit(ctx context.Context, probes []*Probe) (specs []experiment.Spec, err error) {
	for _, alike := range groupBy(probes, (*Probe).admissionKey) {
		if _, err := r.Admit(ctx, alike[0].Spec); err != nil {
			return nil, err
		}
	}
	for _, probe := range probes {
		specs = append(specs, probe.Spec)
	}
	return specs, nil
}

// delete starts a run of the engine, and returns once it has deleted the object.
func (r *trialRun) delete(ctx context.Context, w *write, spec experiment.Spec) error {
	if !r.judged {
		spec.RecoveryTimeout = r.limit + deletionMargin
		spec.TTL = max(spec.TTL, spec.RecoveryTimeout)
	}
	ctx, w.abort = context.WithCancel(ctx)
	injected, done := make(chan struct{}), make(chan struct{})
	var result experiment.Result
	go func() {
		defer close(done)
		result = r.silent(sync.OnceFunc(func() { close(injected) })).Run(ctx, r.cleanupCtx, spec)
	}()
	w.result = func() experiment.Result {
		<-done
		return result
	}
	select {
	case <-injected:
		w.at = time.Now()
		return nil
	case <-done:
		if result.Refused {
			return preflight.ErrRefused
		}
		return fmt.Errorf("delete %s: %s", spec.Fault.Target, result.Findings[0].Message)
	}
}

func (r *trialRun) histories(seen window) map[*Probe]history {
	all := map[*Probe]history{}
	for _, w := range r.writes {
		switch versions := seen.updates[w.probes[0].target.Ref]; {
		case w.refused:
			for _, probe := range w.probes {
				all[probe] = history{landed: true, fate: unclear}
			}
		case w.hold != nil:
			maps.Copy(all, editHistories(w.hold.Change, w.probes, versions))
		default:
			all[w.probes[0]] = deletionHistory(versions)
		}
	}
	return all
}

// watch returns once the awaited faults are gone and have stayed so, or the limit has passed.
func (r *trialRun) watch(ctx context.Context) (histories map[*Probe]history, err error) {
	began, awaited := time.Now(), r.awaited
	if awaited == nil {
		awaited = slices.Concat(r.first, r.then)
	}
	var seen window
	err = r.monitor.await(ctx, func() (until time.Time) {
		seen = r.monitor.seen()
		histories = r.histories(seen)
		for _, probe := range slices.Concat(r.first, r.then) {
			switch h := histories[probe]; {
			case !h.landed:
				until = later(until, began.Add(max(r.limit, longestBusy)))
			case h.fate == repaired && probe.group != deletion:
				until = later(until, h.at.Add(r.hold))
			case h.fate == standing && slices.Contains(awaited, probe):
				until = later(until, began.Add(r.limit))
			}
			if h := histories[probe]; r.awaited != nil && h.fate != standing {
				// The rest of the reconcile that repaired it may repair the others.
				until = later(until, h.at.Add(3*r.quiet))
			}
		}
		return until
	})
	if err == nil && seen.incomplete {
		err = errIncomplete
	}
	return histories, err
}

// undo takes back every write, and turns the histories into observations if the trial was watched to its end.
func (r *trialRun) undo(ctx context.Context, histories map[*Probe]history, watched bool) (map[*Probe]observation, error) {
	seen, problems := map[*Probe]observation{}, make([]error, len(r.writes))
	for i, w := range r.writes {
		if watched && w.hold != nil && !w.refused {
			if intact, err := w.hold.Intact(); !intact || !histories[w.probes[0]].landed {
				problems[i] = cmp.Or(err, errors.New("the fault was not seen, or its rollback record was swept, so a repair could have been Snapback's own"))
			}
		}
	}
	results := make([]experiment.Result, len(r.writes))
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for i, w := range r.writes {
		group.Go(func() error {
			results[i] = w.end(watched && r.judged && histories[w.probes[0]].fate == repaired)
			return nil
		})
	}
	_ = group.Wait()
	for i, w := range r.writes {
		r.keep(results[i])
		for _, probe := range w.probes {
			if name := results[i].Displaced; name != "" {
				r.displaced.Store(probe.Name, name)
			}
			seen[probe] = w.observation(histories[probe], results[i], r.judged)
		}
	}
	return seen, cmp.Or(context.Cause(ctx), errors.Join(problems...))
}

// end undoes the write. A deletion that is to be judged first runs to its verdict.
func (w *write) end(judge bool) experiment.Result {
	result := experiment.NewResult().WithCleanup(nil, time.Now())
	if w.abort != nil {
		defer w.abort()
		if !judge {
			w.abort()
		}
		return w.result()
	} else if w.hold != nil {
		result = result.WithCleanup(w.hold.Release(), time.Now())
		result.Displaced = w.hold.Displaced()
	}
	return result
}

func (w *write) observation(h history, result experiment.Result, judged bool) observation {
	isDeletion := w.abort != nil && !w.refused
	switch {
	case isDeletion && !h.landed, isDeletion && judged && h.fate == repaired && couldNotRun(result):
		return observation{fate: unclear}
	case isDeletion && judged && h.fate == repaired && !result.Has(experiment.NotDetected):
		return observation{decided, outcome{result: result}}
	case isDeletion && judged:
		// If it is back, the engine's own undo did that.
		h.fate = standing
	}
	o := observation{fate: h.fate, result: experiment.NewResult().WithCleanup(nil, time.Now())}
	o.result.InjectedAt = w.at.UTC()
	if h.fate == repaired {
		o.result.RecoveryMillis, o.result.RecoveredBy, o.result.ReconcileCycles = new(max(h.at.Sub(w.at), 0).Milliseconds()), h.by, 1
	}
	return o
}
