// Package suite runs many experiments, side by side where that is safe, and decides what their results add up to.
package suite

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/snapback-chaos/snapback/internal/runs"
)

// Suite is how experiments are run.
type Suite struct {
	// Run takes one Job to its result, and aborts it when its context ends.
	Run func(context.Context, *batchv1.Job) runs.Run
	// Parallel is the most that run at once.
	Parallel int
}

// All runs every Job and gives the runs in the same order. Jobs that conflict, by index, take turns in that order.
func (s Suite) All(ctx context.Context, jobs []*batchv1.Job, conflict func(i, j int) bool) []runs.Run {
	blocked, blocks := make([]int, len(jobs)), make([][]int, len(jobs))
	var waiting []int
	for later := range jobs {
		waiting = append(waiting, later)
		for earlier := range later {
			if conflict(earlier, later) {
				blocked[later]++
				blocks[earlier] = append(blocks[earlier], later)
			}
		}
	}
	all, done, running := make([]runs.Run, len(jobs)), make(chan int), 0
	for len(waiting) > 0 || running > 0 {
		if at := slices.IndexFunc(waiting, func(i int) bool { return blocked[i] == 0 }); at >= 0 && running < s.Parallel {
			next := waiting[at]
			waiting = slices.Delete(waiting, at, at+1)
			running++
			go func() {
				all[next] = s.Run(ctx, jobs[next])
				done <- next
			}()
			continue
		}
		for _, later := range blocks[<-done] {
			blocked[later]--
		}
		running--
	}
	return all
}

// The plugin's exit codes.
const (
	ExitPassed      = 0
	ExitNegative    = 1
	ExitCouldNotRun = 2
)

// ExitCode sums runs up. A negative verdict outranks a run that could not tell, since CI may retry the latter, and
// runs that tested nothing are no pass.
func ExitCode(all []runs.Run) int {
	some := func(outcome runs.Outcome) bool {
		return slices.ContainsFunc(all, func(r runs.Run) bool { return r.Outcome == outcome })
	}
	switch {
	case some(runs.Failed):
		return ExitNegative
	case some(runs.Errored), slices.ContainsFunc(all, runs.Run.Live), !some(runs.Passed) && !some(runs.Accepted):
		return ExitCouldNotRun
	}
	return ExitPassed
}
