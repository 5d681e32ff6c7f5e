//go:build cluster

package integration

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/state"
)

// leaves is an object's content as a flat list of values, by path. It is the tests' own way to compare objects, and takes
// from the product only the notation of a path.
type leaves map[string]leaf

// leaf has no value if the field is absent.
type leaf struct {
	path  state.Path
	value string
}

func leavesOf(object *unstructured.Unstructured) leaves {
	all := leaves{}
	if object == nil {
		return all
	}
	for key, content := range object.Object {
		if key != "metadata" && key != "status" && key != "kind" && key != "apiVersion" {
			all.add(state.Keys(key), content)
		}
	}
	for group, values := range map[string]map[string]string{"labels": object.GetLabels(), "annotations": object.GetAnnotations()} {
		for key, value := range values {
			if !strings.HasPrefix(key, kube.Prefix) && key != "deployment.kubernetes.io/revision" {
				all.add(state.Keys("metadata", group, key), value)
			}
		}
	}
	for _, finalizer := range object.GetFinalizers() {
		all.add(state.Keys("metadata", "finalizers").Then(state.Member(finalizer)), true)
	}
	for _, owner := range object.GetOwnerReferences() {
		all.add(state.OwnerReferences.Then(state.Named(owner.Name)), true)
	}
	return all
}

func (all leaves) add(at state.Path, content any) {
	if fields, isMap := content.(map[string]any); isMap {
		for key, field := range fields {
			all.add(at.Keys(key), field)
		}
		return
	}
	items, _ := content.([]any)
	named := false
	for _, item := range items {
		switch fields, _ := item.(map[string]any); {
		case fields["port"] != nil:
			named = true
			all.add(at.Then(fieldpath.KeyElementByFields("port", fields["port"], "protocol", fields["protocol"])), item)
		case fields["name"] != nil:
			named = true
			all.add(at.Then(state.Named(fields["name"].(string))), item)
		}
	}
	if !named && content != nil {
		all[at.String()] = leaf{at, string(state.ValueOf(content))}
	}
}

func (all leaves) differing(other leaves) []string {
	both := maps.Clone(all)
	maps.Copy(both, other)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool { return all[name].value == other[name].value })
}

// optional lists the fields that any writer may set to any text, or leave out.
func (all leaves) optional() (paths []state.Path) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if path := all[name].path; path.Under("data") || path.Under("metadata", "labels") || path.Under("metadata", "annotations") {
			paths = append(paths, path)
		}
	}
	return paths
}

func (all leaves) has(prefix state.Path) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(all)), func(l leaf) bool { return l.path.HasPrefix(prefix) })
}

// independentDifferences is what a result should say of one object. A new UID is no difference if the fault deleted it.
func independentDifferences(ref kube.Ref, before, after *unstructured.Unstructured, deleted bool) (found []experiment.Difference) {
	switch {
	case before == nil && after == nil:
		return nil
	case before == nil:
		return append(found, differs(ref, "", experiment.Added))
	case after == nil:
		return append(found, differs(ref, "", experiment.Removed))
	case before.GetUID() != after.GetUID() && !deleted:
		if found = append(found, differs(ref, "", experiment.Replaced)); ref.Is(kube.Pod) {
			return found
		}
	}
	was, now := leavesOf(before), leavesOf(after)
	for _, name := range was.differing(now) {
		path := was[name].path
		if path == nil {
			path = now[name].path
		}
		if path.HasPrefix(state.OwnerReferences) {
			path = state.OwnerReferences
		}
		// An item that only one side has is one difference.
		for i := 0; i < len(path); i++ {
			if path[i].Key != nil && was.has(path[:i+1]) != now.has(path[:i+1]) {
				path = path[:i+1]
			}
		}
		d := differs(ref, path.String(), experiment.Changed)
		if !was.has(path) {
			d.Change = experiment.Added
		} else if !now.has(path) {
			d.Change = experiment.Removed
		}
		if !slices.Contains(found, d) {
			found = append(found, d)
		}
	}
	return found
}
