package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/runs"
)

// Line makes any text one line that cannot steer a terminal.
func Line(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}

// Clip is Line for a table's cell, so that one long selector does not widen every row. It keeps both ends, since
// the paths of two fields differ at the end.
func Clip(text string) string {
	const most = 64
	if runes := []rune(Line(text)); len(runes) > most {
		return string(runes[:most/2-1]) + "…" + string(runes[len(runes)-most/2:])
	}
	return Line(text)
}

func span(millis int64) string {
	switch d := time.Duration(millis) * time.Millisecond; {
	case d.Abs() < time.Second:
		return fmt.Sprintf("%dms", millis)
	case d.Abs() < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	default:
		return d.Round(time.Second).String()
	}
}

// recovery is empty if there was none.
func recovery(r runs.Run) string {
	switch {
	case r.Result == nil || r.Result.RecoveryMillis == nil:
		return ""
	case r.Result.Approximate:
		return "≤" + span(*r.Result.RecoveryMillis)
	}
	return span(*r.Result.RecoveryMillis)
}

// verdict is the status, with whatever makes the outcome differ from what the status alone suggests.
func verdict(r runs.Run) string {
	switch {
	case r.CleanupPending():
		return r.Status() + " (cleanup pending)"
	case r.Outcome == runs.Accepted:
		return r.Status() + " (expected)"
	case r.Outcome == runs.NotTested && (r.Result != nil || r.State == runs.Refused):
		return "Not tested"
	}
	return r.Status()
}

func findings(r runs.Run) []experiment.Finding {
	if r.Result == nil {
		return nil
	}
	return r.Result.Findings
}

func codes(r runs.Run) string {
	var all []string
	for _, finding := range findings(r) {
		all = append(all, string(finding.Code))
	}
	return strings.Join(all, ", ")
}

// explanation is all that there is to say of a run beyond its verdict, a line each.
func explanation(r runs.Run) (lines []string) {
	for _, finding := range findings(r) {
		lines = append(lines, Line(string(finding.Code)+": "+finding.Message))
		if len(finding.Fields) > 0 {
			lines = append(lines, Line("Fields: "+experiment.DescribeFields(finding.Fields)))
		}
	}
	if r.CleanupPending() {
		lines = append(lines, Line("Cleanup is pending: "+cmp.Or(r.Result.CleanupMessage, "the sweeper goes on trying")))
	}
	if r.Result != nil && r.Result.Verdict == experiment.DryRun {
		for _, step := range r.Result.Plan {
			lines = append(lines, Line("Would "+step))
		}
	}
	lines = append(lines, differences(r)...)
	if r.Result != nil && r.Result.OperatorLog != "" && r.Result.Verdict != experiment.Resilient {
		lines = append(lines, Line("The operator's output is in "+r.Result.OperatorLog))
	}
	for line := range strings.Lines(r.Note) {
		lines = append(lines, Line(line))
	}
	if r.Rerun != "" {
		lines = append(lines, Line("To run it again: "+r.Rerun))
	}
	if r.ByHand != "" {
		lines = append(lines, Line("To see it with kubectl alone, which undoes nothing: "+r.ByHand))
	}
	return lines
}

func component(r runs.Run) string { return cmp.Or(r.Component, r.Target) }

func faultAndDetail(r runs.Run) string { return strings.TrimSpace(r.Fault + " " + r.Detail) }

// fact is a labelled value.
type fact struct{ Label, Value string }

// facts lists what is known of a run, apart from its findings and its timeline.
func facts(r runs.Run) (known []fact) {
	add := func(label, value string) {
		if value != "" {
			known = append(known, fact{label, value})
		}
	}
	if r.Job != "" {
		add("Job", r.Namespace+"/"+r.Job)
	} else if r.Local {
		add("Job", "none: it ran with --local")
	}
	add("Fault", faultAndDetail(r))
	add("Target", r.Target)
	add("Danger", string(r.Danger))
	add("Requester", r.Requester)
	if !r.CreatedAt.IsZero() {
		add("Submitted", timestamp(r.CreatedAt))
	}
	result := r.Result
	if result == nil {
		return known
	}
	add("Recovery", recovery(r))
	add("Recovered by", result.RecoveredBy)
	if !result.InjectedAt.IsZero() {
		add("Reconciles", fmt.Sprint(result.ReconcileCycles))
	}
	add("Cleanup", string(result.Cleanup))
	add("Plan", strings.Join(result.Plan, "; "))
	add("To restore", strings.Join(result.ToRestore, ", "))
	add("Operator's log", result.OperatorLog)
	add("Missing", strings.Join(result.Missing, ", "))
	return known
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// Count reads as "1 experiment" or "2 experiments".
var Count = experiment.Count
