package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
)

// The most that a snapshot may hold.
const (
	MaxObjects = 20_000
	MaxBytes   = 256 << 20
)

// ErrTooLarge is the error for a deletion that would take more than a snapshot may hold.
var ErrTooLarge = fmt.Errorf("it would take more than %d objects or %d MiB, which is more than Snapback can put back", MaxObjects, MaxBytes>>20)

// workers bounds the requests in flight.
const workers = 8

// Contents is what goes with a deleted object.
type Contents struct {
	// Objects are those to restore.
	Objects []Object
	// Counts has, by kind, all that was found, derived objects too.
	Counts map[string]int
	// Unreadable names the resources that could not be listed, and Unavailable the resources and API groups whose server
	// is down. Neither Snapback nor the garbage collector can see what those hold.
	Unreadable, Unavailable []string
	// Failing is the part of Unreadable for which the cause is not a missing right.
	Failing []string

	source *capture
}

// Visitor sees each object that would go, once, with no two calls at a time.
type Visitor func(ref kube.Ref, object *unstructured.Unstructured, derived bool)

// Capture reads the contents of a namespace, and the dependents of it or of any other object.
func Capture(ctx context.Context, client *api.Client, root change.Change, visit Visitor) (Contents, error) {
	all, unanswered, err := client.StoredTypes()
	if err != nil {
		return Contents{}, err
	}
	c := newCapture(client, root, visit)
	c.Unavailable = unanswered
	namespaced := slices.DeleteFunc(slices.Clone(all), func(t kube.Type) bool { return !t.Namespaced })
	if root.Ref.Namespaced {
		// Only a cluster-scoped owner, such as a Namespace, can have dependents outside one namespace.
		all = namespaced
	}
	// The search comes first, so that what is saved is as fresh as it can be.
	err = c.listEach(ctx, all, root.Ref.Namespace, c.findOwned)
	if err == nil {
		err = c.takeDependents(ctx)
	}
	if err == nil && root.Ref.Is(kube.Namespace) {
		err = c.listEach(ctx, namespaced, root.Ref.Name, c.takeAll)
	}
	if err == nil && root.Ref.Is(kube.Namespace) {
		err = c.listEach(ctx, client.UnwatchableTypes(), root.Ref.Name, c.takeUnseen)
	}
	if err != nil {
		return Contents{}, err
	}
	return c.result(), nil
}

type capture struct {
	client *api.Client
	root   change.Change
	visit  Visitor

	mu sync.Mutex
	Contents
	bytes int
	// owned holds, without their JSON, the objects that may be dependents.
	owned []Object
	// provisional marks the saved objects that are worth restoring only if one of the keepers owns them.
	provisional, keepers map[types.UID]bool
	// listedAt has the version of each kind's list in a namespace, and versions that of each object, saved or not.
	listedAt map[kube.Type]string
	versions map[types.UID]string
}

func newCapture(client *api.Client, root change.Change, visit Visitor) *capture {
	return &capture{
		client: client, root: root, visit: visit, Counts: map[string]int{},
		provisional: map[types.UID]bool{}, keepers: map[types.UID]bool{root.UID: keepsDependents(root.Ref.Type, root.Before)},
		listedAt: map[kube.Type]string{}, versions: map[types.UID]string{},
	}
}

// listEach notes each kind whose list failed, which is for preflight to weigh.
func (c *capture) listEach(ctx context.Context, kinds []kube.Type, namespace string, list func(context.Context, kube.Ref) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for _, t := range kinds {
		group.Go(func() error {
			err := list(groupCtx, t.Named(namespace, ""))
			if err == nil || errors.Is(err, ErrTooLarge) || groupCtx.Err() != nil {
				return err
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			switch resource := t.GVR().GroupResource().String(); {
			case apierrors.IsNotFound(err): // The kind has just been removed.
			case apierrors.IsServiceUnavailable(err):
				c.Unavailable = append(c.Unavailable, resource)
			case apierrors.IsForbidden(err):
				c.Unreadable = append(c.Unreadable, resource)
			default:
				c.Unreadable, c.Failing = append(c.Unreadable, resource), append(c.Failing, resource)
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func (c *capture) result() Contents {
	c.Objects = slices.DeleteFunc(c.Objects, func(object Object) bool {
		return c.provisional[object.UID] && !slices.ContainsFunc(object.Owners, func(owner types.UID) bool { return c.keepers[owner] })
	})
	slices.SortFunc(c.Objects, func(a, b Object) int {
		return cmp.Or(cmp.Compare(a.Ref.Kind, b.Ref.Kind), cmp.Compare(a.Ref.Name, b.Ref.Name))
	})
	c.Unreadable = slices.Compact(slices.Sorted(slices.Values(c.Unreadable)))
	c.source, c.owned = c, nil
	return c.Contents
}

// Page keeps a page of the largest objects within the memory limit.
var Page = metav1.ListOptions{Limit: 40}

func (c *capture) takeAll(ctx context.Context, collection kube.Ref) error {
	list := func(ctx context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
		found, err := c.client.At(collection).List(ctx, options)
		if err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.listedAt[collection.Type] = found.GetResourceVersion()
		}
		return found, err
	}
	return api.Each(ctx, list, Page, func(object *unstructured.Unstructured) error { return c.take(collection.Type, object) })
}

// takeUnseen is for a kind with no watch, which is usually a view of another: OpenShift serves roles a second time, and
// an image stream once for each tag. A view has the UID of the stored object, which has been taken by now.
func (c *capture) takeUnseen(ctx context.Context, collection kube.Ref) error {
	return api.Each(ctx, c.client.At(collection).List, Page, func(object *unstructured.Unstructured) error {
		c.mu.Lock()
		_, seen := c.versions[object.GetUID()]
		c.mu.Unlock()
		if seen || object.GetUID() == c.root.UID {
			return nil
		}
		return c.take(collection.Type, object)
	})
}

func (c *capture) take(t kube.Type, object *unstructured.Unstructured) error {
	// An object that is already being deleted is meant to go.
	leaving, derived := object.GetDeletionTimestamp() != nil, Derived(t, object)
	save := !leaving && (!derived || keepable(t, object))
	var saved Object
	if save {
		saved = Of(t, object)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Counts[t.Kind]++
	c.versions[object.GetUID()] = object.GetResourceVersion()
	c.visit(t.Named(object.GetNamespace(), object.GetName()), object, leaving || derived)
	if save {
		c.Objects = append(c.Objects, saved)
		c.bytes += len(saved.JSON)
		c.provisional[saved.UID], c.keepers[saved.UID] = derived, keepsDependents(t, object)
	}
	if len(c.Objects) > MaxObjects || c.bytes > MaxBytes {
		return ErrTooLarge
	}
	return nil
}
