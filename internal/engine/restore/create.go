package restore

import (
	"bytes"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/snapback-chaos/snapback/internal/engine/snapshot"
	"github.com/snapback-chaos/snapback/internal/engine/undo"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/kube/managedfields"
)

// restoringLabel marks an object until the write that completes it. Its value is the run's UID on an object that a restore
// created, and mergedValue on someone else's.
const (
	restoringLabel = kube.Prefix + "restoring"
	mergedValue    = "merged"
)

// create makes a saved object again, unless someone else has. An object with owners is made without them, since a
// reference to one that is not back yet would get it collected at once, and is finished by restoreOwners.
func (r *attempt) create(ctx context.Context, saved snapshot.Object) error {
	original, err := saved.Decode()
	if err != nil {
		return err
	}
	original.SetName(saved.Ref.Name)
	object := asNew(saved.Ref, original)
	if saved.Ref.Is(kube.ResourceQuota) {
		keepPodLimits(object)
	}
	kube.SetLabel(object, restoringLabel, string(r.Run))
	if err := r.freeVolume(ctx, saved, object); err != nil {
		return err
	}
	live, err := createObject(ctx, r.Client, saved.Ref, object)
	if err != nil {
		// Validation, allocation and quotas all come before the check for an existing name, so any refusal may mean that.
		if existing, getErr := r.Client.Get(ctx, saved.Ref); getErr == nil {
			live, err = r.handleExisting(ctx, saved, original, existing)
		}
	}
	if err != nil {
		return kube.Redact(err)
	}
	r.currentUIDs.Store(saved.UID, live.GetUID())
	if r.finishedLater(saved) {
		r.unfinished.keep(saved, live)
		return nil
	}
	return r.finish(ctx, saved.Ref, original, live)
}

// finishedLater reports whether restoreOwners completes an object: one with owners once they are back, an owner once its
// dependents point at it, and a quota after all others.
func (r *attempt) finishedLater(saved snapshot.Object) bool {
	return len(saved.Owners) > 0 || r.owners.Has(saved.UID) || saved.Ref.Is(kube.ResourceQuota)
}

// createObject sends the object. A Service whose addresses have been taken meanwhile gets new ones.
func createObject(ctx context.Context, client *api.Client, ref kube.Ref, object *unstructured.Unstructured, dryRun ...string) (*unstructured.Unstructured, error) {
	created, err := client.At(ref).Create(ctx, object, metav1.CreateOptions{FieldManager: kube.FieldManager, DryRun: dryRun})
	if err != nil && ref.Is(kube.Service) && releaseAddress(object, err) {
		return createObject(ctx, client, ref, object, dryRun...)
	}
	return created, err
}

// handleExisting deals with an object of the same name, and returns it as it then is.
func (r *attempt) handleExisting(ctx context.Context, saved snapshot.Object, original, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	awaitsCollection := live.GetUID() == saved.UID && len(live.GetOwnerReferences()) > 0 && !saved.Adopted(live)
	if awaitsCollection || live.GetDeletionTimestamp() != nil {
		return nil, fmt.Errorf("%w for it to be deleted", undo.ErrWaiting)
	}
	if live.GetUID() == saved.UID || live.GetLabels()[restoringLabel] == string(r.Run) {
		return live, nil
	}
	return r.merge(ctx, saved.Ref, original, live)
}

// restoreOwners gives an object its owners again, under their present UIDs.
func (r *attempt) restoreOwners(ctx context.Context, saved snapshot.Object) error {
	original, err := saved.Decode()
	if err != nil {
		return err
	}
	var owners []metav1.OwnerReference
	entries := original.GetManagedFields()
	for _, owner := range original.GetOwnerReferences() {
		uid, err := r.currentOwner(ctx, saved.Ref.Namespace, owner)
		if err != nil {
			return err
		}
		if uid == "" {
			continue
		}
		for i := range entries {
			raw := bytes.ReplaceAll(entries[i].FieldsV1.GetRawBytes(), []byte(owner.UID), []byte(uid))
			entries[i].FieldsV1 = metav1.NewFieldsV1(string(raw))
		}
		owner.UID = uid
		owners = append(owners, owner)
	}
	original.SetOwnerReferences(owners)
	original.SetManagedFields(entries)
	// findMissing notices one that was deleted again.
	return kube.IgnoreNotFound(r.finish(ctx, saved.Ref, original, r.unfinished.take(saved)))
}

// currentOwner is empty for an owner that is gone for good. Its dependent then stays without it, rather than be collected.
func (r *attempt) currentOwner(ctx context.Context, namespace string, owner metav1.OwnerReference) (types.UID, error) {
	if uid, known := r.currentUIDs.Load(owner.UID); known {
		return uid.(types.UID), nil
	}
	if i, saved := r.index[owner.UID]; saved && r.failures[i] != nil {
		return "", fmt.Errorf("its owner is not back: %w", r.failures[i])
	}
	var uid types.UID
	var live *unstructured.Unstructured
	t, err := r.Client.Resolve(kube.OwnerType(owner))
	if err == nil {
		live, err = r.Client.Get(ctx, t.Named(namespace, owner.Name))
	}
	switch {
	case err == nil:
		uid = live.GetUID()
	case apierrors.IsForbidden(err):
		// It is outside what Snapback may read, and so outside what it deleted.
		uid = owner.UID
	case !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err):
		return "", err
	}
	r.currentUIDs.Store(owner.UID, uid)
	return uid, nil
}

// finish completes an object that a restore made or merged, in this process or one that died, and leaves any other as it is.
func (r *attempt) finish(ctx context.Context, ref kube.Ref, original, live *unstructured.Unstructured) error {
	unfinished := func(object *unstructured.Unstructured) bool {
		return object.GetLabels()[restoringLabel] != "" || managedfields.OwnedBySnapback(object)
	}
	return r.Update(ctx, ref, live, unfinished, func(object *unstructured.Unstructured) error {
		if owners := original.GetOwnerReferences(); len(owners) > 0 && len(object.GetOwnerReferences()) == 0 && object.GetLabels()[restoringLabel] != "" {
			object.SetOwnerReferences(owners)
		}
		switch created := object.GetLabels()[restoringLabel]; {
		case created == "" || created == mergedValue:
		case ref.Is(kube.Job):
			return r.finishJob(ctx, ref, original, object)
		case ref.Is(kube.ResourceQuota):
			return addOtherLimits(original, object)
		case keepsStatus(ref.Type):
			return r.finishStatus(ctx, ref, original, object)
		}
		return nil
	}, func(object *unstructured.Unstructured) error {
		kube.RemoveMetadata(object, "labels", restoringLabel)
		managedfields.GiveBack(object, original.GetManagedFields())
		return nil
	})
}
