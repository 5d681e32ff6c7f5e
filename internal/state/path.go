// Package state reads, writes and compares the fields of objects. It makes no request.
package state

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v7/value"

	"github.com/snapback-chaos/snapback/internal/kube"
)

// Step is one move into an object: to a field, or to a list item by its keys, its value or its position.
type Step = fieldpath.PathElement

// Path leads from the top of an object to one value. It converts to and from the paths of managedFields.
type Path fieldpath.Path

// Named picks the list item with this name, wherever it has moved.
func Named(name string) Step { return fieldpath.KeyElementByFields("name", name) }

// Member picks an item of a list that is a set, such as the finalizers.
func Member(item any) Step { return fieldpath.ValueElement(value.NewValueInterface(item)) }

// Keys is the path through nested maps.
func Keys(keys ...string) Path { return Path{}.Keys(keys...) }

// Keys continues the path through nested maps.
func (p Path) Keys(keys ...string) Path {
	for _, key := range keys {
		p = p.Then(fieldpath.FieldNameElement(key))
	}
	return p
}

// Then continues the path, leaving p as it is.
func (p Path) Then(step Step) Path { return append(slices.Clip(p), step) }

// Key is the field name at a step. It is empty for a list item, and beyond the end of the path.
func (p Path) Key(i int) string {
	if i >= len(p) || p[i].FieldName == nil {
		return ""
	}
	return *p[i].FieldName
}

// Under reports whether the path starts with these keys.
func (p Path) Under(keys ...string) bool { return p.HasPrefix(Keys(keys...)) }

// HasPrefix reports whether the path is prefix or leads into it.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.EqualFunc(p[:len(prefix)], prefix, Step.Equals)
}

// Paths lists a set's members. Set.All is no use for a loop that may end early: it goes on, and the runtime panics.
func Paths(set *fieldpath.Set) []Path {
	var paths []Path
	set.Iterate(func(path fieldpath.Path) { paths = append(paths, Path(path.Copy())) })
	return paths
}

// position is where a list step leads, or -1.
func position(step Step, list []any) int {
	if step.Index != nil && *step.Index < len(list) {
		return max(*step.Index, -1)
	}
	return slices.IndexFunc(list, func(item any) bool {
		fields, isMap := item.(map[string]any)
		if step.Key == nil || !isMap {
			return step.Value != nil && step.Equals(Member(item))
		}
		return !slices.ContainsFunc(*step.Key, func(key value.Field) bool {
			return !value.Equals(key.Value, value.NewValueInterface(fields[key.Name]))
		})
	})
}

// find follows the path as far as it exists, and says how many steps that was.
func (p Path) find(node any) (content any, steps int) {
	for i, step := range p {
		var next any
		if parent, isMap := node.(map[string]any); isMap && step.FieldName != nil {
			next = parent[*step.FieldName]
		} else if list, isList := node.([]any); isList {
			if at := position(step, list); at >= 0 {
				next = list[at]
			}
		}
		if next == nil {
			return nil, i
		}
		node = next
	}
	return node, len(p)
}

// put returns node with content at the path, making maps on the way. Nil content removes what is there.
func (p Path) put(node, content any) (any, error) {
	if len(p) == 0 {
		return content, nil
	}
	if p[0].FieldName == nil {
		return p.putInList(node, content)
	}
	parent, ok := node.(map[string]any)
	if node == nil {
		parent = map[string]any{}
	} else if !ok {
		return nil, fmt.Errorf("what holds %s has no fields", p)
	}
	child, err := p[1:].put(parent[p.Key(0)], content)
	if err != nil {
		return nil, err
	}
	if parent[p.Key(0)] = child; child == nil {
		delete(parent, p.Key(0))
	}
	return parent, nil
}

func (p Path) putInList(node, content any) (any, error) {
	list, _ := node.([]any)
	at := position(p[0], list)
	if at < 0 {
		if len(p) > 1 || p[0].Index != nil {
			return nil, fmt.Errorf("there is no list item %s", p[:1])
		}
		return append(list, content), nil
	}
	child, err := p[1:].put(list[at], content)
	if err != nil {
		return nil, err
	}
	if child == nil {
		return slices.Delete(list, at, at+1), nil
	}
	list[at] = child
	return list, nil
}

// Pinned picks each list item in the way that will still find it after an edit at the path: by its keys or its name,
// since others may move it, or by position if it has neither or they are what changes.
func (p Path) Pinned(object *unstructured.Unstructured) Path {
	p = slices.Clone(p)
	for i, step := range p {
		list, _ := p[:i].Lookup(object).([]any)
		at := position(step, list)
		if at < 0 || step.Value != nil {
			continue
		}
		if item, _ := list[at].(map[string]any); step.Key == nil {
			p[i] = Named(kube.Text(item, "name"))
		}
		if position(p[i], list) != at || slices.ContainsFunc(*p[i].Key, func(key value.Field) bool { return key.Name == p.Key(i+1) }) {
			p[i] = Step{Index: &at}
		}
	}
	return p
}

// MissingParents counts the maps and lists above the field that the object lacks.
func (p Path) MissingParents(object *unstructured.Unstructured) int {
	_, existing := p.find(object.Object)
	return max(len(p)-existing-1, 0)
}
