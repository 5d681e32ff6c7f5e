package rollback

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
)

// Injectors is the pods whose injector may still act, each with the UID of its Job.
type Injectors map[types.UID]types.UID

// Injectors reads those of one namespace. Call it after List: a pod exists before its record does.
func (s Store) Injectors(ctx context.Context, namespace string) (Injectors, error) {
	running := Injectors{}
	options := metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}
	err := api.Each(ctx, s.Client.Typed.CoreV1().Pods(namespace).List, options, func(pod *corev1.Pod) error {
		// A sidecar that outlives the injector does not count.
		if !slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
			return c.Name == install.InjectorContainer && c.State.Terminated != nil
		}) {
			running[pod.UID] = types.UID(pod.Labels[batchv1.ControllerUidLabel])
		}
		return nil
	})
	return running, s.RequestError(ctx, kube.Pod.Named(namespace, ""), err)
}

// Live reports whether the record's own run is still in charge of it. It lists the pods itself if running is nil.
func (r *Stored) Live(ctx context.Context, running Injectors) (live bool, err error) {
	switch {
	case r.expired():
		return false, nil
	case r.Local:
		return r.store.leaseHeld(ctx, r.Ref.Namespace, r.Run)
	case running == nil:
		running, err = r.store.Injectors(ctx, r.Ref.Namespace)
	}
	_, live = running[r.Pod.UID]
	return live, err
}

// closedSinceRead reports whether the record is known to be gone, or to be another run's by now.
func (r *Stored) closedSinceRead(ctx context.Context) bool {
	object, err := r.store.Client.Get(ctx, r.Ref)
	return apierrors.IsNotFound(err) || err == nil && types.UID(object.GetLabels()[RunLabel]) != r.Run.UID
}

// Partition separates the records of live runs from the stale ones. It takes a second or more to judge a Lease, in
// which time a local run may end and clean up. Its record is then in neither list.
func Partition(ctx context.Context, records []*Stored, running Injectors) (live, stale []*Stored, err error) {
	isLive, isClosed := make([]bool, len(records)), make([]bool, len(records))
	var group errgroup.Group
	for i, record := range records {
		group.Go(func() (err error) {
			isLive[i], err = record.Live(ctx, running)
			isClosed[i] = record.Local && !isLive[i] && record.closedSinceRead(ctx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	for i, record := range records {
		if isLive[i] {
			live = append(live, record)
		} else if !isClosed[i] {
			stale = append(stale, record)
		}
	}
	return live, stale, nil
}
