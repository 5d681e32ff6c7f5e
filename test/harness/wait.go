package harness

import (
	"errors"
	"time"

	"github.com/stretchr/testify/require"
)

// How long to wait before failing. They allow for a small machine that runs many tests at once.
const (
	// Prompt is for what a running controller does.
	Prompt = time.Minute
	// Startup is for what needs a pod to start or a namespace to go.
	Startup = 3 * time.Minute
	// Verdict is for a whole experiment, or a sweep.
	Verdict = 5 * time.Minute
)

const pollInterval = 100 * time.Millisecond

// Eventually calls check until it returns nil, or fails the test with its last error.
func (c *Cluster) Eventually(timeout time.Duration, what string, check func() error) {
	c.T.Helper()
	started := time.Now()
	for err := check(); err != nil; err = check() {
		waited := time.Since(started)
		if waited > timeout {
			require.NoError(c.T, err, "waited %s for %s", timeout, what)
		}
		// Long waits slow down, to leave the cores to the cluster.
		time.Sleep(min(pollInterval+waited/50, 5*pollInterval))
	}
}

// Until is Eventually for a plain condition.
func (c *Cluster) Until(timeout time.Duration, what string, holds func() bool) {
	c.T.Helper()
	c.Eventually(timeout, what, func() error {
		if holds() {
			return nil
		}
		return errors.New("it did not happen")
	})
}

// AwaitRollout waits until every pod of a Deployment is up to date and available.
func (c *Cluster) AwaitRollout(namespace, deployment string) {
	c.T.Helper()
	c.Kubectl("-n", namespace, "rollout", "status", "deployment/"+deployment, "--timeout", Startup.String())
}
