package observe

import (
	"bytes"
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/engine/verdict"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/managedfields"
	"github.com/snapback-chaos/snapback/internal/kube/watch"
	"github.com/snapback-chaos/snapback/internal/state"
)

// followDrift follows objects whose fields are set, or that are created. The fault is written only to the
// version that was planned, so the first update to each is the fault itself, or else the attempt is discarded.
func (r *Recording) followDrift(ctx context.Context, changes []change.Change) error {
	for i, c := range changes {
		s := &subject{index: i, ref: c.Ref, state: verdict.Broken, fields: r.o.faultedFields(c)}
		faulted := fieldpath.NewSet()
		if c.Action == change.Set {
			faulted = state.ChangedFields(c.Before, c.After)
		}
		err := r.o.follow(ctx, watch.Watcher{Ref: c.Ref}, func(update watch.Update) {
			if update.Initial {
				return
			}
			r.faultObserved(update.At)
			w := written(c.Ref.Type, update)
			outcome, paths := driftState(c, update.New)
			now := verdict.Entry{State: outcome, Fields: r.o.fields(c.Ref, paths)}
			if now.State.IsBack() {
				now.Healthy, now.By = true, r.o.actor(w.authors)
				if update.New != nil {
					now.Healthy = kube.AsReady(c.Before, update.New)
					if owners := managedfields.Owners(update.New, faulted); len(owners) > 0 {
						now.By = r.o.actor(owners)
					}
				}
			}
			r.report(s, update, w, now)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// driftState takes nil for an object that is gone.
func driftState(c change.Change, object *unstructured.Unstructured) (verdict.State, []state.Path) {
	switch {
	case c.Action == change.Create && object == nil:
		return verdict.Restored, nil
	case c.Action == change.Create:
		return verdict.Broken, nil
	case object == nil:
		return verdict.Missing, nil
	}
	paths := map[verdict.State][]state.Path{}
	for _, edit := range c.Edits {
		secret, outcome := c.Ref.Is(kube.Secret) && edit.Path.Under("data"), verdict.Different
		switch value := edit.Path.Get(object); {
		case bytes.Equal(value, edit.Original):
			continue
		case value == nil || bytes.Equal(value, edit.Injected) || extends(edit, value, secret || edit.Path.Under("binaryData")):
			outcome = verdict.Broken
		case secret && edit.Original != nil:
			outcome = verdict.Renewed
		}
		paths[outcome] = append(paths[outcome], edit.Path)
	}
	return gravest(paths)
}

// extends reports whether a value is the injected text with more added, as from an operator that appends to what it
// finds. A short text can turn up in a fresh random value by chance, so then it must come first, in a value that is
// not of the original's length.
func extends(edit change.Edit, value state.Value, encoded bool) bool {
	const distinctive = 8
	text := func(v state.Value) []byte {
		var plain string
		var decoded []byte
		if encoded && json.Unmarshal(v, &decoded) == nil {
			return decoded
		}
		_ = json.Unmarshal(v, &plain) // What is not text extends nothing.
		return []byte(plain)
	}
	ours, theirs, original := text(edit.Injected), text(value), text(edit.Original)
	if len(ours) == 0 || bytes.Contains(original, ours) && len(theirs) >= len(original) {
		return false
	}
	return len(ours) >= distinctive && bytes.Contains(theirs, ours) || bytes.HasPrefix(theirs, ours) && len(theirs) != len(original)
}
