package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapback-chaos/snapback/internal/admission/policy"
	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/engine/fault"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/plugin/manifest"
)

// runFault is the command for one fault, made from its declaration.
func (a *app) runFault(d *fault.Definition) *cobra.Command {
	o := runOptions{parallel: 1}
	var fields fieldFlags
	arg := argumentOf(d)
	cmd := &cobra.Command{
		Use: d.Template + " " + arg.usage(), Aliases: []string{d.Type}, GroupID: "faults",
		Short: fmt.Sprintf("%s (%s)", d.Summary, d.Danger),
		Long:  fmt.Sprintf("%s.\n\nIts danger is %s. The argument stands for the flags that name the target.", d.Summary, d.Danger),
		Args:  beforeDash(cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			args, err := o.takeCommand(cmd, args)
			if err != nil {
				return err
			}
			e := manifest.New(d.Template, manifest.Place{})
			e.Set("type", d.Type)
			e.Set("dangerLevel", string(d.Danger))
			namespace, err := a.namespaceFor(arg)
			if err != nil {
				return err
			}
			e.Set("namespace", namespace)
			fields.apply(e)
			o.operator.apply(cmd, e)
			if len(args) > 0 {
				if err := a.setTarget(e, arg, args[0]); err != nil {
					return err
				}
			}
			if err := a.expandDuring(cmd, e); err != nil {
				return err
			}
			spec, problems := e.Parse()
			if len(problems) == 0 && spec.DangerLevel == experiment.High && !spec.AllowDangerous {
				return fmt.Errorf("[%s] the danger is high; confirm it with --allow-dangerous", policy.Danger)
			}
			if fault.Of(spec.Fault).Action != change.Create {
				e.Name = experiment.Name(d.Template + "-" + spec.Fault.Target.Name)
			}
			return a.runAll(cmd.Context(), o, []manifest.Experiment{e})
		},
	}
	cmd.Flags().SortFlags = false
	fields = addFieldFlags(cmd, slices.Concat(d.Fields, commonFields(d)))
	o.addFlags(cmd)
	return cmd
}

// targetArgument says which of a fault's fields its argument fills.
type targetArgument struct {
	// kind is empty for a fault whose target has a fixed type.
	kind, name string
}

func argumentOf(d *fault.Definition) targetArgument {
	first := func(names ...string) string {
		for _, field := range d.Fields {
			if slices.Contains(names, field.Name) {
				return field.Name
			}
		}
		return ""
	}
	if d.Action == change.Intercept {
		return targetArgument{name: "operator"}
	} else if len(d.Fields) == 0 {
		return targetArgument{name: annotations.NamespaceField.Name}
	}
	return targetArgument{first("kind", "resourceType", "bindingType"), first("name", "labelSelector", "bindingName", "webhookName", "quotaName")}
}

func (a targetArgument) usage() string {
	if a.kind != "" {
		return "TYPE/NAME"
	}
	return strings.ToUpper(flagName(a.name))
}

// namespaceFor never takes a namespace to delete from the context.
func (a *app) namespaceFor(arg targetArgument) (string, error) {
	if arg.name == annotations.NamespaceField.Name {
		return a.givenNamespace(), nil
	}
	return a.targetNamespace()
}

// setTarget fills fields from an argument such as secret/web-tls, whose type is as kubectl would read it.
func (a *app) setTarget(e manifest.Experiment, arg targetArgument, argument string) error {
	resource, name, typed := strings.Cut(argument, "/")
	if !typed || arg.name == "labelSelector" || arg.name == "operator" {
		return fill(e, arg.name, argument)
	}
	client, err := a.connect()
	if err != nil {
		return err
	}
	t, err := client.ResolveResource(resource)
	if err != nil {
		return fmt.Errorf("look up the type %q: %w", resource, err)
	}
	if err = fill(e, arg.name, name); arg.kind != "" {
		err = errors.Join(err, fill(e, arg.kind, t.Kind))
	}
	if arg.kind == "kind" && e.Field("apiVersion") == "" {
		e.Set("apiVersion", t.APIVersion())
	}
	if t.Is(kube.MutatingWebhooks) && arg.name == "webhookName" {
		err = errors.Join(err, fill(e, "webhookType", "mutating"))
	}
	if spec, _ := e.Parse(); !spec.Fault.Target.Is(t) {
		return errors.Join(err, fmt.Errorf("%s does not apply to %s, a %s", fault.Of(spec.Fault).Template, argument, t.Kind))
	}
	return err
}

// fill refuses to choose between an argument and a flag that disagree.
func fill(e manifest.Experiment, field, value string) error {
	if given := e.Field(field); given != "" && !strings.EqualFold(given, value) {
		return fmt.Errorf("the argument says %q, but --%s says %q", value, flagName(field), given)
	}
	e.Set(field, value)
	return nil
}
