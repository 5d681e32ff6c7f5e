package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/snapback-chaos/snapback/internal/admission/policy"
	"github.com/snapback-chaos/snapback/internal/engine/fault"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/state"
)

// Probe is one fault on a target, as an experiment that can also run alone.
type Probe struct {
	Name string
	Spec experiment.Spec
	// Refusal says why admission will not run it, if it will not.
	Refusal string
	// onlyDangerous means that --allow-dangerous would lift the refusal.
	onlyDangerous bool

	target *Target
	group  group
	// path and value are what it writes. A nil value removes.
	path  state.Path
	value state.Value
	// fields are the operator's fields that it tests.
	fields []state.Path
}

// group is the probes of one object that may share a write. An operator's watch can tell the groups apart, so a change
// in one must not get the credit for waking it to repair another.
type group int

const (
	label group = iota
	annotation
	owner
	content
	// items removes list items, which is how the fields that identify them are tested.
	items
	template
	templateItems
	deletion
	// whole is a fault that only the engine can judge: a killed pod, or a deleted namespace.
	whole
)

func (g group) inTemplate() bool { return g == template || g == templateItems }

func (g group) removesItem() bool { return g == items || g == templateItems }

// planner plans the probes of one target.
type planner struct {
	Cluster
	*Target
	audit      experiment.Spec
	autoscaled bool
}

func (p planner) plan(ctx context.Context) error {
	for _, probe := range append(p.fieldProbes(), p.objectProbes()...) {
		dangerous := p.dangerous(probe)
		switch faults := p.audit.Audit.Faults; {
		case len(faults) > 0 && !slices.Contains(faults, probe.Spec.Fault.Type):
			p.skip(notSelected, probe.fields...)
		case dangerous && !p.audit.AllowDangerous:
			p.skip(needsDangerous, probe.fields...)
		default:
			p.describe(probe, dangerous)
			p.Probes = append(p.Probes, probe)
		}
	}
	if err := p.chooseValues(ctx); err != nil {
		return err
	}
	// A field that cannot be changed by itself must still come back with its list item.
	p.Skipped = slices.DeleteFunc(p.Skipped, func(s Skipped) bool {
		at := slices.IndexFunc(p.Probes, func(probe *Probe) bool { return probe.group.removesItem() && s.Field.HasPrefix(probe.path) })
		covered := at >= 0 && (s.Reason == noOtherValue || s.Reason == wouldLoosen)
		if covered {
			p.Probes[at].fields = append(p.Probes[at].fields, s.Field)
		}
		return covered
	})
	return nil
}

func (p planner) skip(reason string, fields ...state.Path) {
	for _, field := range fields {
		p.Skipped = append(p.Skipped, Skipped{field, reason})
	}
}

func (p planner) dangerous(probe *Probe) bool {
	f, path := probe.Spec.Fault, probe.path
	switch {
	case fault.Of(f).Danger == experiment.High:
		return true
	case path == nil, path.Under("metadata"):
		return false
	}
	// What a change to a custom resource sets off is not known.
	return restartsPods(p.object, path) || p.Group == kube.RBACGroup || !scheme.Scheme.IsGroupRegistered(p.Group)
}

// objectProbes are the faults on the object as a whole.
func (p planner) objectProbes() []*Probe {
	probe := func(name string, g group, f experiment.Fault) []*Probe {
		return []*Probe{{Name: name, group: g, Spec: experiment.Spec{Fault: f}}}
	}
	switch {
	case p.keep, holdsData(p.object), guards(p.object):
		return nil
	case p.Is(kube.Namespace):
		return probe("delete", whole, experiment.Fault{Type: "NamespaceDeletion"})
	case p.Is(kube.Secret):
		return probe("delete", deletion, experiment.Fault{Type: "SecretDeletion"})
	case !p.Is(kube.Pod):
		return probe("delete", deletion, experiment.Fault{Type: "ResourceDeletion"})
	}
	selector := labels.Set{}
	for _, path := range p.written {
		if path.Under("metadata", "labels") && len(path) == 3 {
			selector[path.Key(2)] = p.GetLabels()[path.Key(2)]
		}
	}
	if len(selector) == 0 || !fault.Replaceable(p.Unstructured) || !kube.HasCondition(p.Unstructured, "Ready", "True") {
		return nil
	}
	return probe("kill", whole, experiment.Fault{Type: "PodKill", Target: p.Collection(), Selector: selector.String(), Count: 1})
}

// describe completes a probe's name and its experiment.
func (p planner) describe(probe *Probe, dangerous bool) {
	f, d := probe.Spec.Fault, fault.Of(probe.Spec.Fault)
	spec := d.Defaults()
	f.Target = cmp.Or(f.Target, p.Ref)
	spec.Fault, spec.Namespace, spec.Expect = f, cmp.Or(p.Home(), metav1.NamespaceDefault), experiment.Restore
	spec.Manager, spec.Operator, spec.DangerLevel = p.operator.prefix, p.operator.Workload, d.Danger
	if spec.Command = p.audit.Command; dangerous {
		spec.DangerLevel, spec.AllowDangerous = experiment.High, true
	}
	// A Job that is saved from the plan must not add a field that the operator has since dropped.
	spec.RequireExisting = probe.path != nil && probe.path.Get(p.Unstructured) != nil
	if p.Is(kube.Secret) {
		spec.Checks = ownerReadyCheck(p.ancestors)
	}
	defaults := fault.Of(p.audit.Fault).Defaults()
	if spec.Settle, spec.MaxReconcileCycles = p.audit.Settle, p.audit.MaxReconcileCycles; p.audit.TTL != defaults.TTL {
		spec.TTL = p.audit.TTL
	}
	if p.audit.RecoveryTimeout != defaults.RecoveryTimeout {
		spec.RecoveryTimeout = p.audit.RecoveryTimeout
	}
	// A generated name would differ from one audit to the next, and no expect file could match it.
	name := cmp.Or(strings.TrimSuffix(p.GetGenerateName(), "-"), p.Name)
	spec.Component = p.Kind + "/" + name
	spec.Description = fmt.Sprintf("%s should restore %s after %s.", spec.Manager, spec.Component, probe.harm())
	probe.Name, probe.Spec, probe.target = experiment.Name(withoutUIDs(p.Kind+" "+name+" "+probe.Name)), spec, p.Target
}

// harm completes "… should restore Service/web after".
func (p *Probe) harm() string {
	switch {
	case p.Spec.Fault.Type == "PodKill":
		return "it is killed"
	case p.path == nil:
		return "it is deleted"
	case p.group == owner || p.group.removesItem():
		return p.Field() + " is removed"
	}
	return p.Field() + " is changed"
}

// Field names what the probe breaks, or is empty for the whole object.
func (p *Probe) Field() string { return p.path.String() }

// admit applies the admission rules, so that the plan shows what will really run. Where the namespace or the scope makes a
// mild fault dangerous, it acknowledges that only if the user has.
func (p planner) admit(ctx context.Context, probe *Probe) (err error) {
	try := func(ctx context.Context) error {
		if err = p.Admit(ctx, probe.Spec); policy.Refusal(err) != nil {
			return nil
		}
		return err
	}
	if api.RetryUntilTimeout(ctx, try) == nil && p.dropUnreadable(probe, policy.Refusal(err)) {
		_ = api.RetryUntilTimeout(ctx, try)
	}
	if p.audit.AllowDangerous && policy.Refusal(err).Has(policy.Danger) {
		probe.Spec.DangerLevel, probe.Spec.AllowDangerous = experiment.High, true
		_ = api.RetryUntilTimeout(ctx, try)
	}
	switch refusal := policy.Refusal(err); {
	case refusal.Only(policy.Overlap):
	case refusal.Only(policy.Danger):
		probe.onlyDangerous = true
		probe.Refusal = fmt.Sprintf("any fault on %s needs --allow-dangerous", p.Ref)
	case deliberate(err):
		probe.Refusal = strings.ReplaceAll(refusal.Error(), "\n", "; ")
	default:
		return err
	}
	return nil
}

// dropUnreadable takes out the check and the operator that the audit added by itself, if the chart keeps a Job from
// reading them. The Job's own plan would lack them, and so would run the fault that this plan showed as refused.
func (p planner) dropUnreadable(probe *Probe, refusal policy.Violations) (dropped bool) {
	for _, violation := range refusal {
		switch {
		case violation.Rule != policy.Namespace:
		case violation.Field == "checks":
			probe.Spec.Checks, dropped = nil, true
		case violation.Field == "operator" && p.audit.Operator == nil:
			probe.Spec.Operator, dropped = nil, true
		}
	}
	return dropped
}

// admissionKey is the same for the probes of one object that the rules treat alike.
func (p *Probe) admissionKey() string {
	return fmt.Sprint(p.Spec.Fault.Type, p.Spec.DangerLevel, p.path.Under("spec", "template"))
}

// excludes reports whether two probes cannot stand together: a write to a binding is authorized by reading its role.
func (p *Probe) excludes(other *Probe) bool {
	deletesRole := func(p *Probe) bool { return p.group == deletion && p.target.Is(kube.Role, kube.ClusterRole) }
	onBinding := func(p *Probe) bool { return p.target.Is(kube.RoleBinding, kube.ClusterRoleBinding) }
	return deletesRole(p) && onBinding(other) || deletesRole(other) && onBinding(p)
}
