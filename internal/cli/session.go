package cli

import (
	"context"
	"errors"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/manifest"
	"github.com/snapback-chaos/snapback/internal/runs"
	"github.com/snapback-chaos/snapback/internal/suite"
)

// session is what run and audit share: how Jobs are submitted and followed, and where the report goes.
type session struct {
	outputs
	parallel               int
	startTimeout, lifetime time.Duration
}

const defaultLifetime = 7 * 24 * time.Hour

func (s *session) addFlags(cmd *cobra.Command, format string) {
	s.outputs.addFlags(cmd, format)
	cmd.Flags().DurationVar(&s.startTimeout, "start-timeout", 2*time.Minute, "how long to wait for a target that is in use, and then for the Job's pod")
	cmd.Flags().DurationVar(&s.lifetime, "keep", defaultLifetime, "how long a finished Job stays, unless its file or template says; 0 is for ever")
}

func (s *session) addSuiteFlags(cmd *cobra.Command, parallel int) {
	s.addExpectFlag(cmd)
	cmd.Flags().IntVar(&s.parallel, "parallel", parallel, "the most experiments to run at once")
}

func (s *session) prepare(a *app) error {
	switch {
	case s.parallel < 1:
		return errors.New("--parallel must be at least 1")
	case s.startTimeout <= 0:
		return errors.New("--start-timeout must be more than 0")
	case s.lifetime < 0 || s.lifetime.Seconds() > math.MaxInt32:
		return errors.New("--keep must be from 0 to 68 years")
	}
	return s.outputs.prepare(a)
}

func (s *session) job(a *app, e manifest.Experiment) *batchv1.Job {
	return runs.Submittable(e, a.jobNamespace, int32(math.Ceil(s.lifetime.Seconds())))
}

// conduct does the running with progress on stderr, then writes the reports and gives the exit code. The first
// Ctrl-C ends work's context; a second ends the plugin, and leaves the undo to the injectors.
func (s *session) conduct(ctx context.Context, a *app, client *kube.Client, total int, work func(context.Context, suite.Suite, runs.Driver) []runs.Run) error {
	// Ctrl-C also ends the rest of a pipeline, such as tee. The next line of progress must not then end the plugin.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	shown := newProgress(a.ErrOut, total)
	ctx, release := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer release()
	unwatch := context.AfterFunc(ctx, func() {
		release()
		shown.step(runs.Step{Reason: "Aborting", Message: "waiting for the undo; press Ctrl-C again to leave it to the cluster"})
	})
	defer unwatch()

	driver := runs.Driver{Client: client, StartTimeout: s.startTimeout, Progress: shown.step}
	all := work(ctx, suite.Suite{Parallel: s.parallel, Run: func(ctx context.Context, job *batchv1.Job) runs.Run {
		shown.began()
		r := driver.Run(ctx, job)
		shown.ended(r)
		return r
	}}, driver)
	shown.close()
	return s.gate(a, all)
}
