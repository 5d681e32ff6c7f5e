package restore

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"

	"github.com/snapback-chaos/snapback/internal/engine/snapshot"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/kube/managedfields"
	"github.com/snapback-chaos/snapback/internal/state"
)

// keepsStatus reports whether a kind's status may hold what its controller cannot work out again: that of a custom
// resource, and a CronJob's last schedule.
func keepsStatus(t kube.Type) bool {
	return !scheme.Scheme.IsGroupRegistered(t.Group) || t.Is(kube.Type{Group: "batch", Kind: "CronJob"})
}

// WritesStatus reports whether restoring an object takes a write to its status subresource.
func WritesStatus(saved snapshot.Object) bool {
	if !keepsStatus(saved.Ref.Type) {
		return false
	}
	original, err := saved.Decode()
	return err == nil && slices.ContainsFunc(original.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Subresource == "status" })
}

// statusAt is the original's status for an object of this generation: what was up to date is so still, and the rest is not.
func statusAt(original *unstructured.Unstructured, generation int64) any {
	status := runtime.DeepCopyJSONValue(original.Object["status"])
	fields, _ := status.(map[string]any)
	for _, holder := range append(kube.Maps(fields, "conditions"), fields) {
		if observed, found := holder["observedGeneration"].(int64); found && observed == original.GetGeneration() {
			holder["observedGeneration"] = generation
		} else if found {
			holder["observedGeneration"] = min(observed, generation-1)
		}
	}
	return status
}

// finishStatus gives an object its status back, unless its controller has written one.
func (r *attempt) finishStatus(ctx context.Context, ref kube.Ref, original, object *unstructured.Unstructured) error {
	status := statusAt(original, object.GetGeneration())
	writers, _ := managedfields.IndexOf(object).Owners(fieldpath.MakePathOrDie("status"))
	if status == nil || len(writers) > 0 || state.Includes(object.Object["status"], status) {
		return nil
	}
	object.Object["status"] = status
	err := r.writeStatus(ctx, ref, object)
	if apierrors.IsInvalid(err) || apierrors.IsNotFound(err) {
		return nil // The schema no longer accepts that status, or the kind has no such subresource.
	}
	return err
}

// writeStatus writes the status alone, and leaves object as it was stored, but for its owners.
func (r *attempt) writeStatus(ctx context.Context, ref kube.Ref, object *unstructured.Unstructured) error {
	owners := object.GetOwnerReferences()
	stored, err := r.Client.At(ref).UpdateStatus(ctx, object, api.UpdateOptions)
	if err == nil {
		object.Object = stored.Object
		object.SetOwnerReferences(owners)
	}
	return err
}
