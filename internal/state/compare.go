package state

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v7/value"

	"github.com/snapback-chaos/snapback/internal/kube/managedfields"
)

// Difference is a field that differs between two versions of an object.
type Difference struct {
	Path Path
	// Before and After are nil where the field is absent. They are not copies, and must not reach a result or a log.
	Before, After any
}

// Compare lists the deepest fields that differ, metadata and status too, but not managedFields.
//
// List items are matched by the keys that managedFields shows for the list, or else by name, and an item that only one
// side has is one difference. Other lists are matched by position if they are equally long, and else differ as a whole.
func Compare(before, after *unstructured.Unstructured) []Difference {
	c := comparer{managed: sync.OnceValue(func() *fieldpath.Set { return managedfields.All(before, after) })}
	c.compare(nil, before.Object, after.Object)
	return c.found
}

type comparer struct {
	managed func() *fieldpath.Set
	found   []Difference
}

func (c *comparer) compare(at Path, before, after any) {
	if at.Key(0) == "metadata" && at.Key(1) == "managedFields" || reflect.DeepEqual(before, after) {
		return
	}
	count := len(c.found)
	if a, b, ok := bothAre[map[string]any](before, after); ok && len(a)+len(b) > 0 {
		for _, key := range keysOf(a, b) {
			c.compare(at.Keys(key), a[key], b[key])
		}
	} else if a, b, ok := bothAre[[]any](before, after); !ok || !c.compareLists(at, a, b) && len(c.found) == count {
		c.found = append(c.found, Difference{at, before, after})
	}
}

func keysOf(a, b map[string]any) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// bothAre takes an absent value for an empty one.
func bothAre[T any](before, after any) (a, b T, ok bool) {
	a, okA := before.(T)
	b, okB := after.(T)
	return a, b, (okA || before == nil) && (okB || after == nil)
}

// compareLists reports whether Kubernetes treats the list as a map or a set, in which order does not count.
func (c *comparer) compareLists(at Path, before, after []any) (unordered bool) {
	sample, unordered := c.managedItem(at)
	a, uniqueA := itemsByStep(sample, before)
	b, uniqueB := itemsByStep(sample, after)
	if !uniqueA || !uniqueB {
		for i := 0; len(before) == len(after) && i < len(before); i++ {
			c.compare(at.Then(fieldpath.IndexElement(i)), before[i], after[i])
		}
		return false
	}
	for _, item := range before {
		if step := stepTo(sample, item); b[step.String()] == nil {
			c.found = append(c.found, Difference{Path: at.Then(step), Before: item})
		} else {
			c.compare(at.Then(step), item, b[step.String()])
		}
	}
	for _, item := range after {
		if step := stepTo(sample, item); a[step.String()] == nil {
			c.found = append(c.found, Difference{Path: at.Then(step), After: item})
		}
	}
	return unordered
}

// managedItem gives a step to some item of the list, which shows how its items are told apart.
func (c *comparer) managedItem(list Path) (sample Step, found bool) {
	if len(list) == 2 && list.Under("metadata", "finalizers") {
		return Member(""), true // They are a set even in an object that has no managedFields.
	}
	set := c.managed()
	for _, step := range list {
		set = set.WithPrefix(step)
	}
	sample = Named("")
	take := func(step Step) { sample, found = step, true }
	set.Members.Iterate(take)
	set.Children.Iterate(take)
	return sample, found
}

// stepTo picks an item in the way that sample does. The step is zero for an item that has none of the keys.
func stepTo(sample Step, item any) Step {
	if sample.Key == nil {
		return Member(item)
	}
	fields, _ := item.(map[string]any)
	var keys []value.Field
	for _, key := range *sample.Key {
		if fields[key.Name] != nil {
			keys = append(keys, value.Field{Name: key.Name, Value: value.NewValueInterface(fields[key.Name])})
		}
	}
	if keys == nil {
		return Step{}
	}
	return fieldpath.KeyElement(keys...)
}

func itemsByStep(sample Step, list []any) (items map[string]any, unique bool) {
	items = map[string]any{}
	for _, item := range list {
		if step := stepTo(sample, item); step != (Step{}) {
			items[step.String()] = item
		}
	}
	return items, len(items) == len(list)
}

// ChangedFields is the fields in managedFields that the differences touch, from which managedfields.Owners tells who
// made them. Kubernetes manages some maps and lists only as a whole.
func ChangedFields(before, after *unstructured.Unstructured) *fieldpath.Set {
	return Touched(managedfields.All(before, after).Leaves(), Compare(before, after)...)
}

// Touched is the fields of a set that lie at, under or above any of the differences.
func Touched(fields *fieldpath.Set, differences ...Difference) *fieldpath.Set {
	differing, above := fieldpath.NewSet(), fieldpath.NewSet()
	for _, difference := range differences {
		differing.Insert(fieldpath.Path(difference.Path))
		for i := range difference.Path {
			above.Insert(fieldpath.Path(difference.Path[:i]))
		}
	}
	return fields.Difference(fields.RecursiveDifference(differing)).Union(fields.Intersection(above))
}
