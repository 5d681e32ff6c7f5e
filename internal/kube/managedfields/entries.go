package managedfields

import (
	"bytes"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"
)

// Entry is one manager's item in managedFields, decoded.
type Entry struct {
	metav1.ManagedFieldsEntry
	Fields *fieldpath.Set
}

// Decode reads managedFields. An entry that cannot be read owns nothing.
func Decode(encoded []metav1.ManagedFieldsEntry) []Entry {
	entries := make([]Entry, 0, len(encoded))
	for _, entry := range encoded {
		set := fieldpath.NewSet()
		if entry.FieldsV1 == nil || set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
			set = fieldpath.NewSet()
		}
		entries = append(entries, Entry{entry, set})
	}
	return entries
}

func union(entries []Entry, include func(Entry) bool) *fieldpath.Set {
	all := fieldpath.NewSet()
	for _, entry := range entries {
		if include(entry) {
			all = all.Union(entry.Fields)
		}
	}
	return all
}

// All is the fields that any manager owns in any of the objects.
func All(objects ...*unstructured.Unstructured) *fieldpath.Set {
	var entries []Entry
	for _, object := range objects {
		entries = append(entries, Decode(object.GetManagedFields())...)
	}
	return union(entries, anyEntry)
}

func anyEntry(Entry) bool { return true }

var status, metadata = fieldpath.NewSet(fieldpath.MakePathOrDie("status")), fieldpath.NewSet(fieldpath.MakePathOrDie("metadata"))

// WithoutStatus leaves out the fields under status.
func WithoutStatus(set *fieldpath.Set) *fieldpath.Set { return set.RecursiveDifference(status) }

// SetBy is the values outside status that these managers set. It holds no map or list whose members are listed.
func SetBy(object *unstructured.Unstructured, managers func(string) bool) *fieldpath.Set {
	entries := Decode(object.GetManagedFields())
	theirs := union(entries, func(e Entry) bool { return managers(e.Manager) })
	return WithoutStatus(theirs.Intersection(union(entries, anyEntry).Leaves()))
}

// Owners lists the managers that own any of the fields.
func Owners(object *unstructured.Unstructured, fields *fieldpath.Set) []string {
	var owners []string
	for _, entry := range Decode(object.GetManagedFields()) {
		if !entry.Fields.Intersection(fields).Empty() && !slices.Contains(owners, entry.Manager) {
			owners = append(owners, entry.Manager)
		}
	}
	return owners
}

// Authors lists the managers that have written the object itself, as opposed to its status.
func Authors(object *unstructured.Unstructured) []string {
	return Owners(object, SetBy(object, func(string) bool { return true }))
}

// Made reports whether the managers made an object, as opposed to writing its status, or adding a finalizer or a
// label to someone else's.
func Made(object *unstructured.Unstructured, managers func(string) bool) bool {
	if !slices.ContainsFunc(object.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return managers(e.Manager) }) {
		return false
	}
	theirs := SetBy(object, managers)
	if !theirs.RecursiveDifference(metadata).Empty() {
		return true
	}
	return !theirs.Empty() && !slices.ContainsFunc(Authors(object), func(m string) bool { return !managers(m) && !IsKubernetes(m) })
}
