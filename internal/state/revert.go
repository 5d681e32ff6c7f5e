package state

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"

	"github.com/snapback-chaos/snapback/internal/kube/managedfields"
)

// RevertParts takes back what is left of an edit to a map or a list that someone has changed since. It goes key by key
// and member by member, and keeps all that they wrote. What the edit removed is added again only if readd is set.
func (p Path) RevertParts(object *unstructured.Unstructured, original, injected Value, readd bool) error {
	r := reverter{comparer{managed: sync.OnceValue(func() *fieldpath.Set { return managedfields.All(object) })}, readd}
	current := p.Lookup(object)
	if reverted := r.revert(p, Content(original), Content(injected), current); !reflect.DeepEqual(reverted, current) {
		return p.Set(object, ValueOf(reverted))
	}
	return nil
}

type reverter struct {
	comparer
	readd bool
}

func (r reverter) revert(at Path, original, injected, current any) any {
	switch {
	case reflect.DeepEqual(original, injected):
		return current
	case reflect.DeepEqual(current, injected) && (injected != nil || r.readd):
		return original
	}
	if was, put, ok := bothAre[map[string]any](original, injected); ok {
		if now, ok := current.(map[string]any); ok {
			now = maps.Clone(now)
			for _, key := range keysOf(was, put) {
				if now[key] = r.revert(at.Keys(key), was[key], put[key], current.(map[string]any)[key]); now[key] == nil {
					delete(now, key)
				}
			}
			return now
		}
	} else if was, put, ok := bothAre[[]any](original, injected); ok {
		if now, ok := current.([]any); ok {
			return r.revertList(at, was, put, now)
		}
	}
	return current
}

func (r reverter) revertList(at Path, original, injected, current []any) []any {
	sample, keyed := r.managedItem(at)
	if !keyed && slices.ContainsFunc(slices.Concat(original, injected, current), isScalar) {
		return current // Such a list, a command for example, is one value.
	}
	identity := func(item any) string {
		if keyed {
			return stepTo(sample, item).String()
		}
		if fields, _ := item.(map[string]any); fields["name"] != nil {
			return fmt.Sprint(fields["kind"], "/", fields["namespace"], "/", fields["name"])
		}
		return string(ValueOf(item))
	}
	index := func(list []any) map[string]any {
		items := map[string]any{}
		for _, item := range list {
			items[identity(item)] = item
		}
		return items
	}
	was, put, now := index(original), index(injected), index(current)
	if len(injected) > 0 && !slices.ContainsFunc(injected, func(item any) bool { return now[identity(item)] != nil }) {
		return current // Someone has replaced the whole list.
	}
	reverted := slices.DeleteFunc(slices.Clone(original), func(item any) bool {
		return !r.readd || put[identity(item)] != nil || now[identity(item)] != nil
	})
	for _, item := range current {
		switch id := identity(item); {
		case put[id] == nil || was[id] == nil && !reflect.DeepEqual(item, put[id]):
			reverted = append(reverted, item)
		case was[id] != nil:
			reverted = append(reverted, r.revert(at.Then(stepTo(sample, item)), was[id], put[id], item))
		}
	}
	return reverted
}

func isScalar(content any) bool {
	_, isMap := content.(map[string]any)
	return !isMap
}

// Includes reports whether whole has all of part, perhaps beside further keys and list members.
func Includes(whole, part any) bool {
	if wanted, ok := part.(map[string]any); ok {
		fields, _ := whole.(map[string]any)
		return !slices.ContainsFunc(keysOf(wanted, nil), func(key string) bool { return !Includes(fields[key], wanted[key]) })
	}
	if wanted, ok := part.([]any); ok && !slices.ContainsFunc(wanted, isScalar) {
		items, _ := whole.([]any)
		return !slices.ContainsFunc(wanted, func(want any) bool {
			return !slices.ContainsFunc(items, func(item any) bool { return Includes(item, want) })
		})
	}
	return reflect.DeepEqual(whole, part)
}
