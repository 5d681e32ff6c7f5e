package audit

import (
	"slices"

	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/runs"
)

// isolation is how much of the cluster an experiment has to itself.
type isolation int

const (
	// ownObject overlaps with faults on any other object.
	ownObject isolation = iota
	// ownFamily overlaps with none on objects that the same reconcile keeps.
	ownFamily
	// ownOperator overlaps with none against the same operator.
	ownOperator
)

// trial is an item, and its last run.
type trial struct {
	Item
	isolation isolation
	run       runs.Run
	doubt     doubt
}

func (i Item) sameOperator(o Item) bool {
	a, b := i.manager.Operator, o.manager.Operator
	return i.manager.prefix == o.manager.prefix || a != nil && b != nil && *a == *b
}

// sameFamily takes an object with no owner for a relative of all that its operator keeps.
func (i Item) sameFamily(o Item) bool {
	if len(i.ancestors) == 0 || len(o.ancestors) == 0 {
		return i.sameOperator(o)
	}
	return i.root() == o.root()
}

// root is the topmost owner, or zero.
func (i Item) root() (ref kube.Ref) {
	if len(i.ancestors) > 0 {
		ref = i.ancestors[len(i.ancestors)-1]
	}
	return ref
}

// restsOn reports whether another's target is this one's, or holds it, owns it or is the role that it binds.
func (i Item) restsOn(o Item) bool {
	return i.target.Overlaps(o.target) || slices.ContainsFunc(i.ancestors, o.target.Overlaps) || i.role == o.target
}

func (t trial) conflicts(o trial) bool {
	apart := max(t.isolation, o.isolation)
	return t.restsOn(o.Item) || o.restsOn(t.Item) || apart >= ownFamily && t.sameFamily(o.Item) || apart >= ownOperator && t.sameOperator(o.Item)
}
