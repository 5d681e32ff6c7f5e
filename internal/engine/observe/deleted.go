package observe

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/engine/snapshot"
	"github.com/snapback-chaos/snapback/internal/engine/verdict"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/watch"
)

// deletedObject is one that the operator is to make again.
type deletedObject struct {
	subject
	saved snapshot.Object
	// replacement is the object that has taken its place.
	replacement types.UID
}

// followDeleted follows the target by name, and the rest of what is expected by kind.
func (r *Recording) followDeleted(ctx context.Context, root change.Change, expected *ExpectedObjects) error {
	collections := map[kube.Ref][]*deletedObject{}
	for i, saved := range append([]snapshot.Object{snapshot.Of(root.Ref.Type, root.Before)}, expected.objects...) {
		d := &deletedObject{index: i, ref: saved.Ref, state: verdict.Missing, saved: saved}
		r.deleted = append(r.deleted, d)
		if collection := saved.Ref.Collection(); i > 0 {
			collections[collection] = append(collections[collection], d)
		}
	}
	var group errgroup.Group
	group.Go(func() error {
		return r.o.follow(ctx, watch.Watcher{Ref: root.Ref}, func(update watch.Update) {
			if update.New == nil && update.Old.GetUID() == root.UID {
				r.faultObserved(update.At)
			}
			r.noteUpdate(r.deleted[0], update)
		})
	})
	for collection, objects := range collections {
		group.Go(func() error { return r.followKind(ctx, collection, objects, expected.deletedUIDs) })
	}
	return group.Wait()
}

func (r *Recording) followKind(ctx context.Context, collection kube.Ref, objects []*deletedObject, deletedUIDs map[types.UID]bool) error {
	byName := map[string]*deletedObject{}
	byPrefix := map[string][]*deletedObject{}
	for _, d := range objects {
		byName[d.saved.Ref.Name] = d
		if prefix := d.saved.GenerateName; prefix != "" {
			byPrefix[prefix] = append(byPrefix[prefix], d)
		}
	}
	return r.o.follow(ctx, watch.Watcher{Ref: collection, SkipExisting: true}, func(update watch.Update) {
		object := cmp.Or(update.New, update.Old)
		d := byName[object.GetName()]
		if peers := byPrefix[object.GetGenerateName()]; d == nil && !deletedUIDs[object.GetUID()] {
			// An object with a generated name replaces any one with the same prefix.
			for _, wanted := range []types.UID{"", object.GetUID()} {
				if at := slices.IndexFunc(peers, func(peer *deletedObject) bool { return peer.replacement == wanted }); at >= 0 {
					d = peers[at]
				}
			}
		}
		if d != nil {
			r.noteUpdate(d, update)
		}
	})
}

// noteUpdate notes what an update means for a deleted object.
func (r *Recording) noteUpdate(d *deletedObject, update watch.Update) {
	object := update.New
	if object != nil && object.GetUID() == d.saved.UID && !d.saved.Adopted(object) {
		return
	}
	now := verdict.Entry{State: verdict.Missing}
	var w write
	if d.replacement = ""; object != nil && object.GetDeletionTimestamp() == nil {
		original, err := d.saved.Decode()
		if err != nil {
			return
		}
		w, d.replacement = written(d.saved.Ref.Type, update), object.GetUID()
		outcome, paths := r.o.compare(d.saved.Ref.Type, original, object)
		now.State, now.Fields = outcome, r.o.fields(d.saved.Ref, paths)
		now.Healthy, now.By = kube.AsReady(original, object), r.o.actor(w.authors)
	}
	r.report(&d.subject, update, w, now)
}
