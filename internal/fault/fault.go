// Package fault declares what can be broken. A fault has a file of its own, with its fields, its danger, the rights
// that it needs and the changes that it plans. It reads the cluster and never writes: rollback does that.
package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/snapback-chaos/snapback/internal/access"
	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// All lists every fault, in the order that docs and help show them.
var All = []*Definition{
	configDrift, namespaceDeletion, secretDeletion, leaderElectionDisrupt, resourceDeletion, podKill, crdMutation,
	labelStomping, ownerRefOrphan, deploymentScaleZero, imageCorrupt, crashLoopInject, rbacRevoke, webhookDisrupt,
	finalizerBlock, quotaExhaustion, pdbBlock, networkPartition,
}

// Types lists the type of every fault, in the order of All.
func Types() []string {
	var types []string
	for _, d := range All {
		types = append(types, d.Type)
	}
	return types
}

// Danger is how much a fault can hurt, and how much an experiment's author acknowledges.
type Danger string

// The danger levels.
const (
	Low    Danger = "low"
	Medium Danger = "medium"
	High   Danger = "high"
)

// Dangers lists the levels in rising order.
var Dangers = []Danger{Low, Medium, High}

// Below reports whether d is the lesser level.
func (d Danger) Below(other Danger) bool {
	return slices.Index(Dangers, d) < slices.Index(Dangers, other)
}

// Expectation is what an operator must do about a fault to pass.
type Expectation string

// The expectations.
const (
	Restore  Expectation = "Restore"
	Either   Expectation = "Either"
	Tolerate Expectation = "Tolerate"
)

// Range is an inclusive span of whole numbers.
type Range struct {
	Min int64 `json:"min"`
	Max int64 `json:"max"`
}

// Typical is what a healthy operator usually needs. It is for readers, and sways no verdict.
type Typical struct {
	RecoveryMillis  Range `json:"recoveryMillis"`
	ReconcileCycles Range `json:"reconcileCycles"`
}

// Definition declares a type of fault.
type Definition struct {
	// Type is the value of the type annotation, and Template the name of the chart's template.
	Type, Template string
	Summary        string
	Danger         Danger
	Expect         Expectation
	// TTL and RecoveryTimeout replace the usual defaults, unless zero.
	TTL, RecoveryTimeout time.Duration
	Typical              *Typical
	Fields               []Field
	// Rules are the writes that the injector and the sweeper need in a target's namespace, and ClusterRules those
	// outside any namespace. The injector's reads are granted apart, since checks may name any kind.
	Rules, ClusterRules []rbacv1.PolicyRule
	// Marks is the type of object on which the fault leaves its own rollback, for the sweeper to look for, if any.
	Marks *kube.Type

	aim func(in *Input) Fault
}

// Find looks a fault up by type or template name, in any letter case.
func Find(name string) (*Definition, bool) {
	name = strings.TrimSpace(name)
	for _, d := range All {
		if strings.EqualFold(d.Type, name) || strings.EqualFold(d.Template, name) {
			return d, true
		}
	}
	return nil, false
}

// New aims the fault at the target that the input names. What is wrong with the fields ends up in in.Problems.
func (d *Definition) New(in *Input) Fault {
	in.Declare(d.Fields...)
	f := d.aim(in)
	f.Definition = d
	in.Report("kind", f.accept())
	return f
}

// Fault is a definition with its fields filled in.
type Fault struct {
	*Definition
	Action change.Action
	// Target has no name when Selector picks the objects, and no resource before Resolve when its kind is not built in.
	Target kube.Ref
	// Selector picks the targets or, for a fault that creates an object, the pods that it is to affect.
	Selector string
	// Hold is how long the fault is to stand, in place of the recovery timeout, unless zero.
	Hold time.Duration

	// suits refuses a type of target that the fault cannot be trusted with.
	suits func(kube.Type) error
	plan  func(ctx context.Context, client *kube.Client, target kube.Ref) (Plan, error)
}

// Plan is what a fault will do to the cluster as it stands.
type Plan struct {
	Changes []change.Change
	// Proof is nil when the changes themselves are the effect.
	Proof *Proof
}

// Proof shows that a fault which depends on some enforcer has taken effect.
type Proof struct {
	Bites func(context.Context) (bool, error)
	// Otherwise explains a fault that never bites.
	Otherwise string
}

// ErrNoEffect is wrapped by the error for a fault that would change nothing.
var ErrNoEffect = errors.New("the fault would have no effect")

// Resolve completes the target from the cluster's discovery. Rules must be checked against the fault it returns.
func (f Fault) Resolve(client *kube.Client) (Fault, error) {
	t, err := client.Resolve(f.Target.Type)
	if err != nil {
		return f, err
	}
	f.Target = t.Named(f.Target.Namespace, f.Target.Name)
	return f, f.accept()
}

// ErrUnsuitable is wrapped by the error for a kind of target that the fault refuses.
var ErrUnsuitable = errors.New("unsuitable target")

func (f Fault) accept() error {
	if f.suits == nil {
		return nil
	}
	if err := f.suits(f.Target.Type); err != nil {
		return fmt.Errorf("%w: %w", ErrUnsuitable, err)
	}
	return nil
}

// Needs lists the rights that a person would need to do this resolved fault by hand.
func (f Fault) Needs() []access.Need {
	collection := f.Target.Collection()
	var needs []access.Need
	switch f.Action {
	case change.Set:
		// A patch answers with the whole object, so this covers reading it.
		needs = []access.Need{{Verb: "patch", Ref: f.Target}}
	case change.Delete, change.Kill:
		needs = []access.Need{{Verb: "delete", Ref: f.Target}}
	case change.Create:
		return []access.Need{{Verb: "create", Ref: collection}, {Verb: "list", Ref: kube.Pod.Named(f.Target.Namespace, "")}}
	}
	if f.Selector != "" {
		needs = append(needs, access.Need{Verb: "list", Ref: collection})
	}
	return needs
}

// Plan reads the resolved fault's targets and says what to change.
func (f Fault) Plan(ctx context.Context, client *kube.Client) (Plan, error) {
	return f.plan(ctx, client, f.Target)
}
