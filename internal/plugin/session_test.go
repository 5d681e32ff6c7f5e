package plugin

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/snapback-chaos/snapback/internal/experiment/runs"
	"github.com/snapback-chaos/snapback/internal/experiment/suite"
)

// sessionReport, in the environment, makes the test binary a session that writes this report.
const sessionReport = "SNAPBACK_TEST_SESSION_REPORT"

func TestMain(m *testing.M) {
	path := os.Getenv(sessionReport)
	if path == "" {
		os.Exit(m.Run())
	}
	s := session{output: "table", reports: []string{path}, progress: newProgress(os.Stderr)}
	a := &app{Out: io.Discard, ErrOut: os.Stderr}
	// The experiment runs until it is aborted, and its undo lasts until stdin ends.
	_ = s.execute(context.Background(), a, 1, func(ctx context.Context) []runs.Run {
		s.progress.step(runs.Step{Reason: "Injected"})
		<-ctx.Done()
		_, _ = io.Copy(io.Discard, os.Stdin)
		s.progress.step(runs.Step{Reason: "Undone"})
		return nil
	})
}

// sessionProcess is a session in a process of its own, since a signal may end it.
type sessionProcess struct {
	*exec.Cmd
	report       string
	undo, stderr io.Closer
	progress     *bufio.Reader
}

func startSession(t *testing.T) sessionProcess {
	// A script's background job ignores SIGINT, and so would its child, unless the job handles it.
	ctx, release := signal.NotifyContext(t.Context(), os.Interrupt)
	t.Cleanup(release)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	t.Cleanup(cancel)
	command, report := exec.CommandContext(ctx, os.Args[0]), filepath.Join(t.TempDir(), "report.json")
	command.Env = append(os.Environ(), sessionReport+"="+report)
	stdin, err := command.StdinPipe()
	require.NoError(t, err)
	stderr, err := command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	p := sessionProcess{command, report, stdin, stderr, bufio.NewReader(stderr)}
	p.await(t, "Injected")
	return p
}

func (p sessionProcess) await(t *testing.T, step string) {
	t.Helper()
	line, err := p.progress.ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, line, step)
}

func TestASecondCtrlCDoesNotWaitForTheUndo(t *testing.T) {
	p := startSession(t)
	require.NoError(t, p.Process.Signal(os.Interrupt))
	p.await(t, "press Ctrl-C again")
	require.NoError(t, p.Process.Signal(os.Interrupt))
	assert.EqualError(t, p.Wait(), "signal: interrupt")
}

func TestCtrlCWaitsForTheUndoEvenIfItEndedTheRestOfAPipeline(t *testing.T) {
	p := startSession(t)
	require.NoError(t, p.stderr.Close())
	require.NoError(t, p.Process.Signal(os.Interrupt))
	require.NoError(t, p.undo.Close())
	assert.NoError(t, p.Wait())
	assert.FileExists(t, p.report)
}

func TestAReportThatCannotBeWrittenHidesNoFailureAndIsNoPass(t *testing.T) {
	for outcome, want := range map[runs.Outcome]exitCode{runs.Failed: suite.ExitNegative, runs.Passed: suite.ExitCouldNotRun} {
		streams, _, _, stderr := genericiooptions.NewTestIOStreams()
		s := session{output: "json", reports: []string{filepath.Join(os.Args[0], "junit.xml")}, progress: newProgress(stderr)}
		err := s.execute(t.Context(), &app{IOStreams: streams}, 1, func(context.Context) []runs.Run {
			return []runs.Run{{Outcome: outcome}}
		})
		assert.Equal(t, want, err, outcome)
		assert.Regexp(t, `error: .*not a directory`, stderr.String())
	}
}
