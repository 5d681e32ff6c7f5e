package rollback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
)

// A local run has no pod, so a Lease shows that it is alive. Whoever finds the Lease expired deletes it before undoing
// anything, so a run that was only paused learns that its records are no longer its own.
const (
	leaseLabel    = kube.Prefix + "local-run"
	renewInterval = time.Second
	leaseDuration = 10 * time.Second
	// leaseGrace is the time that even an expired Lease gets to be renewed, as after an outage of the API server.
	leaseGrace = 2500 * time.Millisecond
)

// ErrLeaseLost is why a local run stops once its Lease is gone.
var ErrLeaseLost = errors.New("the run's Lease expired or was deleted, so a sweep may have undone the fault")

// HoldLease creates a Lease for a run and renews it until release is called or ctx ends. It calls lost if it is deleted.
func (s Store) HoldLease(ctx context.Context, namespace, runName, holder string, lost func(error)) (run Identity, release func(), err error) {
	leases := s.Client.Typed.CoordinationV1().Leases(namespace)
	lease, err := leases.Create(ctx, &coordinationv1.Lease{
		GenerateName: runName + "-", Labels: map[string]string{kube.ManagedByLabel: kube.AppName, leaseLabel: "true"},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &holder, LeaseDurationSeconds: new(int32(leaseDuration.Seconds())), RenewTime: new(metav1.NewMicroTime(s.Now())),
		},
	}, api.CreateOptions)
	if err != nil {
		return Identity{}, nil, fmt.Errorf("create a Lease in %s: %w", namespace, err)
	}
	renewing, stop := context.WithCancel(ctx)
	go func() {
		_ = wait.PollUntilContextCancel(renewing, renewInterval, false, func(ctx context.Context) (bool, error) {
			ctx, cancel := context.WithTimeout(ctx, leaseDuration/2)
			defer cancel()
			patch := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, s.Now().UTC().Format(metav1.RFC3339Micro))
			_, err := leases.Patch(ctx, lease.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kube.FieldManager})
			if apierrors.IsNotFound(err) {
				lost(ErrLeaseLost)
			}
			return apierrors.IsNotFound(err), nil
		})
	}()
	return Identity{Name: lease.Name, UID: lease.UID}, func() {
		stop()
		ctx, cancel := context.WithTimeout(ctx, leaseDuration)
		defer cancel()
		_ = leases.Delete(ctx, lease.Name, metav1.DeleteOptions{}) // One that is left expires.
	}, nil
}

// leaseHeld waits to see the Lease renewed or expired. A recent renewal proves nothing: the run may just have been killed.
func (s Store) leaseHeld(ctx context.Context, namespace string, run Identity) (held bool, err error) {
	began, firstSeen := time.Now(), ""
	err = wait.PollUntilContextCancel(ctx, renewInterval/5, true, func(ctx context.Context) (bool, error) {
		lease, err := s.Client.Typed.CoordinationV1().Leases(namespace).Get(ctx, run.Name, metav1.GetOptions{})
		if err != nil || lease.UID != run.UID {
			return true, kube.IgnoreNotFound(err)
		}
		firstSeen = cmp.Or(firstSeen, lease.ResourceVersion)
		watched := time.Since(began)
		if held = lease.ResourceVersion != firstSeen; held || watched < leaseGrace || watched < leaseDuration && !s.lapsedFor(lease, 0) {
			return held, nil
		}
		err = s.deleteLease(ctx, lease)
		held = apierrors.IsConflict(err)
		if held {
			return true, nil
		}
		return true, err
	})
	if err != nil {
		return false, fmt.Errorf("read the Lease of the local run %s: %w", run.Name, err)
	}
	return held, nil
}

// lapsedFor reports whether the Lease expired at least that long ago.
func (s Store) lapsedFor(lease *coordinationv1.Lease, d time.Duration) bool {
	return lease.Spec.RenewTime == nil || s.Now().Sub(lease.Spec.RenewTime.Time) > leaseDuration+d
}

func (s Store) deleteLease(ctx context.Context, lease *coordinationv1.Lease) error {
	if s.ReadOnly {
		return nil
	}
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &lease.UID, ResourceVersion: &lease.ResourceVersion}}
	return kube.IgnoreNotFound(s.Client.Typed.CoordinationV1().Leases(lease.Namespace).Delete(ctx, lease.Name, options))
}

// DeleteExpiredLeases removes those of runs that were killed before they had a record, or after it. Such a Lease holds
// nothing, so a failure is left for the next call.
func (s Store) DeleteExpiredLeases(ctx context.Context, namespace string) {
	list := s.Client.Typed.CoordinationV1().Leases(namespace).List
	_ = api.Each(ctx, list, metav1.ListOptions{LabelSelector: leaseLabel}, func(lease *coordinationv1.Lease) error {
		if s.lapsedFor(lease, preparation) {
			return s.deleteLease(ctx, lease)
		}
		return nil
	})
}
