package plugin

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/snapback-chaos/snapback/internal/admission/policy"
	"github.com/snapback-chaos/snapback/internal/audit"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/internal/experiment/runs"
	"github.com/snapback-chaos/snapback/internal/kube/access"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/plugin/manifest"
	"github.com/snapback-chaos/snapback/internal/plugin/report"
)

// planAudit makes the plan with the user's own rights. The audit makes it again when it runs.
func (a *app) planAudit(ctx context.Context, client *api.Client, host runs.Host, spec experiment.Spec, dryRun bool) (*audit.Plan, error) {
	var unasked sync.Once
	return audit.Prepare(ctx, audit.Cluster{Client: client, Requester: access.Self{Client: client}, Admit: func(ctx context.Context, spec experiment.Spec) error {
		err := host.Admit(ctx, runs.Request{Name: "audit-plan", Spec: spec})
		if err != nil && dryRun && policy.Refusal(err) == nil {
			unasked.Do(func() { a.say("warning: admission was not asked about the plan: %v", err) })
			return nil
		}
		return err
	}}, spec)
}

func auditJobs(plan *audit.Plan) (jobs []manifest.Experiment) {
	for _, probe := range plan.Admitted() {
		jobs = append(jobs, manifest.Experiment{Name: probe.Name, Annotations: annotations.Encode(probe.Spec)})
	}
	return jobs
}

// showPlan prints an audit's plan: a line for each object or, in full, for each fault.
func showPlan(to io.Writer, plan *audit.Plan, isCommand, inFull bool) error {
	return report.Columns(to, func(w io.Writer) {
		for _, operator := range plan.Operators {
			watched := "Its workload is not known, so a crash would go unseen: give --operator."
			if isCommand {
				watched = "Snapback assumes that it is the command after --, and watches that for crashes."
			} else if operator.Workload != nil {
				watched = fmt.Sprintf("It is %s, which is watched for crashes.", operator.Workload)
			}
			fmt.Fprintf(w, "The field manager %q made %s. %s\n", report.Line(operator.Manager), experiment.Count(operator.Objects, "object"), watched)
		}
		if inFull {
			listFaults(w, plan)
		} else {
			listObjects(w, plan)
		}
		if plan.Empty() == nil {
			fmt.Fprintf(w, "\nPlanned: %s.\n", plan)
		}
		report.NotTested(w, plan.Coverage())
		notes := slices.Clone(plan.Notes)
		for _, probe := range plan.Probes() {
			if note := "Left out of the plan: " + probe.Refusal; probe.Refusal != "" && !inFull && !slices.Contains(notes, note) && len(notes) < experiment.MostListed {
				notes = append(notes, note)
			}
		}
		for _, note := range notes {
			fmt.Fprintln(w, report.Line(note))
		}
		fmt.Fprintln(w)
	})
}

func listFaults(w io.Writer, plan *audit.Plan) {
	// A namespace's deletion is listed last, as it is run.
	rank := func(probe *audit.Probe) int {
		return slices.Index([]string{"NamespaceDeletion"}, probe.Spec.Fault.Type)
	}
	for i, probe := range slices.SortedStableFunc(slices.Values(plan.Admitted()), func(a, b *audit.Probe) int { return rank(a) - rank(b) }) {
		if i == 0 {
			fmt.Fprintln(w, "\nOBJECT\tFAULT\tDANGER\tEXPERIMENT")
		}
		r := runs.New(probe.Name, "", probe.Spec)
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", report.Line(r.Component), report.Clip(r.Fault+" "+r.Detail), r.Danger, probe.Name)
	}
	heading := "\nOBJECT\tFIELD\tNOT TESTED\n"
	row := func(t *audit.Target, field, reason string) {
		fmt.Fprintf(w, "%s%s\t%s\t%s\n", heading, report.Line(t.Kind+"/"+t.Name), report.Line(field), report.Line(reason))
		heading = ""
	}
	for _, t := range plan.Targets {
		for _, skipped := range t.Skipped {
			row(t, skipped.Field.String(), skipped.Reason)
		}
		for _, probe := range t.Probes {
			if probe.Refusal != "" {
				row(t, cmp.Or(probe.Field(), probe.Spec.Fault.Type), "refused: "+probe.Refusal)
			}
		}
	}
}

func listObjects(w io.Writer, plan *audit.Plan) {
	for i, t := range plan.Targets {
		if i == 0 {
			fmt.Fprintln(w, "\nOBJECT\tFAULTS\tLIKE OBJECTS LEFT OUT")
		}
		admitted := slices.DeleteFunc(slices.Clone(t.Probes), func(p *audit.Probe) bool { return p.Refusal != "" })
		fmt.Fprintf(w, "%s\t%d\t%d\n", report.Line(t.String()), len(admitted), t.Alike)
	}
}

// confirm takes anything but a yes for a no, the end of the input included.
func (a *app) confirm() error {
	fmt.Fprint(a.ErrOut, "These faults are real while they stand. Run them? [y/N] ")
	answer, err := bufio.NewReader(a.In).ReadString('\n')
	if err != nil {
		fmt.Fprintln(a.ErrOut)
	}
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return errors.New("the plan was not confirmed, so nothing was run; --yes runs it unasked")
	}
	return nil
}
