//go:build cluster

package lifecycle

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheNightlyAuditsPageWorksWordForWord(t *testing.T) {
	r := withoutRelease(t)
	script := strings.Join(r.ShellBlocks("docs/nightly.md", "kind: Shop"), "echo ---\n")
	script = strings.ReplaceAll(script, "/tmp/", t.TempDir()+"/")
	output := r.Try("", "bash", "-euo", "pipefail", "-c", script)
	require.Zero(t, output.ExitCode, "%s\n%s", output.Stdout, output.Stderr)
	steps := strings.Split(output.Stdout, "\n---\n")
	require.Len(t, steps, 7)
	planned := regexp.MustCompile(`Planned:? +(\d+) faults`).FindAllStringSubmatch(output.Stdout+output.Stderr, -1)
	require.Len(t, planned, 3, "the dry run, the plugin and the Job each state a plan")
	assert.Equal(t, planned[0][1], planned[2][1], "the Job runs the faults that the dry run lists")
	assert.Regexp(t, `Namespace/bakery +\S+ +refused: `, steps[2])
	assert.Contains(t, steps[2], "configmap-settings-key-mode: Failed/")
	assert.NotContains(t, steps[2], "service-web-selector: Failed/")
	assert.Contains(t, steps[4], "job.batch/tonight condition met")
	assert.Regexp(t, `(?s)tonight.*settings`, steps[5])
}
