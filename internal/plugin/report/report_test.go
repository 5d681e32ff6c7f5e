package report

import (
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/runs"
)

var start = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

func run(name string, outcome runs.Outcome, codes ...experiment.Code) runs.Run {
	var findings []experiment.Finding
	for _, code := range codes {
		findings = append(findings, experiment.Finding{Code: code, Message: "so it went"})
	}
	result := experiment.NewResult(findings...)
	if len(findings) == 0 {
		result.Verdict = experiment.Resilient
	}
	result.InjectedAt, result.FinishedAt = start, start.Add(2*time.Second)
	if outcome == runs.Passed {
		result.RecoveryMillis = new(int64(500))
	}
	return runs.Run{
		Name: name, Component: "shop", Fault: "ConfigDrift", Target: "ConfigMap shop/settings", Danger: "low",
		CreatedAt: start, State: runs.Finished, Outcome: outcome, Result: &result,
	}
}

func mixed() Report {
	refused := runs.Run{Name: "refused", Component: "other", Fault: "PodKill"}.Ended(runs.Refused, "[danger] too low")
	return Report{Time: start, Runs: []runs.Run{
		run("bad", runs.Failed, experiment.NotDetected), run("good", runs.Passed), run("known", runs.Accepted, experiment.Flapping),
		run("unsafe", runs.NotTested, experiment.PreflightFailed), refused,
	}}
}

func written(t *testing.T, name string, r Report) string {
	format, err := Named(name)
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, format.Write(&out, r))
	return out.String()
}

func TestEveryFormatTakesNoRunsAndRunsOfEveryOutcome(t *testing.T) {
	for _, name := range Names() {
		assert.NotEmpty(t, written(t, name, Report{}), name)
		for _, want := range []string{"NotDetected", "[danger"} {
			assert.Contains(t, written(t, name, mixed()), want, name)
		}
	}
}

func TestJSONHoldsTheTallyAndEachResult(t *testing.T) {
	var document Document
	require.NoError(t, json.Unmarshal([]byte(written(t, "json", mixed())), &document))
	assert.Equal(t, Document{Summary: Tally{Total: 5, Passed: 1, Accepted: 1, Failed: 1, Errors: 1, NotTested: 1}, Runs: mixed().Runs}, document)
}

func TestJUnitTellsFailuresFromErrorsAndSkips(t *testing.T) {
	var read junitSuites
	require.NoError(t, xml.Unmarshal([]byte(written(t, "junit", mixed())), &read))
	assert.Equal(t, junitTotals{"snapback", 5, 1, 1, "2.000"}, read.Suite.junitTotals)
	assert.Equal(t, 2, read.Suite.Skipped)
	cases := read.Suite.Cases
	assert.Equal(t, &junitReason{"Failed: NotDetected: so it went", "Failed", "NotDetected: so it went"}, cases[0].Failure)
	assert.Equal(t, [3]*junitReason{}, [3]*junitReason{cases[1].Failure, cases[1].Error, cases[1].Skipped})
	assert.Contains(t, cases[2].Skipped.Message, "Degraded (expected)")
	assert.Contains(t, cases[3].Skipped.Message, "Not tested")
	assert.Equal(t, "Refused", cases[4].Error.Type)
}

func TestAJUnitSuiteLastsFromItsFirstSubmissionToItsLastResult(t *testing.T) {
	suiteOf := func(all ...runs.Run) [2]string {
		var read junitSuites
		require.NoError(t, xml.Unmarshal([]byte(written(t, "junit", Report{Time: start.Add(time.Hour), Runs: all})), &read))
		return [2]string{read.Suite.Timestamp, read.Suite.Time}
	}
	late, refused := run("late", runs.Passed), runs.Run{}.Ended(runs.Refused, "")
	late.CreatedAt, late.Result.FinishedAt = start.Add(time.Second), start.Add(5*time.Second)
	assert.Equal(t, [2]string{"2030-01-02T03:04:05", "5.000"}, suiteOf(late, refused, run("early", runs.Passed)))
	assert.Equal(t, [2]string{"2030-01-02T04:04:05", "0.000"}, suiteOf(refused))
}

func TestMarkdownIsATableByComponent(t *testing.T) {
	page := written(t, "markdown", mixed())
	assert.Contains(t, page, "| Component | Experiment | Danger | Description | Verdict | Recovery | Findings |\n")
	assert.Contains(t, page, "| ✗ Failed |  | NotDetected |\n")
	assert.Contains(t, page, "| shop | good | low | ConfigDrift on ConfigMap shop/settings | ✓ Resilient | 500ms |  |\n")
}

func TestAGridCellShowsItsWorstRun(t *testing.T) {
	assert.Regexp(t, `(?m)^shop +✗ 1 of 4 failed +·$`, written(t, "grid", mixed()))
}

func TestAPendingCleanupShowsBesideTheVerdict(t *testing.T) {
	r := run("a", runs.Errored)
	r.Result.Cleanup, r.Result.CleanupMessage = experiment.Pending, "the namespace is stuck"
	assert.Equal(t, "a: ? Resilient (cleanup pending)\n  Cleanup is pending: the namespace is stuck\n", written(t, "table", Report{Runs: []runs.Run{r}}))
}

func TestTheTimelinePlacesRecoveryInProportion(t *testing.T) {
	assert.Contains(t, written(t, "html", Report{Runs: []runs.Run{run("a", runs.Passed)}}), `<i class="broken" style="width: 25%">`)
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "</style></title>\"'><script>alert(1)</script><img src=x> | [a](b) ]]>\x1b[2J\x00\n# end"
	r := run("a", runs.Failed, experiment.NotDetected)
	r.Component, r.Description, r.Detail, r.Target, r.Requester, r.Note = hostile, hostile, hostile, hostile, hostile, hostile
	r.Name, r.Result.Findings[0].Message, r.Result.RecoveredBy = hostile, hostile, hostile
	r.Result.Timeline = []experiment.Moment{{Kind: hostile, Text: hostile}}
	report := Report{Title: hostile, Runs: []runs.Run{r, r}}

	page, err := html.Parse(strings.NewReader(written(t, "html", report)))
	require.NoError(t, err)
	var text strings.Builder
	for node := range page.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		}
		assert.NotContains(t, []string{"script", "img", "link"}, node.DataAtom.String())
	}
	assert.Contains(t, text.String(), "<script>alert(1)</script>")

	assert.NoError(t, xml.Unmarshal([]byte(written(t, "junit", report)), &junitSuites{}))
	assert.NotRegexp(t, `[^\\](<script|\[a]|\| \\\[a)|\n# end`, written(t, "markdown", report))
	var described strings.Builder
	require.NoError(t, Describe(&described, report))
	require.NoError(t, List(&described, report))
	assert.NotContains(t, described.String()+written(t, "table", report)+written(t, "grid", report), "\x1b")
}

func TestCausesSayWhereToFindTheFieldsThatTheyLeaveOut(t *testing.T) {
	const hint = "To see every field, add -o markdown"
	var r Report
	for key := range strings.FieldsSeq("one two three four five") {
		assert.NotContains(t, written(t, "causes", r), hint)
		failed := run(key, runs.Failed, experiment.NotReconciled)
		failed.Field, failed.Detail = "data."+key, key
		r.Runs = append(r.Runs, failed)
	}
	assert.NotContains(t, written(t, "causes", r), "five")
	assert.Contains(t, written(t, "causes", r), hint)
	assert.Contains(t, written(t, "markdown", r), "five")
}
