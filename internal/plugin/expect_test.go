package plugin

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/runs"
	"github.com/snapback-chaos/snapback/internal/plugin/manifest"
)

func expecting(t *testing.T, text string) (experiment.ExpectFile, error) {
	documents, err := manifest.Read("expected.yaml", strings.NewReader(text))
	require.NoError(t, err)
	return readExpectations(documents)
}

func TestOnlyTheExpectedVerdictIsAccepted(t *testing.T) {
	result := func(cleanup experiment.Cleanup, codes ...experiment.Code) *experiment.Result {
		var findings []experiment.Finding
		for _, code := range codes {
			findings = append(findings, experiment.Finding{Code: code})
		}
		r := experiment.NewResult(findings...)
		r.Cleanup = cleanup
		return &r
	}
	for _, c := range []struct {
		file     string
		result   *experiment.Result
		accepted bool
	}{
		{"a: Failed", result(experiment.Done, experiment.NotDetected), true},
		{"\ufeffa: [degraded, ' FAILED ']\r\n", result(experiment.Done, experiment.NotDetected), true},
		{"a: Failed/notdetected", result(experiment.Done, experiment.NotDetected, experiment.Flapping), true},
		{"a: Failed/NotDetected", result(experiment.Done, experiment.OperatorCrashLoop), false},
		{"a: Failed/NotDetected", result(experiment.Done, experiment.NotDetected, experiment.OperatorCrashLoop), false},
		{"a: Failed/NotDetected", result(experiment.Done, experiment.NotWatched), true},
		{"a: Failed/NotDetected", result(experiment.Done, experiment.NotReconciled), true},
		{"a: Failed/NotDetected", result(experiment.Done, experiment.ReconcileBlocked), false},
		{"a: Failed/NotWatched", result(experiment.Done, experiment.NotDetected), false},
		{"a: Degraded", result(experiment.Done, experiment.NotDetected), false},
		{"b: Failed", result(experiment.Done, experiment.NotDetected), false},
		{"a: Failed", result(experiment.Pending, experiment.NotDetected), false},
		{"a: Inconclusive", result(experiment.Done, experiment.Aborted), false},
		{"a: Inconclusive", nil, false},
	} {
		expected, err := expecting(t, c.file)
		require.NoError(t, err)
		all := []runs.Run{{Name: "a", Outcome: runs.Failed, Result: c.result}}
		applyExpectations(expected, all)
		assert.Equal(t, c.accepted, all[0].Outcome == runs.Accepted, "%q for %+v", c.file, c.result)
	}
}

func TestAStaleExpectationIsPointedOutAndFailsNothing(t *testing.T) {
	expected, err := expecting(t, "a: Failed\ngone: Failed")
	require.NoError(t, err)
	all := []runs.Run{{Name: "a", Outcome: runs.Passed, Result: &experiment.Result{Verdict: experiment.Resilient, Cleanup: experiment.Done}}}
	assert.Equal(t, []string{"gone"}, applyExpectations(expected, all))
	assert.Equal(t, runs.Passed, all[0].Outcome)
	assert.Contains(t, all[0].Note, "better than expected")
}

func TestASlipInAnExpectFileIsNamedByItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"a: Failed\nb: Faild":   `expected.yaml:2: b: "Faild" is not one of`,
		"a: Failed/Regenerated": `expected.yaml:1: a: "Regenerated" is not one of`,
		"a:":                    "expected.yaml:1: a: give the verdict to accept",
		"a Failed":              "expected.yaml:1: the document: must be a map",
	} {
		_, err := expecting(t, text)
		assert.ErrorContains(t, err, want)
	}
}

func TestWriteExpectSavesTheFailuresThatALaterRunAccepts(t *testing.T) {
	run := func(name string, codes ...experiment.Code) runs.Run {
		var findings []experiment.Finding
		for _, code := range codes {
			findings = append(findings, experiment.Finding{Code: code})
		}
		return runs.Run{Name: name}.With(experiment.NewResult(findings...))
	}
	all := func() []runs.Run {
		return []runs.Run{
			run("well", experiment.Adapted), run("null", experiment.NotWatched, experiment.Flapping), run("two", experiment.NotDetected, experiment.OperatorCrashLoop),
		}
	}
	var out bytes.Buffer
	a, path := &app{Out: &out, ErrOut: &out}, filepath.Join(t.TempDir(), "new", "expected.yaml")
	gate := func(o outputs, all []runs.Run) error {
		o.output = "table"
		require.NoError(t, o.prepare(a))
		return o.gate(a, all)
	}
	assert.Equal(t, exitCode(0), gate(outputs{writeExpect: path}, all()))
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(written), "\n\"null\": Failed/NotWatched\ntwo: Failed\n")
	assert.Equal(t, exitCode(0), gate(outputs{expectFile: path}, all()))
	assert.Equal(t, exitCode(1), gate(outputs{expectFile: path}, append(all(), run("new", experiment.Flapping))))

	assert.Equal(t, exitCode(2), gate(outputs{writeExpect: path}, []runs.Run{run("well", experiment.Adapted), run("two", experiment.Interrupted)}))
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, written, kept)
}
