package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/fault"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/manifest"
	"github.com/snapback-chaos/snapback/internal/policy"
)

// runFault is the command for one fault, made from its declaration.
func (a *app) runFault(d *fault.Definition) *cobra.Command {
	o := runOptions{session: session{parallel: 1}}
	var fields fieldFlags
	aim := aimOf(d)
	cmd := &cobra.Command{
		Use: d.Template + " " + aim.usage(), Aliases: []string{d.Type}, GroupID: "faults",
		Short: fmt.Sprintf("%s (%s)", d.Summary, d.Danger),
		Long:  fmt.Sprintf("%s.\n\nIts danger is %s. The argument stands for the flags that name the target.", d.Summary, d.Danger),
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			e := manifest.New(d.Template, manifest.Place{})
			e.Set("type", d.Type)
			e.Set("dangerLevel", string(d.Danger))
			namespace, err := a.namespaceFor(aim)
			if err != nil {
				return err
			}
			e.Set("namespace", namespace)
			fields.apply(e)
			if len(args) > 0 {
				if err := a.aimAt(e, aim, args[0]); err != nil {
					return err
				}
			}
			spec, problems := experiment.Parse(e.Annotations)
			if len(problems) == 0 && spec.DangerLevel == fault.High && !spec.AllowDangerous {
				return fmt.Errorf("[%s] the danger is high; confirm it with --allow-dangerous", policy.Danger)
			}
			if spec.Fault.Action != change.Create {
				e.Name = manifest.JobName(d.Template + "-" + spec.Fault.Target.Name)
			}
			return a.runAll(cmd.Context(), o, []manifest.Experiment{e})
		},
	}
	cmd.Flags().SortFlags = false
	fields = addFieldFlags(cmd, slices.Concat(d.Fields, commonFields(d)))
	o.addFlags(cmd)
	return cmd
}

// aim says which of a fault's fields its argument fills.
type aim struct {
	// kind is empty for a fault whose target has a fixed type.
	kind, name string
}

func aimOf(d *fault.Definition) aim {
	first := func(names ...string) string {
		for _, field := range d.Fields {
			if slices.Contains(names, field.Name) {
				return field.Name
			}
		}
		return ""
	}
	if len(d.Fields) == 0 {
		return aim{name: fault.NamespaceField.Name}
	}
	return aim{first("kind", "resourceType", "bindingType"), first("name", "labelSelector", "bindingName", "webhookName", "quotaName")}
}

func (a aim) usage() string {
	if a.kind != "" {
		return "TYPE/NAME"
	}
	return strings.ToUpper(flagName(a.name))
}

// namespaceFor never takes a namespace to delete from the context.
func (a *app) namespaceFor(aim aim) (string, error) {
	if aim.name == fault.NamespaceField.Name {
		return a.givenNamespace(), nil
	}
	return a.targetNamespace()
}

// aimAt fills fields from an argument such as secret/web-tls, whose type is as kubectl would read it.
func (a *app) aimAt(e manifest.Experiment, aim aim, argument string) error {
	resource, name, typed := strings.Cut(argument, "/")
	if !typed || aim.name == "labelSelector" {
		return fill(e, aim.name, argument)
	}
	client, err := a.connect()
	if err != nil {
		return err
	}
	t, err := client.ResolveResource(resource)
	if err != nil {
		return fmt.Errorf("look up the type %q: %w", resource, err)
	}
	if err = fill(e, aim.name, name); aim.kind != "" {
		err = errors.Join(err, fill(e, aim.kind, t.Kind))
	}
	if aim.kind == "kind" && e.Field("apiVersion") == "" {
		e.Set("apiVersion", t.APIVersion())
	}
	if t.Is(kube.MutatingWebhooks) && aim.name == "webhookName" {
		err = errors.Join(err, fill(e, "webhookType", "mutating"))
	}
	if spec, _ := experiment.Parse(e.Annotations); !spec.Fault.Target.Is(t) {
		return errors.Join(err, fmt.Errorf("%s does not apply to %s, a %s", spec.Fault.Template, argument, t.Kind))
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
