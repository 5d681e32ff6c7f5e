//go:build cluster

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snapback-chaos/snapback/test/harness"
)

func TestTutorialWorksWordForWord(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	script := strings.Join(c.ShellBlocks("docs/tutorial.md", `"kind": "Shop"`), "echo ---\n")
	output := c.Try("", "bash", "-euo", "pipefail", "-c", script)
	require.Zero(t, output.ExitCode, "%s\n%s", output.Stdout, output.Stderr)
	steps := strings.Split(output.Stdout, "\n---\n")
	require.Len(t, steps, 6, "step 2 prints nothing")
	assert.Regexp(t, `(?s)DryRun.*Resilient`, steps[1])
	assert.Regexp(t, `(?s)Failed.*NotDetected.*exit code 1\nmode is normal`, steps[2])
	assert.Regexp(t, `(?s)Resilient.*by sample-operator`, steps[3])
	assert.Contains(t, steps[4], "settings")
}

func TestManualRestoresANamespaceByHandFromItsRecord(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ns := c.Shop(neverRepairs)
	c.AwaitInjected(c.Submit(shopDeletion(ns)))
	// jq is the reader's own, and not among the test tools.
	blocks := c.ShellBlocks("docs/operating.md", "get configmap RECORD")
	read := strings.NewReplacer("RECORD", "chaos-rollback-ns-"+ns, " | jq .", "").Replace(strings.Split(blocks[0], "\n")[1])
	var record struct{ Parts []string }
	require.NoError(t, json.Unmarshal([]byte(c.Shell(read)), &record))
	join, _, _ := strings.Cut(strings.Replace(blocks[1], "PART...", strings.Join(record.Parts, " "), 1), " | jq")
	assert.Regexp(t, `\{"saved":\{.*"object":\{.*"mode":"normal"`, c.Shell(join))
}
