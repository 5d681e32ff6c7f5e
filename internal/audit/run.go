package audit

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/manifest"
	"github.com/snapback-chaos/snapback/internal/runs"
	"github.com/snapback-chaos/snapback/internal/suite"
)

// Run runs the plan, and gives a run for each item. Faults on different objects overlap, even against one operator.
// A verdict that another fault may have swayed is thrown away, Job and all, and sought again with more isolation.
func (p Plan) Run(ctx context.Context, s suite.Suite, driver runs.Driver, jobOf func(manifest.Experiment) *batchv1.Job) []runs.Run {
	trials := make([]trial, len(p.Items))
	var pending []*trial
	for i, item := range p.Items {
		trials[i].Item = item
		if item.Refusal == "" {
			pending = append(pending, &trials[i])
			continue
		}
		trials[i].run = runs.Of(jobOf(item.Experiment)).Ended(runs.Refused, item.Refusal)
		trials[i].run.Outcome = runs.NotTested
	}

	run, gate, items := s.Run, newGate(driver, p.Items), map[*batchv1.Job]Item{}
	s.Run = func(ctx context.Context, job *batchv1.Job) runs.Run {
		gate.await(ctx, items[job])
		return run(ctx, job)
	}
	for len(pending) > 0 {
		var jobs []*batchv1.Job
		for _, t := range pending {
			job := jobOf(t.Experiment)
			jobs, items[job] = append(jobs, job), t.Item
		}
		var round []trial
		for i, r := range s.All(ctx, jobs, func(i, j int) bool { return pending[i].conflicts(*pending[j]) }) {
			if r.Has(experiment.PreflightFailed, experiment.NoEffect) && !r.CleanupPending() {
				r.Outcome = runs.NotTested
			}
			pending[i].run = r
			round = append(round, *pending[i])
		}
		var again []*trial
		for _, t := range pending {
			switch needed, why := t.doubt(round); {
			case needed <= t.isolation:
			case ctx.Err() != nil:
				t.run = t.run.Noting("not confirmed: " + why)
				t.run.Outcome = runs.Errored
			default:
				driver.Progress(runs.Step{Name: t.Name, Reason: "Again", Message: why})
				driver.Discard(ctx, t.run)
				t.isolation, again = needed, append(again, t)
			}
		}
		pending = again
	}

	var all []runs.Run
	for _, t := range trials {
		all = append(all, t.run)
	}
	return all
}
