package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/snapback-chaos/snapback/internal/audit"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/fault"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/manifest"
	"github.com/snapback-chaos/snapback/internal/runs"
	"github.com/snapback-chaos/snapback/internal/suite"
)

type auditOptions struct {
	session
	timing                      fieldFlags
	manager, operator, selector string
	faults                      []string
	allowDangerous, dryRun, yes bool
}

func (a *app) audit() *cobra.Command {
	var o auditOptions
	cmd := &cobra.Command{
		Use: "audit -n NAMESPACE", Short: "Find what an operator fails to repair, with no configuration", Args: cobra.NoArgs,
		Long: `Find what an operator fails to repair, with no configuration.

It finds the field managers at work in a namespace and what each one wrote, shows a plan of faults on those fields,
and runs it once you confirm. The report is a grid of objects by fault.`,
		Example: `  kubectl snapback audit -n shop
  kubectl snapback audit -n shop --allow-dangerous --yes --report audit.html
  kubectl snapback audit -n shop --dry-run -o yaml > chaos/shop.yaml`,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runAudit(cmd.Context(), o) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.manager, "manager", "", "audit only the field managers with this prefix")
	flags.StringVar(&o.operator, "operator", "", "audit only this workload, given as `NAMESPACE/KIND/NAME`, and watch it for crashes")
	flags.StringVarP(&o.selector, "selector", "l", "", "audit only objects with these labels")
	flags.StringSliceVar(&o.faults, "faults", nil, "plan only these faults, such as config-drift,label-stomping")
	flags.BoolVar(&o.allowDangerous, "allow-dangerous", false, "also plan faults whose danger is high, such as deletions")
	flags.BoolVar(&o.dryRun, "dry-run", false, "only show the plan or, with -o yaml or json, its Jobs")
	flags.BoolVarP(&o.yes, "yes", "y", false, "run the plan without asking")
	o.timing = addFieldFlags(cmd, overrides(func(name string) bool {
		return slices.Contains([]string{"recoveryTimeout", "ttl", "settle", "maxReconcileCycles"}, name)
	}))
	o.addFlags(cmd, "grid")
	o.addSuiteFlags(cmd, 16)
	return cmd
}

func (a *app) auditScope(o auditOptions) (scope audit.Options, err error) {
	scope = audit.Options{Manager: o.manager, AllowDangerous: o.allowDangerous}
	if scope.Namespace, err = a.targetNamespace(); err != nil {
		return scope, err
	}
	if scope.Selector, err = labels.Parse(o.selector); err != nil {
		return scope, fmt.Errorf("--selector: %w", err)
	}
	for _, name := range o.faults {
		definition, found := fault.Find(name)
		if !found {
			return scope, fmt.Errorf("--faults: %w", unknownFault(name))
		}
		scope.Faults = append(scope.Faults, definition)
	}
	// The flags that become fields are read as those of any experiment.
	sample := manifest.New("", manifest.Place{})
	sample.Set("type", "NamespaceDeletion")
	sample.Set("namespace", scope.Namespace)
	sample.Set("operator", o.operator)
	sample.Set("manager", o.manager)
	o.timing.apply(sample)
	spec, problems := experiment.Parse(sample.Annotations)
	for _, problem := range problems {
		err = errors.Join(err, fmt.Errorf("--%s: %s", flagName(problem.Field), problem.Message))
	}
	scope.Operator = spec.Operator
	return scope, err
}

func (a *app) runAudit(ctx context.Context, o auditOptions) error {
	scope, err := a.auditScope(o)
	if err = errors.Join(err, o.prepare(a)); err != nil {
		return err
	}
	client, err := a.connect()
	if err != nil {
		return err
	}
	plan, err := audit.Prepare(ctx, client, scope)
	if err != nil {
		return err
	}
	for _, item := range plan.Items {
		o.timing.apply(item.Experiment)
	}
	if err := plan.Vet(ctx, client, a.jobNamespace, o.allowDangerous); err != nil && o.dryRun {
		a.say("warning: admission was not asked about the plan: %v", err)
	} else if err != nil {
		return err
	}

	asJobs, planTo := o.output == "yaml" || o.output == "json", a.ErrOut
	if o.dryRun && !asJobs {
		planTo = a.Out
	}
	admitted, err := showPlan(planTo, plan, scope.Namespace)
	switch {
	case err != nil:
		return err
	case len(admitted) == 0:
		return fmt.Errorf("there is nothing that an audit can test in %s", scope.Namespace)
	case o.dryRun && asJobs:
		return manifest.Write(a.Out, admitted, a.jobNamespace, o.output == "json")
	case o.dryRun:
		return nil
	}
	if err := a.clearToRun(ctx, client, plan, o.yes); err != nil {
		return err
	}
	if o.title == "" {
		o.title = "Audit of " + scope.Namespace
	}
	return o.conduct(ctx, a, client, len(admitted), func(ctx context.Context, s suite.Suite, driver runs.Driver) []runs.Run {
		return plan.Run(ctx, s, driver, func(e manifest.Experiment) *batchv1.Job { return o.job(a, e) })
	})
}

func (a *app) clearToRun(ctx context.Context, client *kube.Client, plan audit.Plan, yes bool) error {
	for _, manager := range plan.Managers {
		if manager.Operator != nil && !audit.Up(ctx, client, *manager.Operator) {
			return fmt.Errorf("the operator, %s, has no Ready pod", manager.Operator)
		}
	}
	if err := runs.Probe(ctx, client, a.jobNamespace); err != nil || yes {
		return err
	}
	return a.confirm()
}
