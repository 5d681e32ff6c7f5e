package explore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/snapback-chaos/snapback/internal/explore/reference"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/state"
)

// run is one run of the scenario, undisturbed or as a trial.
type run struct {
	e *explorer
	// namespace is the run's own, or empty.
	namespace string
	objects   *objects
	unwatch   context.CancelFunc

	mu   sync.Mutex
	step int
	// recorded has what the run has put in the rollback record.
	recorded []kube.Ref
	activity activity
	// armed is the perturbation, from the start of its step.
	armed *perturbation
	// closed keeps the operator from creating anything more.
	closed bool
}

// KeptLabel marks the namespace of a failed trial that was left to look at.
const KeptLabel = kube.Prefix + "kept"

// open starts a run. One that comes with an error must still be closed.
func (e *explorer) open(ctx context.Context) (*run, error) {
	r := &run{e: e, objects: &objects{
		client: e.Client, watched: sets.New[kube.Ref](), down: sets.New[kube.Ref](), homes: map[string]bool{}, all: map[kube.Ref]*tracked{},
	}}
	r.objects.watching, r.unwatch = context.WithCancel(e.cleanupCtx)
	router := e.router
	router.mu.Lock()
	if router.started++; e.scenario.ownNamespace {
		r.namespace = namespaceName(router.prefix, router.started)
		router.byNamespace[r.namespace] = r
	}
	r.objects.names = reference.Names{Namespace: r.namespace, Generated: map[kube.Ref]string{}, Random: router.random}
	router.active.Insert(r)
	kinds := router.written.UnsortedList()
	router.mu.Unlock()

	for _, o := range e.scenario.objects() {
		if o.ref.Namespaced {
			r.objects.addHome(inNamespace(o.ref, r.namespace).Namespace, o.ref.Namespace == reference.Placeholder)
		}
	}
	if r.namespace == "" {
		return r, nil
	}
	if err := r.record(ctx, kube.Namespace.Named("", r.namespace), ""); err != nil {
		return r, err
	}
	namespace, err := e.Client.Typed.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{Name: r.namespace}, metav1.CreateOptions{FieldManager: kube.FieldManager})
	if err != nil {
		return r, fmt.Errorf("create a namespace for a run: %w", err)
	}
	r.objects.mu.Lock()
	r.objects.names.NamespaceUID = namespace.UID
	r.objects.mu.Unlock()
	// The trial may not get to write an object that the undisturbed runs did.
	for _, kind := range kinds {
		if err := r.objects.follow(kind.Named(r.namespace, "")); err != nil {
			return r, err
		}
	}
	return r, nil
}

func (r *run) record(ctx context.Context, ref kube.Ref, uid types.UID) error {
	r.mu.Lock()
	if !slices.Contains(r.recorded, ref) {
		r.recorded = append(r.recorded, ref)
	}
	r.mu.Unlock()
	return r.e.created.add(ctx, ref, uid)
}

func (r *run) unrecord(ctx context.Context, ref kube.Ref) error {
	r.mu.Lock()
	was := len(r.recorded)
	r.recorded = slices.DeleteFunc(r.recorded, func(other kube.Ref) bool { return other == ref })
	unchanged := was == len(r.recorded)
	r.mu.Unlock()
	if unchanged {
		return nil
	}
	r.e.created.forget(ref)
	return r.e.created.flush(ctx)
}

// reserve records an object that is about to be written, unless it exists and is not the run's.
func (r *run) reserve(ctx context.Context, ref kube.Ref) (reserved bool, err error) {
	if r.objects.isPrivate(ref) {
		return true, nil
	}
	if _, err := r.e.Client.Get(ctx, ref); !apierrors.IsNotFound(err) {
		return r.objects.isOwn(ref), err
	}
	return true, r.record(ctx, ref, "")
}

// own makes an object that has just been created the run's. With its UID in the record, an undo spares a later object
// of the same name.
func (r *run) own(ctx context.Context, ref kube.Ref, uid types.UID) error {
	r.objects.edit(ref, func(t *tracked) { t.Own, t.Written = true, true })
	if ref.Is(kube.Namespace) {
		r.objects.addHome(ref.Name, true)
	}
	if !r.objects.isPrivate(ref) {
		if err := r.record(ctx, ref, uid); err != nil {
			return err
		}
	}
	return r.objects.follow(ref)
}

// apply carries out a step, and arms the perturbation, unless that is nil. It repeats a request whose error may pass
// for as long as patience: the operator may serve a webhook, and be restarting for another trial.
func (r *run) apply(ctx context.Context, step int, armed *perturbation, patience time.Duration) error {
	r.objects.beginStep()
	r.mu.Lock()
	r.step, r.activity, r.armed = step, newActivity(), armed
	r.mu.Unlock()
	for _, o := range r.e.scenario.steps[step].objects {
		ref := inNamespace(o.ref, r.namespace)
		err := api.RetryTransient(ctx, patience, func() error {
			defer r.e.latency.measure()()
			if step != r.e.scenario.last() {
				return r.applyObject(ctx, ref, o.content)
			}
			return kube.IgnoreNotFound(r.e.Client.At(ref).Delete(ctx, ref.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
		})
		if err != nil {
			return fmt.Errorf("%s, %s: %w", r.e.scenario.title(step), reference.Title(o.ref), kube.Redact(err))
		}
	}
	return nil
}

func (r *run) applyObject(ctx context.Context, ref kube.Ref, content *unstructured.Unstructured) error {
	if reserved, err := r.reserve(ctx, ref); !reserved || err != nil {
		return cmp.Or(err, errExists(ref))
	}
	if err := r.e.requireGrant(ctx, ref, content); err != nil {
		return err
	}
	r.objects.edit(ref, func(t *tracked) { t.Own, t.Written = true, true })
	content = content.DeepCopy()
	content.SetKind(ref.Kind)
	content.SetNamespace(ref.Namespace)
	stored, err := r.e.Client.At(ref).Patch(ctx, ref.Name, types.ApplyPatchType, state.ValueOf(content.Object),
		metav1.PatchOptions{FieldManager: kube.FieldManager, Force: new(true), FieldValidation: metav1.FieldValidationStrict})
	if err != nil {
		return err
	}
	return r.own(ctx, ref, stored.GetUID())
}

func (r *run) isDeleting() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.step == r.e.scenario.last()
}
