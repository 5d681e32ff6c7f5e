package managedfields

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"
)

// Index answers who owns a field, in time that does not grow with the object.
type Index struct {
	entries []Entry
	all     *fieldpath.Set
}

// IndexOf decodes an object's managedFields.
func IndexOf(object *unstructured.Unstructured) Index {
	entries := Decode(object.GetManagedFields())
	return Index{entries, union(entries, anyEntry)}
}

// Owners lists the managers that own anything at a path. If the path leads into a map or a list that Kubernetes manages
// as a whole, depth is the number of steps to that; otherwise it is the length of the path.
func (x Index) Owners(path fieldpath.Path) (managers []string, depth int) {
	for set := x.all; depth < len(path); {
		children, found := set.Children.Get(path[depth])
		if !found && !set.Members.Has(path[depth]) {
			return nil, len(path)
		}
		if set, depth = children, depth+1; !found {
			break
		}
	}
	for _, entry := range x.entries {
		below := entry.Fields
		for _, step := range path[:depth] {
			below = below.WithPrefix(step)
		}
		if entry.Fields.Has(path[:depth]) || !below.Empty() {
			managers = append(managers, entry.Manager)
		}
	}
	return managers, depth
}

// Empty reports whether the object has no managedFields.
func (x Index) Empty() bool { return len(x.entries) == 0 }
