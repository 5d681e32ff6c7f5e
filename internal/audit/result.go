package audit

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/snapback-chaos/snapback/internal/engine/fault"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/runs"
)

// finding explains why a fault stood for the whole timeout.
func finding(cause experiment.Code, probe *Probe, timeout time.Duration) experiment.Finding {
	seen := map[experiment.Code]string{
		experiment.NotWatched:       "it is repaired only when something else wakes the operator",
		experiment.NotReconciled:    "the operator repairs other fields of this object",
		experiment.ReconcileBlocked: "while the fault stands, the operator's other repairs stop too",
		experiment.NotDetected:      "nothing shows that the operator looks at it",
	}
	what := probe.Spec.Fault.TargetName() + " was not made again"
	if probe.path != nil {
		what = fmt.Sprintf("%s of %s was not repaired", probe.Field(), probe.target.Ref)
	}
	return experiment.Finding{
		Code: cause, Message: fmt.Sprintf("%s in %s; %s", what, timeout, seen[cause]),
		Fields: []experiment.Field{{Object: probe.Spec.Fault.TargetName(), Path: probe.Field()}},
	}
}

// settledLines says, for each object, what became of some probes.
func settledLines(probes []*Probe, outcomes map[*Probe]outcome) (lines []string) {
	word := func(p *Probe) string {
		switch o := outcomes[p]; {
		case o.skipped != "":
			return "not tested"
		case o.result.Verdict == experiment.Resilient || len(o.result.Findings) == 0:
			return string(o.result.Verdict)
		default:
			return string(o.result.Findings[0].Code)
		}
	}
	for _, own := range byTarget(probes) {
		var counts []string
		for _, alike := range groupBy(own, word) {
			counts = append(counts, fmt.Sprint(len(alike), " ", word(alike[0])))
		}
		lines = append(lines, fmt.Sprintf("%s: %s", own[0].target.Ref, strings.Join(counts, ", ")))
	}
	return lines
}

// Admitted lists the probes that will run.
func (p *Plan) Admitted() []*Probe {
	admitted, _ := partition(p.Probes(), func(probe *Probe) bool { return probe.Refusal == "" })
	return admitted
}

// Empty is the error for a plan that would test nothing.
func (p *Plan) Empty() error {
	if len(p.Admitted()) > 0 {
		return nil
	}
	why := "each fault was left out or refused; --dry-run gives the reasons"
	if len(p.Targets) == 0 {
		why = "no object was found that an operator made; if there is one, name its --operator or --manager"
	}
	return fmt.Errorf("there is nothing that an audit can test in %s: %s", cmp.Or(p.spec.Namespace, "any namespace"), why)
}

func (p *Plan) String() string {
	sound, failing := p.Estimate()
	coverage := p.Coverage()
	return fmt.Sprintf("%s on %s, which test %d of %s; about %s, or %s if there are failures, plus the time that pods need to start",
		experiment.Count(len(p.Admitted()), "fault"), experiment.Count(len(p.Targets), "object"), coverage.Tested, experiment.Count(coverage.Total, "field"), sound, failing)
}

// Coverage counts the fields that the plan would test.
func (p *Plan) Coverage() experiment.Coverage {
	return p.coverage(func(*Probe) string { return "" })
}

// coverage takes the reason for which an admitted probe was not tested, or "".
func (p *Plan) coverage(skipped func(*Probe) string) experiment.Coverage {
	c := experiment.Coverage{NotTested: map[string]int{}}
	add := func(reason string, fields int) {
		if c.Total += fields; reason == "" {
			c.Tested += fields
		} else if fields > 0 {
			c.NotTested[reason] += fields
		}
	}
	for _, t := range p.Targets {
		for _, field := range t.Skipped {
			add(field.Reason, 1)
		}
		for _, probe := range t.Probes {
			switch {
			case probe.onlyDangerous:
				add(needsDangerous, len(probe.fields))
			case probe.Refusal != "":
				add(refused, len(probe.fields))
			default:
				add(skipped(probe), len(probe.fields))
			}
		}
	}
	return c
}

// ownValue matches the values of a fault that owe nothing to the cluster.
var ownValue = regexp.MustCompile(`^(|null|0)$|` + drifted + "|" + regexp.QuoteMeta(fault.CorruptImage))

// result gives unfinished, if it has a verdict, to each probe with no outcome. An error thus never reads as not tested.
func (p *Plan) result(outcomes map[*Probe]outcome, unfinished experiment.Result) experiment.Result {
	series := experiment.Series{Notes: p.Notes}
	for _, probe := range p.Probes() {
		part := runs.PartOf(probe.Name, probe.Spec)
		part.Field, part.Alike = probe.Field(), probe.target.Alike
		switch o, done := outcomes[probe]; {
		case probe.Refusal != "":
			part.Note = probe.Refusal
		case o.skipped != "":
			part.Note = o.note
		case done:
			// A value that was worked out from the original would give that away.
			if part.Result = &o.result; !o.result.Passed() && ownValue.MatchString(probe.Spec.Fault.Value) {
				part.Spec = &probe.Spec
			}
		case p.spec.DryRun:
			part.Result = new(experiment.NewResult())
			part.Result.Verdict = experiment.DryRun
		default:
			part.Result = new(unfinished)
		}
		series.Parts = append(series.Parts, part)
	}
	if unfinished.Verdict != "" && len(outcomes) == len(p.Admitted()) {
		series.Parts = append(series.Parts, experiment.Part{Name: "audit", Fault: p.spec.Fault.Type, Target: p.spec.Fault.TargetName(), Result: &unfinished})
	}
	series.Fields = new(p.coverage(func(probe *Probe) string {
		if o, done := outcomes[probe]; !p.spec.DryRun && (!done || o.result.Verdict == experiment.Inconclusive) {
			return noVerdict
		}
		return outcomes[probe].skipped
	}))
	var findings []experiment.Finding
	for _, cause := range runs.Causes(runs.Expand([]runs.Run{{Result: &experiment.Result{Series: &series}}})) {
		findings = append(findings, cause.Finding())
	}
	return series.Result(time.Now(), findings...)
}
