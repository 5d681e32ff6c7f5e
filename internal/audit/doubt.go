package audit

import (
	"slices"
	"time"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/runs"
	"github.com/snapback-chaos/snapback/internal/verdict"
)

// isolation is how much of the cluster an experiment has to itself.
type isolation int

const (
	// ownObject overlaps with faults on any other object.
	ownObject isolation = iota
	// ownFamily overlaps with none on objects that the same reconcile keeps.
	ownFamily
	// ownOperator overlaps with none against the same operator.
	ownOperator
)

// trial is an item, and its last run.
type trial struct {
	Item
	isolation isolation
	run       runs.Run
}

func (i Item) sameOperator(o Item) bool {
	a, b := i.manager.Operator, o.manager.Operator
	return i.manager.prefix == o.manager.prefix || a != nil && b != nil && *a == *b
}

// sameFamily takes an object with no owner for a relative of all that its operator keeps.
func (i Item) sameFamily(o Item) bool {
	if len(i.ancestors) == 0 || len(o.ancestors) == 0 {
		return i.sameOperator(o)
	}
	return i.root() == o.root()
}

// root is the topmost owner, or zero.
func (i Item) root() (ref kube.Ref) {
	if len(i.ancestors) > 0 {
		ref = i.ancestors[len(i.ancestors)-1]
	}
	return ref
}

// restsOn reports whether another's target is this one's, or holds it, owns it or is the role that it binds.
func (i Item) restsOn(o Item) bool {
	return i.target.Overlaps(o.target) || slices.ContainsFunc(i.ancestors, o.target.Overlaps) || i.role == o.target
}

func (t trial) conflicts(o trial) bool {
	apart := max(t.isolation, o.isolation)
	return t.restsOn(o.Item) || o.restsOn(t.Item) || apart >= ownFamily && t.sameFamily(o.Item) || apart >= ownOperator && t.sameOperator(o.Item)
}

func (t trial) injected() bool { return t.run.Result != nil && !t.run.Result.InjectedAt.IsZero() }

func (t trial) crashed() bool {
	return t.run.Has(experiment.OperatorCrashLoop, experiment.OperatorRestarted)
}

// ailed reports whether the result rests on more than the target's own state, which is all that NotDetected does.
func (t trial) ailed() bool {
	return t.run.Outcome != runs.Passed && !t.run.Has(experiment.NotDetected) ||
		slices.ContainsFunc(t.run.Result.Timeline, func(m experiment.Moment) bool { return m.Kind == string(verdict.CheckFailed) })
}

func (t trial) concurrent(o trial) bool {
	return t.injected() && o.injected() && t.Name != o.Name &&
		t.run.Result.InjectedAt.Before(o.run.Result.FinishedAt) && o.run.Result.InjectedAt.Before(t.run.Result.FinishedAt)
}

// doubt says what isolation it would take to trust a trial's verdict, given the others of its round, and why.
func (t trial) doubt(round []trial) (isolation, string) {
	if t.run.Result == nil || t.run.CleanupPending() || t.run.Aborted() || t.run.Outcome == runs.NotTested {
		return ownObject, ""
	}
	beside := func(test func(trial) bool) bool {
		return slices.ContainsFunc(round, func(o trial) bool { return t.concurrent(o) && test(o) })
	}
	passed := t.run.Outcome == runs.Passed
	switch {
	case !passed && beside(func(o trial) bool { return t.sameOperator(o.Item) && (t.crashed() || o.crashed()) }):
		return ownOperator, "the operator crashed while several faults stood"
	case t.run.Has(experiment.NotSteady):
		return ownFamily, "another fault may have kept it from starting"
	case passed && beside(func(o trial) bool { return t.sameFamily(o.Item) && o.stirred(t.run.Result) }):
		return ownFamily, "another fault may have prompted the repair"
	case t.ailed() && beside(func(o trial) bool { return t.sameFamily(o.Item) }):
		return ownFamily, "another fault may have spoilt its health"
	}
	return ownObject, ""
}

const (
	// reconcileTime is how long after an event its reconcile may still read the object.
	reconcileTime = stagger / 2
	// undoTime is how long before its result the undo of a run that ended early may have come.
	undoTime = time.Second
)

// stirred reports whether this trial may have woken the operator while another's fault awaited its repair. An operator
// that does not watch an object still repairs it whenever a relative changes, and must not pass for that.
func (t trial) stirred(other *experiment.Result) bool {
	if other.RecoveryMillis == nil {
		return false
	}
	repair := *other.RecoveryMillis
	if at := slices.IndexFunc(other.Timeline, isRepair); at >= 0 {
		repair = other.Timeline[at].Millis
	}
	// Moments are rounded down to the millisecond.
	from, to := other.InjectedAt.Add(-reconcileTime), other.InjectedAt.Add(time.Duration(repair+1)*time.Millisecond)
	own := t.run.Result
	within := func(millis int64) bool {
		at := own.InjectedAt.Add(time.Duration(millis) * time.Millisecond)
		return at.After(from) && at.Before(to)
	}
	return within(0) || slices.ContainsFunc(own.Timeline, func(m experiment.Moment) bool { return within(m.Millis) }) ||
		own.FinishedAt.After(from) && t.undoFrom().Before(to)
}

// undoFrom is the earliest that the undo can have begun. Even after a repair it may write to the target.
func (t trial) undoFrom() time.Time {
	spec, _ := experiment.Parse(t.Annotations)
	result, watched := t.run.Result, spec.RecoveryTimeout
	if result.RecoveryMillis != nil {
		watched = time.Duration(*result.RecoveryMillis)*time.Millisecond + spec.Settle
	}
	if from := result.InjectedAt.Add(watched); from.Before(result.FinishedAt) {
		return from
	}
	return result.FinishedAt.Add(-undoTime)
}

func isRepair(m experiment.Moment) bool {
	return m.Kind == string(verdict.Restored) || m.Kind == string(verdict.Renewed)
}
