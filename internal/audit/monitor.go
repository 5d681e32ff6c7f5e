package audit

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snapback-chaos/snapback/internal/engine/observe"
	"github.com/snapback-chaos/snapback/internal/engine/verdict"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/kube/watch"
)

// monitor follows the targets, their owners, the pods beside them and the operators, for the whole audit.
type monitor struct {
	// changed wakes the one goroutine that waits.
	changed chan struct{}

	mu sync.Mutex
	// original and current have the targets and their owners, at the start and now.
	original, current map[kube.Ref]*unstructured.Unstructured
	pods              podTracker
	operatorsUp       map[kube.Ref]bool
	commandDown       bool
	watchesDown       int
	lastWrite         time.Time
	window
}

// window is what has been seen since a trial began.
type window struct {
	updates map[kube.Ref][]version
	// replaced lists the pods that were deleted.
	replaced []kube.Ref
	// crashed means that an operator exited, and absent that one had no Ready pod for any reason.
	crashed, absent bool
	// incomplete means that a watch was down.
	incomplete bool
}

// mostNamedWatches is how many objects of one collection get a watch each. Beyond it, the collection gets one.
const mostNamedWatches = 10

// startMonitor follows a plan's objects until ctx ends.
func startMonitor(ctx context.Context, client *api.Client, p *Plan) (*monitor, error) {
	m := &monitor{
		changed: make(chan struct{}, 1), original: map[kube.Ref]*unstructured.Unstructured{}, current: map[kube.Ref]*unstructured.Unstructured{},
		operatorsUp: map[kube.Ref]bool{}, updates: map[kube.Ref][]version{},
		pods: podTracker{current: map[kube.Ref]podState{}},
	}
	required := map[kube.Ref]bool{}
	for _, t := range p.Targets {
		if !t.Is(kube.Pod) && len(t.Probes) > 0 {
			required[t.Ref] = true
		}
		for _, owner := range t.ancestors {
			if !required[owner.Ref] {
				required[owner.Ref] = false
			}
		}
	}
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	start := func(w watch.Watcher, needed bool, handle func(watch.Update)) {
		group.Go(func() error {
			// Owners and pods only add to the picture, and a local user may not be allowed to watch them.
			if err := m.follow(ctx, client, w, handle); needed || !apierrors.IsForbidden(err) {
				return err
			}
			return nil
		})
	}
	for _, refs := range groupBy(slices.Collect(maps.Keys(required)), kube.Ref.Collection) {
		if len(refs) > mostNamedWatches {
			refs = []kube.Ref{refs[0].Collection()}
		}
		for _, ref := range refs {
			start(watch.Watcher{Ref: ref}, ref.Name == "" || required[ref], func(update watch.Update) {
				updated := ref.Named(ref.Namespace, cmp.Or(update.New, update.Old).GetName())
				if _, wanted := required[updated]; wanted {
					m.noteObject(updated, update)
				}
			})
		}
	}
	for _, namespace := range p.namespaces() {
		start(watch.Watcher{Ref: kube.Pod.Named(namespace, ""), IdentityOnly: true}, false, m.notePod)
	}
	for _, workload := range p.Workloads() {
		pods, err := observe.PodsOf(ctx, client, workload)
		if err != nil {
			return nil, errors.Join(err, group.Wait())
		}
		m.locked(func() { m.operatorsUp[workload] = false })
		var seen observe.OperatorPods
		start(pods, true, func(update watch.Update) {
			exits, up := seen.Update(update)
			m.operatorsUp[workload], m.crashed, m.absent = up, m.crashed || exits > 0 && !update.Initial, m.absent || !up
		})
	}
	err := group.Wait()
	m.locked(m.pods.rebase)
	return m, err
}

func (m *monitor) follow(ctx context.Context, client *api.Client, w watch.Watcher, handle func(watch.Update)) error {
	wasDown := false
	w.OnUpdate = func(update watch.Update) { m.locked(func() { handle(update) }) }
	w.OnConnection = func(down error) {
		m.locked(func() {
			if down != nil && !wasDown {
				m.watchesDown++
			} else if down == nil && wasDown {
				m.watchesDown--
			}
			wasDown, m.incomplete = down != nil, m.incomplete || down != nil
		})
	}
	return w.Start(ctx, client)
}

func (m *monitor) locked(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

func (m *monitor) noteObject(ref kube.Ref, update watch.Update) {
	if m.current[ref] = update.New; update.Initial {
		m.original[ref] = update.New
		return
	}
	m.lastWrite, m.updates[ref] = update.At, append(m.updates[ref], versionOf(update))
}

// noteCommand follows an operator that is a command, and so has no pods.
func (m *monitor) noteCommand(e verdict.Entry) {
	m.locked(func() {
		m.crashed = m.crashed || e.Kind == verdict.Crashed
		m.commandDown = e.Kind == verdict.Crashed || m.commandDown && e.Kind != verdict.OperatorUp
	})
}

func (m *monitor) notePod(update watch.Update) {
	if ref, deleted := m.pods.update(update); deleted {
		m.replaced = append(m.replaced, ref)
	}
}

// begin starts a new window.
func (m *monitor) begin() {
	m.locked(func() { m.window = window{updates: map[kube.Ref][]version{}, incomplete: m.watchesDown > 0} })
}

// seen gives the window so far. Updates are only ever appended, so the copy stays as it is.
func (m *monitor) seen() window {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.window
	w.updates = maps.Clone(w.updates)
	return w
}

// await calls check at each change, and at the time that it asks for, until that time has passed.
func (m *monitor) await(ctx context.Context, check func() (until time.Time)) error {
	for ctx.Err() == nil {
		left := time.Until(check())
		if left <= 0 {
			return nil
		}
		select {
		case <-m.changed:
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
