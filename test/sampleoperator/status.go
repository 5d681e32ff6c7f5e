package main

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/reference"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

// report writes the Shop's status if it has changed, with Events for drift that was newly left.
func (r *reconciler) report(ctx context.Context, s *shop.Shop, left []damage) error {
	before := clone(s).(*shop.Shop)
	s.Status.Provisioned, s.Status.ObservedGeneration, s.Status.Drift = true, s.Generation, nil
	for _, d := range left {
		s.Status.Drift = append(s.Status.Drift, d.aspects...)
	}
	oblivious := s.Spec.Misbehaviour == shop.SilentlyAccepted || slices.Contains(s.Spec.Ignore, "*")
	if !oblivious || !meta.IsStatusConditionTrue(s.Status.Conditions, "Ready") {
		ready, err := r.readiness(ctx, s)
		if err != nil {
			return err
		}
		meta.SetStatusCondition(&s.Status.Conditions, ready)
	}
	if equality.Semantic.DeepEqual(before.Status, s.Status) {
		return nil
	}
	if !slices.Equal(before.Status.Drift, s.Status.Drift) {
		for _, d := range left {
			if err := r.raiseEvents(ctx, s, d); err != nil {
				return err
			}
		}
	}
	return r.Status().Patch(ctx, s, client.MergeFrom(before))
}

func (r *reconciler) readiness(ctx context.Context, s *shop.Shop) (metav1.Condition, error) {
	web := &appsv1.Deployment{}
	err := r.Get(ctx, client.ObjectKey{Namespace: s.Name, Name: "web"}, web)
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse}
	switch {
	case s.Spec.Misbehaviour == shop.NotHealthy && len(s.Status.Drift) > 0:
		ready.Reason, ready.Message = "InvalidConfiguration", "Something has changed what the shop needs."
	case err != nil || web.Status.ObservedGeneration == 0 || web.Status.AvailableReplicas < replicas(s):
		ready.Reason, ready.Message = "Unavailable", "The Deployment web is not available."
	default:
		ready.Status, ready.Reason = metav1.ConditionTrue, "Open"
	}
	return ready, client.IgnoreNotFound(err)
}

// raiseEvents writes Events itself, because a recorder drops those of a busy source.
func (r *reconciler) raiseEvents(ctx context.Context, s *shop.Shop, d damage) error {
	eventType, reason := corev1.EventTypeNormal, "Adapted"
	if s.Spec.Misbehaviour == shop.NotHealthy {
		eventType, reason = corev1.EventTypeWarning, "InvalidConfiguration"
	}
	for _, object := range []client.Object{s, d.live} {
		about, err := reference.GetReference(r.Scheme(), object)
		if err != nil {
			return err
		}
		namespace := about.Namespace
		if namespace == "" {
			namespace = metav1.NamespaceDefault
		}
		err = r.Create(ctx, &corev1.Event{
			GenerateName: about.Name + "-", Namespace: namespace,
			InvolvedObject: *about,
			Type:           eventType,
			Reason:         reason,
			Message:        "Saw a change to " + strings.Join(d.aspects, ", "),
			Source:         corev1.EventSource{Component: shop.Manager},
			FirstTimestamp: metav1.Now(),
			LastTimestamp:  metav1.Now(),
			Count:          1,
		})
		if err != nil {
			return err
		}
	}
	return nil
}
