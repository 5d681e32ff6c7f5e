package restore

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"

	"github.com/snapback-chaos/snapback/internal/engine/snapshot"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/managedfields"
	"github.com/snapback-chaos/snapback/internal/state"
)

// asNew is the object to create. It leaves out what the API server assigns, and what must wait for a later write.
func asNew(ref kube.Ref, original *unstructured.Unstructured) *unstructured.Unstructured {
	object := original.DeepCopy()
	if delete(object.Object, "status"); keepsStatus(ref.Type) && original.Object["status"] != nil {
		// This is kept for a kind with no status subresource, and ignored for others.
		object.Object["status"] = statusAt(original, 1)
	}
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "selfLink", "managedFields", "ownerReferences"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	switch {
	case ref.Is(kube.PersistentVolumeClaim):
		// With these a new claim would count as bound, to a volume that is not, and stay Lost.
		kube.RemoveMetadata(object, "annotations", "pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller")
	case ref.Is(kube.Job):
		adaptJob(original, object)
	case kube.IsToken(ref.Type, object):
		// The old token is invalid once its account is deleted. Emptied, the Secret is given a new one.
		delete(object.Object, "data")
		kube.RemoveMetadata(object, "annotations", corev1.ServiceAccountUIDKey)
	case ref.Is(kube.Pod):
		// Admission adds these, and refuses some of them on a new pod.
		for _, field := range []string{"ephemeralContainers", "priority", "preemptionPolicy", "overhead"} {
			unstructured.RemoveNestedField(object.Object, "spec", field)
		}
		if !managedfields.All(original).Has(fieldpath.MakePathOrDie("spec", "nodeName")) {
			unstructured.RemoveNestedField(object.Object, "spec", "nodeName")
		}
	}
	return object
}

// releaseAddress removes the address that a refusal is about, and reports whether there was one.
func releaseAddress(service *unstructured.Unstructured, refusal error) bool {
	taken := "spec.healthCheckNodePort"
	if cause, found := apierrors.StatusCause(refusal, metav1.CauseTypeFieldValueInvalid); found {
		taken = cause.Field
	} else if !strings.Contains(refusal.Error(), "HealthCheck NodePort") {
		return false
	}
	if strings.HasPrefix(taken, "spec.clusterIP") {
		unstructured.RemoveNestedField(service.Object, "spec", "clusterIPs")
		taken = "spec.clusterIP"
	} else if !strings.HasSuffix(strings.ToLower(taken), "nodeport") {
		return false
	}
	path, err := state.ParsePath(taken)
	return err == nil && path.Get(service) != nil && path.Set(service, nil) == nil
}

// freeVolume frees a retained volume for the claim of the same name, and no other. A claim whose volume went with it
// is left to get a new one.
func (r *attempt) freeVolume(ctx context.Context, saved snapshot.Object, claim *unstructured.Unstructured) error {
	name := kube.Text(claim.Object, "spec", "volumeName")
	if !saved.Ref.Is(kube.PersistentVolumeClaim) || name == "" {
		return nil
	}
	if old, err := r.Client.Get(ctx, saved.Ref); err == nil && old.GetUID() == saved.UID || kube.IgnoreNotFound(err) != nil {
		return err
	}
	lost := false
	reserved := func(volume *unstructured.Unstructured) bool {
		return kube.Text(volume.Object, "spec", "claimRef", "uid") == string(saved.UID)
	}
	err := r.Update(ctx, kube.PersistentVolume.Named("", name), nil, reserved, func(volume *unstructured.Unstructured) error {
		if lost = kube.Text(volume.Object, "spec", "persistentVolumeReclaimPolicy") == string(corev1.PersistentVolumeReclaimDelete); !lost {
			unstructured.RemoveNestedField(volume.Object, "spec", "claimRef", "uid")
			unstructured.RemoveNestedField(volume.Object, "spec", "claimRef", "resourceVersion")
		}
		return nil
	})
	if lost || apierrors.IsNotFound(err) {
		unstructured.RemoveNestedField(claim.Object, "spec", "volumeName")
		return nil
	}
	return err
}
