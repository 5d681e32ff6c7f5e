package explore

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/snapback-chaos/snapback/internal/explore/reference"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/kube/watch"
	"github.com/snapback-chaos/snapback/internal/state"
)

// objects follows what a run has made or written. Its methods are safe for concurrent use.
type objects struct {
	client *api.Client
	// watching ends the watches.
	watching context.Context
	// starting is held while a watch starts, so that whoever needs the same one waits for it.
	starting sync.Mutex
	watched  sets.Set[kube.Ref]

	mu    sync.Mutex
	names reference.Names
	// homes has the run's namespaces: true for one that the run created, and false for one that existed before.
	homes   map[string]bool
	all     map[kube.Ref]*tracked
	ordered []*tracked
	// version rises with each change, and changedAt is that of the last to an object that the run wrote.
	version   int
	changedAt time.Time
	down      sets.Set[kube.Ref]
}

type tracked struct {
	reference.Object
	// values has every value that a key of a Secret has had.
	values sets.Set[[2]string]
}

var workloads = []kube.Type{kube.Deployment, kube.StatefulSet, kube.DaemonSet, kube.ReplicaSet, kube.Job, kube.Pod}

// edit changes what is known of an object, under the lock.
func (o *objects) edit(ref kube.Ref, change func(*tracked)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	t := o.all[ref]
	if t == nil {
		t = &tracked{Ref: ref, values: sets.New[[2]string]()}
		o.all[ref], o.ordered = t, append(o.ordered, t)
	}
	change(t)
	if o.version++; t.Written {
		o.changedAt = time.Now()
	}
}

// follow watches the object's collection in a namespace of the run, and the object alone anywhere else.
func (o *objects) follow(ref kube.Ref) error {
	if _, isHome := o.home(ref.Namespace); isHome {
		ref = ref.Collection()
	}
	o.starting.Lock()
	defer o.starting.Unlock()
	if o.watched.Has(ref) {
		return nil
	}
	watcher := &watch.Watcher{Ref: ref, OnUpdate: func(u watch.Update) { o.update(ref.Type, u) }, OnConnection: func(down error) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.down.Delete(ref); down != nil {
			o.down.Insert(ref)
		}
	}}
	err := watcher.Start(o.watching, o.client)
	if err == nil {
		o.watched.Insert(ref)
	}
	return err
}

func (o *objects) update(kind kube.Type, u watch.Update) {
	either := cmp.Or(u.New, u.Old)
	ref := kind.Named(either.GetNamespace(), either.GetName())
	o.edit(ref, func(t *tracked) {
		if t.Content = u.New; u.New == nil {
			return
		}
		if t.Unready = kind.Is(workloads...) && !kube.Ready(u.New) && kube.Text(u.New.Object, "status", "phase") != string(corev1.PodSucceeded); !slices.Contains(t.UIDs, u.New.GetUID()) {
			t.UIDs = append(t.UIDs, u.New.GetUID())
		}
		if prefix := u.New.GetGenerateName(); prefix != "" {
			o.names.Generated[ref] = prefix
		}
		if kind.Is(kube.Secret) {
			t.countValues()
		}
	})
}

func (t *tracked) countValues() {
	data, _, _ := unstructured.NestedStringMap(t.Content.Object, "data")
	// An observation may share the old map.
	counts := map[string]int{}
	maps.Copy(counts, t.Values)
	for key, value := range data {
		if !t.values.Has([2]string{key, value}) {
			t.values.Insert([2]string{key, value})
			counts[key]++
		}
	}
	t.Values = counts
}

// beginStep starts the counts again.
func (o *objects) beginStep() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, t := range o.ordered {
		t.Created, t.Deleted, t.Values = 0, 0, nil
	}
	o.version++
}

func (o *objects) home(namespace string) (created, isHome bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	created, isHome = o.homes[namespace]
	return created, isHome
}

func (o *objects) addHome(namespace string, created bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.homes[namespace] = o.homes[namespace] || created
}

// isPrivate reports whether the object is in a namespace that the run created, and goes with it.
func (o *objects) isPrivate(ref kube.Ref) bool {
	created, _ := o.home(ref.Namespace)
	return created
}

func (o *objects) isOwn(ref kube.Ref) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.all[ref] != nil && o.all[ref].Own
}

// covers reports whether a request for the object is the run's.
func (o *objects) covers(ref kube.Ref) bool {
	_, isHome := o.home(ref.Namespace)
	return isHome || o.isOwn(ref)
}

// owns reports whether one of the run's objects is among the owners of this one.
func (o *objects) owns(object metav1.Object) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		// By name, since the operator may know a new object's UID before this process does.
		return slices.ContainsFunc(o.ordered, func(t *tracked) bool {
			return t.Own && t.Ref.Is(kube.OwnerType(owner)) && t.Ref.Name == owner.Name && (!t.Ref.Namespaced || t.Ref.Namespace == object.GetNamespace())
		})
	})
}

// isMentionedBy reports whether the object has the run's for an owner, or holds its namespace or one of its UIDs.
func (o *objects) isMentionedBy(object *unstructured.Unstructured) bool {
	if o.owns(object) {
		return true
	}
	text := string(state.ValueOf(object.Object))
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.names.Namespace != "" && strings.Contains(text, o.names.Namespace) || slices.ContainsFunc(o.ordered, func(t *tracked) bool {
		return t.Own && slices.ContainsFunc(t.UIDs, func(uid types.UID) bool { return strings.Contains(text, string(uid)) })
	})
}

func (o *objects) pointOf(request reference.Request) reference.Point {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.names.PointOf(request)
}

// status also reports whether every watch is open.
func (o *objects) status() (version int, changedAt time.Time, current bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.version, o.changedAt, len(o.down) == 0
}

func (o *objects) observe() reference.Observation {
	o.mu.Lock()
	defer o.mu.Unlock()
	observation := reference.Observation{Names: o.names}
	observation.Names.Generated = maps.Clone(o.names.Generated)
	for _, t := range o.ordered {
		// In a namespace that existed before, the rest belongs to others.
		if t.Own || o.homes[t.Ref.Namespace] {
			observation.Objects = append(observation.Objects, t.Object)
		}
	}
	return observation
}
