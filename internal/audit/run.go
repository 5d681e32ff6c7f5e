package audit

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/manifest"
	"github.com/snapback-chaos/snapback/internal/runs"
	"github.com/snapback-chaos/snapback/internal/suite"
)

// Run runs the plan, and gives a run for each item. Faults on different objects overlap, even against one operator.
// A verdict that another fault may have swayed is thrown away, Job and all, and sought again with more isolation.
func (p Plan) Run(ctx context.Context, s suite.Suite, driver runs.Driver, jobOf func(manifest.Experiment) *batchv1.Job) []runs.Run {
	var trials, pending []*trial
	for _, item := range p.Items {
		t := &trial{Item: item}
		if trials = append(trials, t); item.Refusal == "" {
			pending = append(pending, t)
			continue
		}
		t.run = runs.Of(jobOf(item.Experiment)).Ended(runs.Refused, item.Refusal)
		t.run.Outcome = runs.NotTested
	}
	gate := newGate(driver, p.Items)
	for len(pending) > 0 {
		runRound(ctx, s, gate, pending, jobOf)
		if pending = toRepeat(trials); ctx.Err() != nil {
			break
		}
		for _, t := range pending {
			driver.Progress(runs.Step{Name: t.Name, Reason: "Again", Message: t.doubt.why})
			driver.Discard(ctx, t.run)
			t.isolation = t.doubt.needs
		}
	}

	var all []runs.Run
	for _, t := range trials {
		if t.doubted() && ctx.Err() != nil {
			t.run = t.run.Noting("not confirmed: " + t.doubt.why)
			t.run.Outcome = runs.Errored
		}
		all = append(all, t.run)
	}
	return all
}

// runRound gives each trial a new run, and its doubt.
func runRound(ctx context.Context, s suite.Suite, gate *gate, round []*trial, jobOf func(manifest.Experiment) *batchv1.Job) {
	var jobs []*batchv1.Job
	for _, t := range round {
		jobs = append(jobs, jobOf(t.Experiment))
	}
	run := s.Run
	s.Run = func(ctx context.Context, job *batchv1.Job) runs.Run {
		gate.await(ctx, round[slices.Index(jobs, job)].Item)
		return run(ctx, job)
	}
	for i, r := range s.All(ctx, jobs, func(i, j int) bool { return round[i].conflicts(*round[j]) }) {
		if r.Has(experiment.PreflightFailed, experiment.NoEffect) && !r.CleanupPending() {
			r.Outcome = runs.NotTested
		}
		round[i].run = r
	}
	for _, t := range round {
		t.doubt = t.weigh(round)
	}
}
