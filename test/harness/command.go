package harness

import (
	"errors"
	"os/exec"
	"strings"

	"github.com/stretchr/testify/require"
)

// Output is how a command ended.
type Output struct {
	Stdout, Stderr string
	ExitCode       int
}

// Try runs a program from the repository's top folder, and returns its output whatever its exit code.
func (c *Cluster) Try(stdin, program string, args ...string) Output {
	c.T.Helper()
	var stdout, stderr strings.Builder
	command := exec.CommandContext(c.Ctx, program, args...)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = Root(), strings.NewReader(stdin), &stdout, &stderr
	var exit *exec.ExitError
	if err := command.Run(); !errors.As(err, &exit) {
		require.NoError(c.T, err)
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: command.ProcessState.ExitCode()}
}

// TryKubectl is Try for kubectl, as the handle's user.
func (c *Cluster) TryKubectl(stdin string, args ...string) Output {
	c.T.Helper()
	if strings.HasPrefix(strings.TrimSpace(stdin), "{apiVersion") {
		stdin = "---\n" + stdin // Older versions of kubectl take all that starts with a brace for JSON.
	}
	var identity []string
	if user := c.Config.Impersonate.UserName; user != "" {
		identity = append(identity, "--as="+user)
	}
	for _, group := range c.Config.Impersonate.Groups {
		identity = append(identity, "--as-group="+group)
	}
	return c.Try(stdin, "kubectl", append(identity, args...)...)
}

// Kubectl runs kubectl, which must succeed, and returns what it printed.
func (c *Cluster) Kubectl(args ...string) string {
	c.T.Helper()
	return c.succeeded(c.TryKubectl("", args...), args)
}

// Helm runs helm, which must succeed, and returns what it printed.
func (c *Cluster) Helm(args ...string) string {
	c.T.Helper()
	return c.succeeded(c.Try("", "helm", args...), args)
}

// Shell runs a bash script, which must succeed, and returns what it printed. Args are $1 and on.
func (c *Cluster) Shell(script string, args ...string) string {
	c.T.Helper()
	return c.succeeded(c.Try("", "bash", append([]string{"-euo", "pipefail", "-c", script, "bash"}, args...)...), []string{script})
}

// Apply applies YAML documents, in a namespace unless that is empty. It does not delete them later.
func (c *Cluster) Apply(namespace, manifests string) {
	c.T.Helper()
	args := []string{"apply", "--namespace=" + namespace, "-f", "-"}
	c.succeeded(c.TryKubectl(manifests, args...), args)
}

// ApplyTemporarily is Apply for objects that no test namespace will take with it.
func (c *Cluster) ApplyTemporarily(namespace, manifests string) {
	c.T.Helper()
	c.T.Cleanup(func() {
		args := []string{"delete", "--namespace=" + namespace, "--ignore-not-found", "--wait=false", "-f", "-"}
		c.succeeded(c.admin().TryKubectl(manifests, args...), args)
	})
	c.Apply(namespace, manifests)
}

// RestartAPIServer kills the API server and waits until it is back. It disturbs every other test.
func (c *Cluster) RestartAPIServer() {
	c.T.Helper()
	c.Shell("test/cluster/cluster restart-apiserver")
}

func (c *Cluster) succeeded(output Output, args []string) string {
	c.T.Helper()
	require.Zero(c.T, output.ExitCode, "%s\n%s%s", strings.Join(args, " "), output.Stdout, output.Stderr)
	return output.Stdout
}
