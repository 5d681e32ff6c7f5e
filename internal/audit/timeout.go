package audit

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/snapback-chaos/snapback/internal/experiment"
)

// nextRound takes as many suspects as can wait out one timeout together. Faults that may stop the operator stand apart
// from the rest, since they would hide a late repair. An object gets one write, of faults that wake the operator or of
// faults that do not.
func (r *rounds) nextRound(ctx context.Context) (round []*suspect) {
	mayBlock := func(s *suspect) bool { return s.cause == experiment.ReconcileBlocked || s.unproven && s.group == label }
	blocking, ready := partition(r.suspects, mayBlock)
	oneLabel := false
	if len(ready) == 0 {
		ready = groupBy(blocking, r.blockerKind)[0]
		// One label may hide an object, and so keep a slow operator from repairing the others. One alone shows how slow it is.
		oneLabel = !r.triedOneLabel && ready[0].unproven
		r.triedOneLabel = r.triedOneLabel || oneLabel
	}
	for _, own := range groupBy(ready, func(s *suspect) *Target { return s.target }) {
		alike := groupBy(own, func(s *suspect) bool { return s.cause == experiment.NotWatched })[0]
		write := r.writes(ctx, probesOf(alike))[0]
		if slices.ContainsFunc(probesOf(round), write[0].excludes) {
			continue
		}
		if oneLabel {
			write = write[:1]
		}
		chosen, _ := partition(alike, func(s *suspect) bool { return slices.Contains(write, s.Probe) })
		round = append(round, chosen...)
	}
	taken := sets.New(round...)
	r.suspects = slices.DeleteFunc(r.suspects, taken.Has)
	return round
}

// blockerKind is the same for the faults that may stop the operator and can still wait together. One that stops it for good
// would hide the late repair of one that stops it for a while. So only the same field of several objects shares a timeout.
func (r *rounds) blockerKind(s *suspect) string {
	switch {
	case s.cause != experiment.ReconcileBlocked:
		return ""
	case r.allObjects || s.path == nil:
		return s.Name
	}
	return s.Field()
}

func probesOf(suspects []*suspect) (probes []*Probe) {
	for _, s := range suspects {
		probes = append(probes, s.Probe)
	}
	return probes
}

// waitOut lets suspects stand for the whole timeout. One that is repaired may owe that to another, so it is tried alone.
func (r *rounds) waitOut(ctx context.Context, round []*suspect) {
	if r.err != nil {
		return
	}
	r.progress(fmt.Sprintf("waiting up to %s for %s that had no quick repair", r.timeout, experiment.Count(len(round), "fault")))
	unwatched, watched := partition(round, func(s *suspect) bool { return s.cause == experiment.NotWatched })
	seen := r.observe(ctx, trial{first: probesOf(watched), then: probesOf(unwatched), limit: r.timeout})
	with := func(f fate) []*suspect {
		matching, _ := partition(round, func(s *suspect) bool { o, found := seen[s.Probe]; return found && o.fate == f })
		return matching
	}
	if present := with(crashed); len(present) > 1 {
		r.waitOut(ctx, present[:len(present)/2])
		r.waitOut(ctx, present[len(present)/2:])
	} else {
		r.runAlone(ctx, probesOf(present)...)
	}
	wasSlow := r.slow > 0
	for _, own := range groupBy(slices.Concat(with(repaired), with(unclear)), func(s *suspect) *Target { return s.target }) {
		for _, group := range groupBy(own, func(s *suspect) group { return s.group }) {
			r.retest(ctx, group, group[0].retested || seen[group[0].Probe].delay() > r.patience())
		}
	}
	failed := with(standing)
	if !wasSlow && r.slow > 0 {
		// The quick trials were too short for this operator, and now there are repairs with which to find causes.
		var again, waiting []*suspect
		again, failed = partition(failed, func(s *suspect) bool { return s.unproven })
		waiting, r.suspects = partition(r.suspects, func(s *suspect) bool { return s.unproven })
		r.classify(ctx, probesOf(slices.Concat(again, waiting)))
	}
	r.fail(failed, seen)
}

// retest tries suspects of one object and group with nothing else disturbed: quickly, or else for the whole timeout.
func (r *rounds) retest(ctx context.Context, suspects []*suspect, inFull bool) {
	t := trial{first: probesOf(suspects), limit: r.patience(), hold: r.settle, judged: true}
	if inFull {
		t.limit = r.timeout
	}
	seen := r.observe(ctx, t)
	r.runAlone(ctx, slices.Concat(having(seen, t.first, unclear), having(seen, t.first, crashed))...)
	good := having(seen, t.first, repaired)
	r.decideEach(good, func(p *Probe) outcome { return seen[p].passing() })
	for _, probe := range good {
		if delay := seen[probe].delay(); delay > r.patience() {
			r.slow = 2 * delay
		}
		r.noteRepair(probe, seen[probe].outcome)
	}
	left, _ := partition(suspects, func(s *suspect) bool { return slices.Contains(having(seen, t.first, standing), s.Probe) })
	for _, s := range left {
		s.cause, s.retested, s.unproven = experiment.NotWatched, true, false
	}
	if inFull {
		r.fail(left, seen)
	} else {
		r.suspects = append(r.suspects, left...)
	}
}

func (r *rounds) fail(suspects []*suspect, seen map[*Probe]observation) {
	causes := map[*Probe]experiment.Code{}
	for _, s := range suspects {
		if causes[s.Probe] = s.cause; s.cause == experiment.NotDetected && s.group != deletion && r.repairs[s.target] > 0 {
			causes[s.Probe] = experiment.NotReconciled
		}
	}
	r.decideEach(probesOf(suspects), func(p *Probe) outcome {
		o := seen[p].outcome
		o.result.Differences = r.restarts[p]
		o.result.Verdict, o.result.Findings = experiment.Failed, []experiment.Finding{finding(causes[p], p, r.timeout)}
		return o
	})
}
