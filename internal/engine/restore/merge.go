package restore

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/managedfields"
	"github.com/snapback-chaos/snapback/internal/state"
)

// merge gives an object that someone else has recreated each field that it lacks and that another manager had set. It
// overwrites nothing, and notes the originals that stay out. It returns the object as it then is.
func (r *attempt) merge(ctx context.Context, ref kube.Ref, original, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	m := merger{ref: ref, original: original, owners: managedfields.IndexOf(original)}
	var merged *unstructured.Unstructured
	update := func(under ...string) error {
		return r.Update(ctx, ref, live, func(object *unstructured.Unstructured) bool { merged = object; return true },
			func(object *unstructured.Unstructured) error { return m.addMissing(object, under) },
			func(*unstructured.Unstructured) error { return nil })
	}
	err := update()
	if apierrors.IsInvalid(err) {
		// The content is immutable, or the old and the new do not go together.
		err = update("metadata")
	}
	if err != nil && !apierrors.IsInvalid(err) {
		return nil, err
	}
	var differences []state.ObjectDifference
	displaced := change.Change{Action: change.Set, Ref: ref, Owners: original.GetManagedFields()}
	for _, d := range state.CompareContent(ref.Type, original, merged) {
		if d.Path.HasPrefix(state.OwnerReferences) || d.Path.Under("metadata", "labels", restoringLabel) {
			continue
		}
		if differences = append(differences, d.In(ref)); d.Before != nil && m.wasChosen(d.Path) {
			displaced.Edits = append(displaced.Edits, change.Edit{Path: d.Path, Original: state.ValueOf(d.Before)})
		}
	}
	r.Outcome.Add(differences, displaced)
	return merged, nil
}

type merger struct {
	ref      kube.Ref
	original *unstructured.Unstructured
	owners   managedfields.Index
}

// wasChosen reports whether a person or an operator had set a field, and not Kubernetes. The API server fills in parts
// of a spec, such as a Service's address, without an owner. A Lease's spec is about its holder, and so is new by nature.
func (m merger) wasChosen(path state.Path) bool {
	if m.ref.Is(kube.Lease) && path.Under("spec") {
		return false
	}
	managers, _ := m.owners.Owners(fieldpath.Path(path))
	if len(managers) == 0 {
		return !path.Under("spec") || m.owners.Empty()
	}
	return slices.ContainsFunc(managers, func(manager string) bool { return !managedfields.IsKubernetes(manager) })
}

func (m merger) addMissing(object *unstructured.Unstructured, under []string) error {
	authors, theirs := managedfields.Authors(object), object.DeepCopy()
	for _, d := range state.CompareContent(m.ref.Type, m.original, theirs) {
		managers, depth := m.owners.Owners(fieldpath.Path(d.Path))
		// A manager that writes an object without a field of its own no longer wants it. A Namespace is often made bare,
		// only to hold other objects, and must not lose such labels as its Pod Security level.
		dropped := len(managers) > 0 && !m.ref.Is(kube.Namespace) &&
			!slices.ContainsFunc(managers, func(manager string) bool { return !slices.Contains(authors, manager) })
		// A map that is managed as a whole, such as a selector, is one value. A list still gets its named members back.
		partOfValue := depth < len(d.Path) && d.Path[:depth].Lookup(theirs) != nil && (depth < len(d.Path)-1 || d.Path[depth].Key == nil)
		switch {
		case d.After != nil || dropped || partOfValue || !d.Path.Under(under...) || !m.wasChosen(d.Path):
		case d.Path.HasPrefix(state.OwnerReferences):
			// The owners' present UIDs are known only later, to finish.
			kube.SetLabel(object, restoringLabel, mergedValue)
		default:
			if err := d.Path.Set(object, state.ValueOf(d.Before)); err != nil {
				return err
			}
		}
	}
	return nil
}
