package audit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// trial is some probes that stand at the same time. Those on one object are one write.
type trial struct {
	// then is written once the operator has reacted to first, so that first cannot wake it to repair then.
	first, then []*Probe
	// awaited are there to wake the operator, and end the trial once they are all repaired. If nil, it waits for every probe.
	awaited []*Probe
	// limit is how long the trial waits for a repair, and hold how long the repairs must last.
	limit, hold time.Duration
	// quiet is how long nothing must have been written for the operator to count as idle.
	quiet time.Duration
	// judged means that nothing else is disturbed, so a deleted object that comes back gets the engine's verdict.
	judged bool
}

// fate is what became of a probe in a trial.
type fate int

const (
	standing fate = iota
	repaired
	// unclear is anything but a plain repair by the operator, such as a new value, a relapse or a stranger's write.
	unclear
	// crashed means that the operator crashed during the trial.
	crashed
	// decided means that the observation has the probe's outcome.
	decided
)

// observation is what a trial showed of one probe.
type observation struct {
	fate fate
	// outcome is complete if the fate is decided. Otherwise its result has only times and differences.
	outcome
}

// outcome is a probe's result, or why it is not tested.
type outcome struct {
	result experiment.Result
	// skipped is a reason for not testing, and note explains it.
	skipped, note string
}

func (o outcome) delay() time.Duration {
	return time.Duration(*cmp.Or(o.result.RecoveryMillis, new(int64))) * time.Millisecond
}

// faults is the cluster as the rounds need it. An error ends the audit.
type faults interface {
	// try undoes the trial, and waits until all is as ready as before.
	try(context.Context, trial) (map[*Probe]observation, error)
	// alone runs a probe as the experiment that it is.
	alone(context.Context, *Probe) (outcome, error)
	// compatible reports whether probes on one object can be one write.
	compatible(context.Context, []*Probe) (bool, error)
	// isDefault reports whether the API server would give the probe's field its present value by itself.
	isDefault(context.Context, *Probe) (bool, error)
}

// rounds decides what to break together. A repair is quick to see, so each is confirmed with nothing else disturbed. Only
// the whole timeout shows that none will come, so the suspects wait that out together.
type rounds struct {
	faults
	pace
	// allObjects means that no object stands for another.
	allObjects bool
	// progress is told what is being tested, and settled of outcomes that will not change.
	progress func(string)
	settled  func([]*Probe)

	outcomes map[*Probe]outcome
	suspects []*suspect
	// canaries has, for each object, the mildest probe that the operator repairs at once.
	canaries map[*Target]*Probe
	// repairs counts the trials in which the operator repaired a field of each object.
	repairs map[*Target]int
	// restarts has the pods that were replaced after each probe, when last nothing else was disturbed.
	restarts map[*Probe][]experiment.Difference
	// lasting has the operators whose repairs have been seen to last. Trials of others hold for the settle time.
	lasting map[*Operator]bool
	// triedOneLabel means that a round has had only one label of each object.
	triedOneLabel bool
	err           error
}

func newRounds(f faults, spec experiment.Spec) *rounds {
	return &rounds{
		faults: f, timeout: spec.RecoveryTimeout, settle: spec.Settle, allObjects: spec.Audit.AllObjects,
		progress: func(string) {}, settled: func([]*Probe) {},
		outcomes: map[*Probe]outcome{}, canaries: map[*Target]*Probe{}, repairs: map[*Target]int{}, lasting: map[*Operator]bool{},
		restarts: map[*Probe][]experiment.Difference{},
	}
}

// run gives each probe its outcome, unless an error stops it. The mildest faults go first.
func (r *rounds) run(ctx context.Context, probes []*Probe) error {
	fields, objects := partition(probes, func(p *Probe) bool { return p.group < deletion })
	// A fault on a Namespace locks all that is in it, so it can share no trial.
	onNamespaces, fields := partition(fields, func(p *Probe) bool { return p.target.Is(kube.Namespace) })
	deletions, wholes := partition(objects, func(p *Probe) bool { return p.group == deletion })
	r.classify(ctx, fields)
	r.classify(ctx, deletions)
	for len(r.suspects) > 0 && r.err == nil {
		r.waitOut(ctx, r.nextRound(ctx))
	}
	r.runAlone(ctx, onNamespaces...)
	// A deleted namespace goes last.
	for _, probe := range slices.Backward(wholes) {
		r.runAlone(ctx, probe)
	}
	return r.err
}

// observe runs a trial, and settles the probes that it decides. After an error it does nothing.
func (r *rounds) observe(ctx context.Context, t trial) (seen map[*Probe]observation) {
	if r.err != nil {
		return nil
	}
	t.quiet = r.quiet()
	if seen, r.err = r.try(ctx, t); r.err != nil {
		return nil
	}
	for _, probe := range slices.Concat(t.first, t.then) {
		if t.judged {
			r.restarts[probe] = seen[probe].result.Differences
		}
		if seen[probe].fate == decided {
			r.decide(seen[probe].outcome, probe)
		}
	}
	return seen
}

// decide keeps the first outcome of each probe.
func (r *rounds) decide(o outcome, probes ...*Probe) {
	r.decideEach(probes, func(*Probe) outcome { return o })
}

func (r *rounds) decideEach(probes []*Probe, outcomeOf func(*Probe) outcome) {
	_, open := partition(probes, func(p *Probe) bool { _, done := r.outcomes[p]; return done })
	for _, probe := range open {
		r.outcomes[probe] = outcomeOf(probe)
	}
	if len(open) > 0 {
		r.settled(open)
	}
}

func (r *rounds) runAlone(ctx context.Context, probes ...*Probe) {
	for _, probe := range probes {
		if r.err != nil {
			return
		}
		var o outcome
		if o, r.err = r.alone(ctx, probe); r.err == nil {
			r.decide(r.withCause(probe, o), probe)
		}
	}
}

// withCause keeps the engine, which sees one fault, from saying that the operator does not look at an object that it repairs.
func (r *rounds) withCause(probe *Probe, o outcome) outcome {
	if probe.group < deletion && o.result.RecoveryMillis != nil {
		r.repairs[probe.target]++
	}
	for i, f := range o.result.Findings {
		if f.Code == experiment.NotDetected && probe.group < deletion && r.repairs[probe.target] > 0 {
			o.result.Findings[i] = finding(experiment.NotReconciled, probe, r.timeout)
		}
	}
	return o
}

// handOver gives the engine the probes whose fate takes its judgement. After a crash it first narrows them down, by
// calling again for each half.
func (r *rounds) handOver(ctx context.Context, probes []*Probe, seen map[*Probe]observation, again func([]*Probe)) {
	r.runAlone(ctx, having(seen, probes, unclear)...)
	if present := having(seen, probes, crashed); len(present) == 1 {
		r.runAlone(ctx, present...)
	} else {
		for _, half := range split(present, 2) {
			again(half)
		}
	}
}

func having(seen map[*Probe]observation, probes []*Probe, f fate) []*Probe {
	matching, _ := partition(probes, func(p *Probe) bool { o, found := seen[p]; return found && o.fate == f })
	return matching
}

func partition[T any](all []T, matches func(T) bool) (matching, rest []T) {
	for _, item := range all {
		if matches(item) {
			matching = append(matching, item)
		} else {
			rest = append(rest, item)
		}
	}
	return matching, rest
}

// split cuts probes into at most n parts of about one size.
func split(probes []*Probe, n int) [][]*Probe {
	return slices.Collect(slices.Chunk(probes, max((len(probes)+n-1)/n, 1)))
}

// groupBy keeps the order in which the keys first appear.
func groupBy[T any, K comparable](all []T, keyOf func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range all {
		at, found := index[keyOf(item)]
		if !found {
			at, index[keyOf(item)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], item)
	}
	return groups
}

func byTarget(probes []*Probe) [][]*Probe {
	return groupBy(probes, func(p *Probe) *Target { return p.target })
}

// writes packs the probes of one object into as few writes as it can.
func (r *rounds) writes(ctx context.Context, probes []*Probe) (packed [][]*Probe) {
	fits := func(probes []*Probe) (ok bool) {
		if r.err == nil && len(probes) > 1 {
			ok, r.err = r.compatible(ctx, probes)
		}
		return ok || len(probes) == 1
	}
	if fits(probes) {
		return [][]*Probe{probes}
	}
	for _, probe := range probes {
		if at := slices.IndexFunc(packed, func(write []*Probe) bool { return fits(append(slices.Clip(write), probe)) }); at >= 0 {
			packed[at] = append(packed[at], probe)
		} else {
			packed = append(packed, []*Probe{probe})
		}
	}
	return packed
}
