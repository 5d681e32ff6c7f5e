package snapshot

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/snapback-chaos/snapback/internal/kube"
)

func (c *capture) findOwned(ctx context.Context, collection kube.Ref) error {
	list := c.client.Metadata.Resource(collection.GVR()).Namespace(collection.Namespace).List
	return kube.Each(ctx, list, metav1.ListOptions{}, func(object *metav1.PartialObjectMetadata) error {
		if len(object.OwnerReferences) > 0 {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.owned = append(c.owned, Object{Ref: collection.Named(object.Namespace, object.Name), UID: object.UID, Owners: ownerUIDs(object)})
		}
		return nil
	})
}

func (c *capture) takeDependents(ctx context.Context, root types.UID) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for _, dependent := range collected(root, c.owned) {
		group.Go(func() error {
			object, err := c.client.Get(ctx, dependent.Ref)
			if err == nil {
				return c.take(dependent.Ref.Type, object)
			}
			if kube.IgnoreNotFound(err) != nil {
				return fmt.Errorf("read a dependent %s: %s", dependent.Ref.Kind, kube.Reason(err))
			}
			return nil
		})
	}
	return group.Wait()
}

// collected picks what the garbage collector would delete after root: each object once all of its owners are gone.
func collected(root types.UID, owned []Object) []Object {
	dependents := map[types.UID][]Object{}
	ownersLeft := map[types.UID]int{}
	for _, object := range owned {
		ownersLeft[object.UID] = len(object.Owners)
		for _, owner := range object.Owners {
			dependents[owner] = append(dependents[owner], object)
		}
	}
	gone := []Object{{UID: root}}
	for i := 0; i < len(gone); i++ {
		for _, object := range dependents[gone[i].UID] {
			if ownersLeft[object.UID]--; ownersLeft[object.UID] == 0 && object.UID != root {
				gone = append(gone, object)
			}
		}
	}
	return gone[1:]
}
