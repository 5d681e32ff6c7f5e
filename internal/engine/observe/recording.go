package observe

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/engine/fault"
	"github.com/snapback-chaos/snapback/internal/engine/verdict"
)

// Recording is the timeline of one attempt to inject.
type Recording struct {
	// Began is the moment from which the timeline counts.
	Began time.Time

	o        *Observer
	cancel   context.CancelFunc
	timeline verdict.Timeline
	tally    *verdict.Tally
	observed bool
	// open is false from the time that an answer is known. Entries then wait in late, for the watch after the undo.
	open  bool
	late  []verdict.Entry
	proof *fault.Proof
	// kill is nil unless the fault kills pods.
	kill *killProgress
	// deleted has what must come back after a deletion, by its index in the timeline.
	deleted []*deletedObject
}

// Record starts to follow what the plan will break. Send the fault straight after it, or call Discard.
func (o *Observer) Record(ctx context.Context, plan fault.Plan, expected *ExpectedObjects) (*Recording, error) {
	r := &Recording{o: o, open: true, proof: plan.Proof}
	o.locked(func() { o.identity.managers.Insert(expected.managers...) })
	r.timeline.Setup = o.setup(plan, expected)
	ctx, r.cancel = context.WithCancel(ctx)
	var err error
	switch first := plan.Changes[0]; first.Action {
	case change.Set, change.Create:
		err = r.followDrift(ctx, plan.Changes)
	case change.Kill:
		err = r.followKilled(ctx, plan.Changes)
	case change.Delete:
		err = r.followDeleted(ctx, first, expected)
	}
	if err == nil {
		o.locked(func() {
			if o.under == nil {
				err = o.unsteady()
			}
			if err == nil {
				r.begin()
			}
		})
	}
	if err != nil {
		r.cancel()
		return nil, err
	}
	return r, nil
}

// begin starts the timeline with what is not healthy already, as can be under another fault. The caller holds the lock.
func (r *Recording) begin() {
	o := r.o
	r.tally, r.Began, o.recording = verdict.NewTally(r.timeline.Setup), time.Now(), r
	for i, holds := range o.holds {
		if !holds {
			r.append(verdict.Entry{Kind: verdict.CheckFailed, Subject: i})
		}
	}
	if !o.operatorUp {
		r.append(verdict.Entry{Kind: verdict.OperatorDown})
	}
	for range o.watchesDown {
		r.append(verdict.Entry{Kind: verdict.Gap})
	}
}

// Discard ends the recording.
func (r *Recording) Discard() {
	r.o.locked(func() { r.o.recording = nil })
	r.cancel()
}

// add keeps the entries in order, and leaves out what comes once the answer is known: a process that was paused must
// not credit what it sees on waking. The caller holds the lock.
func (r *Recording) add(at time.Time, entry verdict.Entry) {
	entry.At = max(at.Sub(r.Began), r.timeline.End)
	if r.open = r.open && entry.At <= r.tally.Deadline(); r.open {
		r.append(entry)
	} else {
		r.late = append(r.late, entry)
	}
}

func (r *Recording) append(entry verdict.Entry) {
	r.timeline.Entries, r.timeline.End = append(r.timeline.Entries, entry), entry.At
	r.tally.Add(entry)
}

func (r *Recording) faultObserved(at time.Time) {
	if !r.observed && r.o.recording == r {
		r.observed = true
		r.add(at, verdict.Entry{Kind: verdict.FaultObserved})
	}
}

// Sent says that the API server has accepted the fault.
func (r *Recording) Sent(ctx context.Context) {
	if fault.Of(r.o.spec.Fault).Action != change.Delete {
		r.o.locked(func() { r.faultObserved(time.Now()) })
	}
	if r.proof != nil {
		go r.confirmEffect(ctx)
	}
}

func (r *Recording) confirmEffect(ctx context.Context) {
	// Neither an authorizer nor a network can be watched.
	_ = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		effective, err := r.proof.IsEffective(ctx)
		if effective = effective && err == nil; effective {
			r.o.locked(func() { r.o.note(time.Now(), verdict.Entry{Kind: verdict.EffectConfirmed}) })
		}
		return effective, nil
	})
}

// Await returns when the answer is known, or ctx ends.
func (r *Recording) Await(ctx context.Context) {
	r.o.await(ctx, func() time.Duration {
		left := r.tally.Deadline() - time.Since(r.Began)
		if left <= 0 {
			r.open, r.timeline.End = false, max(r.tally.Deadline(), r.timeline.End)
		}
		return left
	})
}

// LookUp adds what no watch shows: copies in other namespaces, and which writers are controllers. It follows Await, and
// can take many requests.
func (r *Recording) LookUp(ctx context.Context) {
	r.lookElsewhere(ctx)
	r.creditControllers(ctx)
}

// Undone says that Snapback has undone the fault, and lets Await watch what follows.
func (r *Recording) Undone() {
	r.cancel()
	r.o.locked(func() {
		r.append(verdict.Entry{At: r.timeline.End, Kind: verdict.Undoing})
		for _, entry := range r.late {
			if entry.Kind != verdict.Changed && entry.Kind != verdict.Wrote {
				r.append(entry)
			}
		}
		r.append(verdict.Entry{At: time.Since(r.Began), Kind: verdict.Undone})
		r.open, r.late, r.deleted = true, nil, nil
	})
}

// Stop ends the experiment with no answer. The kind is verdict.Aborted or verdict.Interrupted.
func (r *Recording) Stop(kind verdict.Kind, why string) {
	r.o.locked(func() {
		r.open = false
		r.append(verdict.Entry{At: max(time.Since(r.Began), r.timeline.End), Kind: kind, Text: why})
	})
}

// Timeline is what has been recorded.
func (r *Recording) Timeline() verdict.Timeline {
	r.o.mu.Lock()
	defer r.o.mu.Unlock()
	timeline := r.timeline
	timeline.Entries = slices.Clone(timeline.Entries)
	return timeline
}
