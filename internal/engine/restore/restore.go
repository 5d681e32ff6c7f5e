// Package restore creates deleted objects again from their saved copies.
package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/engine/snapshot"
	"github.com/snapback-chaos/snapback/internal/engine/undo"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
)

// Deletion brings back a deleted object, and those of its saved contents that nobody has made again. If remaining is
// not nil, it picks the contents by index. An IncompleteError says which ones are left.
func Deletion(ctx context.Context, u undo.Undoer, c change.Change, contents []snapshot.Object, remaining []int) error {
	live, err := u.Client.Get(ctx, c.Ref)
	notDeleted := func() bool { return err == nil && live.GetUID() == c.UID && live.GetDeletionTimestamp() == nil }
	if notDeleted() {
		if err := u.Fields(ctx, c); err != nil {
			return err
		}
		// Only now is the delete known never to succeed. It may have, just before that write.
		if live, err = u.Client.Get(ctx, c.Ref); notDeleted() {
			return nil
		}
	}
	switch {
	case kube.IgnoreNotFound(err) != nil:
		return err
	case err == nil && live.GetDeletionTimestamp() != nil:
		return fmt.Errorf("%w for %s, which is Terminating, to go: %s", undo.ErrWaiting, c.Ref, blockers(live))
	}
	r := &attempt{Undoer: u, saved: append(slices.Clip(contents), snapshot.Of(c.Ref.Type, c.Object)), index: map[types.UID]int{}, failures: map[int]error{}, owners: sets.New[types.UID]()}
	// The record is checked between stages, since that is not safe to do from the workers.
	r.CheckRecord = func(context.Context) error { return nil }
	var wanted []int
	for i, object := range r.saved {
		r.index[object.UID] = i
		r.owners.Insert(object.Owners...)
		if _, found := slices.BinarySearch(remaining, i); found || remaining == nil || i == len(contents) {
			wanted = append(wanted, i)
		}
	}
	if err := r.findReplacements(ctx); err != nil {
		return err
	}
	if err := r.createAll(ctx, wanted, u.CheckRecord); err != nil {
		return err
	}
	// Recreate the objects that were deleted again during the restore, but only once: a further deletion is deliberate.
	return cmp.Or(r.createAll(ctx, r.findMissing(ctx, wanted), u.CheckRecord), r.incomplete())
}

// blockers says what keeps a Terminating object from going.
func blockers(object *unstructured.Unstructured) string {
	var reasons []string
	for _, condition := range kube.Maps(object.Object, "status", "conditions") {
		if strings.HasPrefix(kube.Text(condition, "type"), "Namespace") && kube.Text(condition, "status") == "True" {
			reasons = append(reasons, kube.Text(condition, "message"))
		}
	}
	if finalizers := object.GetFinalizers(); len(finalizers) > 0 {
		reasons = append(reasons, "it has the finalizers "+strings.Join(finalizers, ", "))
	}
	return fmt.Sprintf("%.1000s", cmp.Or(strings.Join(reasons, "; "), "nothing is known to block it"))
}

// attempt is one try at bringing saved objects back. The last of them is the one that was deleted.
type attempt struct {
	undo.Undoer
	saved    []snapshot.Object
	index    map[types.UID]int
	failures map[int]error
	// owners has the UID of each owner of a saved object.
	owners sets.Set[types.UID]
	// currentUIDs maps an owner's old UID to its present one, or to an empty one if it is gone for good.
	currentUIDs sync.Map
	unfinished  unfinishedCache
}

// createAll returns only the errors of checkRecord. Those of the objects go to r.failures.
func (r *attempt) createAll(ctx context.Context, wanted []int, checkRecord func(context.Context) error) error {
	stages, awaited := map[int][]int{}, sets.New[types.UID]()
	var unfinished []int
	for _, i := range wanted {
		awaited.Insert(r.saved[i].UID)
		stage := r.stage(i)
		stages[stage] = append(stages[stage], i)
	}
	for n, stage := range slices.Sorted(maps.Keys(stages)) {
		if err := checkRecord(ctx); err != nil {
			return err
		}
		r.each(stages[stage], func(i int) error { return r.create(ctx, r.saved[i]) })
		if root := len(r.saved) - 1; r.saved[root].Ref.Is(kube.Namespace) && r.failures[root] != nil {
			r.each(wanted, func(int) error { return r.failures[root] })
			return nil
		}
		for _, i := range stages[stage] {
			if awaited.Delete(r.saved[i].UID); r.finishedLater(r.saved[i]) {
				unfinished = append(unfinished, i)
			}
		}
		unfinished = r.finishDue(ctx, unfinished, awaited)
		if !r.saved[stages[stage][0]].Ref.Is(kube.ResourceQuota) || n == len(stages)-1 {
			continue
		}
		if err := errors.Join(api.Concurrently(stages[stage], func(i int) error { return r.awaitCounted(ctx, r.saved[i].Ref) })...); err != nil {
			r.each(wanted, func(int) error { return err })
			return nil
		}
	}
	r.each(unfinished, func(i int) error { return r.restoreOwners(ctx, r.saved[i]) })
	return nil
}

// finishDue completes the objects that await no owner, and returns the others. Dependents come first, and at once: a new
// owner's controller may give up on an object that it finds without an owner reference.
func (r *attempt) finishDue(ctx context.Context, unfinished []int, awaited sets.Set[types.UID]) (later []int) {
	var dependents, owners []int
	for _, i := range unfinished {
		switch saved := r.saved[i]; {
		case saved.Ref.Is(kube.ResourceQuota) || awaited.HasAny(saved.Owners...):
			later = append(later, i)
		case len(saved.Owners) > 0:
			dependents = append(dependents, i)
		default:
			owners = append(owners, i)
		}
	}
	for _, due := range [][]int{dependents, owners} {
		r.each(due, func(i int) error { return r.restoreOwners(ctx, r.saved[i]) })
	}
	return later
}

// each runs a step on the objects that have not failed yet.
func (r *attempt) each(indexes []int, step func(int) error) {
	indexes = slices.DeleteFunc(slices.Clone(indexes), func(i int) bool { return r.failures[i] != nil })
	for at, err := range api.Concurrently(indexes, step) {
		if err != nil {
			r.failures[indexes[at]] = err
		}
	}
}

// order puts first what others need in order to be admitted or to start safely. Pods with no controller come before the
// LimitRanges and quotas, which could change or refuse one that is older than they are. The empty entry stands for all
// other kinds.
var order = [][]kube.Type{
	{kube.Namespace},
	{kube.ServiceAccount, kube.Role},
	{kube.RoleBinding, kube.Secret, kube.ConfigMap, kube.PersistentVolumeClaim},
	{kube.Service, kube.NetworkPolicy},
	{kube.Pod},
	{{Kind: "LimitRange"}},
	{kube.ResourceQuota},
	{},
}

// stage orders by kind, and then dependents before their owners, so that an owner's controller finds them in place.
func (r *attempt) stage(i int) int {
	const deepest = 16
	rank := slices.IndexFunc(order, func(kinds []kube.Type) bool { return r.saved[i].Ref.Is(kinds...) })
	if rank < 0 {
		rank = slices.IndexFunc(order, func(kinds []kube.Type) bool { return len(kinds) == 0 })
	}
	depth := 0
	for owners := r.saved[i].Owners; len(owners) > 0 && depth < deepest-1; depth++ {
		owner, saved := r.index[owners[0]]
		if !saved {
			break
		}
		owners = r.saved[owner].Owners
	}
	return rank*deepest - depth
}

// findMissing returns the objects that were restored and are not there.
func (r *attempt) findMissing(ctx context.Context, wanted []int) []int {
	collections := map[kube.Ref][]int{}
	for _, i := range wanted {
		if collection := r.saved[i].Ref.Collection(); r.failures[i] == nil {
			collections[collection] = append(collections[collection], i)
		}
	}
	var missing []int
	for collection, indexes := range collections {
		present, err := r.names(ctx, collection, indexes)
		for _, i := range indexes {
			if err != nil {
				r.failures[i] = err
			} else if !present[r.saved[i].Ref.Name] {
				missing = append(missing, i)
			}
		}
	}
	return missing
}

func (r *attempt) names(ctx context.Context, collection kube.Ref, indexes []int) (map[string]bool, error) {
	present := map[string]bool{}
	objects := r.Client.Metadata.Resource(collection.GVR()).Namespace(collection.Namespace)
	if len(indexes) > 1 {
		err := api.Each(ctx, objects.List, metav1.ListOptions{}, func(object *metav1.PartialObjectMetadata) error {
			present[object.Name] = object.DeletionTimestamp == nil
			return nil
		})
		// A fault on one named object grants no right to list.
		if !apierrors.IsForbidden(err) {
			return present, err
		}
	}
	for _, i := range indexes {
		object, err := objects.Get(ctx, r.saved[i].Ref.Name, metav1.GetOptions{})
		if kube.IgnoreNotFound(err) != nil {
			return nil, err
		}
		present[r.saved[i].Ref.Name] = err == nil && object.DeletionTimestamp == nil
	}
	return present, nil
}
