package audit

import (
	"context"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/manifest"
	"github.com/snapback-chaos/snapback/internal/runs"
	"github.com/snapback-chaos/snapback/internal/suite"
)

// longestBackOff is the most that a kubelet waits before it restarts a crashed container, and a little more.
const longestBackOff = 6 * time.Minute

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

	s.Run = whenOperatorIsUp(driver, s.Run)
	for len(pending) > 0 {
		var jobs []*batchv1.Job
		for _, t := range pending {
			jobs = append(jobs, jobOf(t.Experiment))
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

// whenOperatorIsUp holds an experiment back while its operator is down from an earlier one. An operator that fails to
// come back once is not waited for again.
func whenOperatorIsUp(driver runs.Driver, run func(context.Context, *batchv1.Job) runs.Run) func(context.Context, *batchv1.Job) runs.Run {
	var lost sync.Map
	await := func(ctx context.Context, operator kube.Ref) {
		if _, gone := lost.Load(operator); gone || ctx.Err() != nil || Up(ctx, driver.Client, operator) {
			return
		}
		driver.Progress(runs.Step{Reason: "Waiting", Message: "for " + operator.String() + " to be Ready again"})
		if wait.PollUntilContextTimeout(ctx, time.Second, longestBackOff, false, func(ctx context.Context) (bool, error) {
			return Up(ctx, driver.Client, operator), nil
		}) != nil {
			lost.Store(operator, true)
		}
	}
	return func(ctx context.Context, job *batchv1.Job) runs.Run {
		if spec, _ := experiment.Parse(job.Annotations); spec.Operator != nil {
			await(ctx, *spec.Operator)
		}
		return run(ctx, job)
	}
}
