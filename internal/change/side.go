package change

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// SideEffects lists what would still differ from Before once the edits were reverted in After: what the API server
// fills in or clears along with them. Left there, a default can make the original value invalid.
func (c Change) SideEffects() ([]Edit, error) {
	reverted := c.After.DeepCopy()
	for _, edit := range c.Edits {
		if err := edit.Revert(reverted); err != nil {
			return nil, err
		}
	}
	var edits []Edit
	for _, path := range differences(nil, c.Before.Object, reverted.Object) {
		if !path.Under("metadata") && !path.Under("status") {
			edits = append(edits, Edit{Path: path.pinned(c.Before), Original: path.Get(c.Before), Injected: path.Get(reverted)})
		}
	}
	return edits, nil
}

// differences lists the deepest fields that differ.
func differences(at Path, a, b any) []Path {
	if reflect.DeepEqual(a, b) {
		return nil
	}
	var paths []Path
	mapA, isMapA := a.(map[string]any)
	mapB, isMapB := b.(map[string]any)
	listA, _ := a.([]any)
	listB, _ := b.([]any)
	switch {
	case isMapA && isMapB:
		both := maps.Clone(mapA)
		maps.Copy(both, mapB)
		for _, key := range slices.Sorted(maps.Keys(both)) {
			paths = append(paths, differences(at.Keys(key), mapA[key], mapB[key])...)
		}
	case len(listA) > 0 && len(listA) == len(listB):
		for i := range listA {
			paths = append(paths, differences(at.Then(Step{Index: &i}), listA[i], listB[i])...)
		}
	default:
		paths = []Path{at}
	}
	return paths
}

// pinned picks each list item in the way that will still find it after the edit: by name, since others may move it,
// or by position if it has no name of its own or its name is what changes.
func (p Path) pinned(object *unstructured.Unstructured) Path {
	p = slices.Clone(p)
	for i, step := range p {
		node, _ := p[:i].find(object.Object)
		list, _ := node.([]any)
		at := step.position(list)
		if at < 0 || step.Member != "" {
			continue
		}
		item, _ := list[at].(map[string]any)
		name, _ := item["name"].(string)
		if p[i] = (Step{Named: name}); p[i].position(list) != at || p[i+1:].Under("name") {
			p[i] = Step{Index: &at}
		}
	}
	return p
}
