package rollback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/engine/snapshot"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/state"
)

const (
	// preparation is how long a lock lasts before its changes are saved.
	preparation = 10 * time.Minute
	// grace gives a run whose ttl is over the first turn at its own undo.
	grace = 5 * time.Second
	// mostHeld is how many dependents are held one by one. Beyond it, their whole namespace is.
	mostHeld = 50
)

// Lock is the record that a run has made, and with which it holds its target.
type Lock struct {
	*Stored
	// others are the records that stood beside it when it was made.
	others []*Stored
	// deletedAt is the resource version at which Apply deleted a namespace.
	deletedAt string
	markDelay time.Duration
	// ttl is how long the saved changes may stand.
	ttl time.Duration
}

// Lock makes a run's record, and completes the undo of any stale run that overlaps it.
// Only then can the target be read and trusted to hold no fault. A lock that comes with an error must still be closed.
func (s Store) Lock(ctx context.Context, namespace string, record Record) (*Lock, error) {
	record.Version, record.MadeAt, record.Deadline = FormatVersion, s.Now(), s.Now().Add(preparation)
	ref := Location(namespace, record.Target())
	// Without a version the record is known to be out of date, so closing it finds a record whose reply was lost.
	l := &Lock{Stored: &Stored{Record: record, Ref: ref, store: s}, markDelay: defaultMarkDelay}
	object, err := s.Client.At(ref).Create(ctx, record.Encode(ref), api.CreateOptions)
	switch {
	case err == nil:
		l.Stored = s.decode(ref.Type, object)
	case apierrors.IsAlreadyExists(err):
		if err = l.takeOver(ctx); apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			err = ErrOverlap // Its run has just ended, or a third has taken it over.
		}
	default:
		err = fmt.Errorf("save the rollback record %s: %w", ref, kube.Redact(err))
	}
	if err != nil {
		return l, err
	}
	if err := l.finishOverlapping(ctx); err != nil {
		return l, err
	}
	return l, l.undoEarlierMark(ctx)
}

func (l *Lock) takeOver(ctx context.Context) error {
	object, err := l.store.Client.Get(ctx, l.Ref)
	if err != nil {
		return fmt.Errorf("read the earlier rollback record %s: %w", l.Ref, err)
	}
	if !IsRecord(object) {
		return fmt.Errorf("[non-chaos-configmap] %s is not a rollback record, and is in the way of one", l.Ref)
	}
	old := l.store.decode(l.Ref.Type, object)
	if err := l.finishStale(ctx, old, old.Undo); err != nil {
		return err
	}
	previous := old.Run.UID
	if err := old.write(ctx, l.Record, Finalizer); err != nil {
		return fmt.Errorf("take over the rollback record %s: %w", l.Ref, err)
	}
	l.uid, l.version = old.uid, old.version
	return l.store.dropPartsOf(ctx, l.Ref, previous)
}

// finishStale finishes another run's record, unless that run is live.
func (l *Lock) finishStale(ctx context.Context, other *Stored, finish func(context.Context) error) error {
	if other.Unreadable != nil {
		return fmt.Errorf("the earlier rollback record %s cannot be undone: %w", other.Ref, other.Unreadable)
	}
	if live, err := other.Live(ctx, nil); err != nil {
		return err
	} else if live {
		return ErrOverlap
	}
	if err := finish(ctx); err != nil {
		// The cause may name what this run's requester cannot see. The sweeper reports it.
		return errors.New("an earlier experiment on this target has not been cleaned up yet; the sweeper's log says why")
	}
	return nil
}

// ErrOverlap is the error for a target that another run holds.
var ErrOverlap = errors.New("[overlap] a live experiment holds the target, or something that it would take with it; wait for that to end")

// finishOverlapping runs after the record is stored, so of two overlapping runs at least one sees the other.
func (l *Lock) finishOverlapping(ctx context.Context) error {
	all, err := l.listOthers(ctx)
	if err != nil {
		return err
	}
	for _, other := range all {
		sameName := other.Ref.Name == l.Ref.Name
		if !sameName && !other.overlaps(l.Holds) {
			l.others = append(l.others, other)
		} else if err := l.finishStale(ctx, other, other.Close); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lock) listOthers(ctx context.Context) ([]*Stored, error) {
	var all []*Stored
	for _, namespace := range l.store.Namespaces {
		records, err := l.store.List(ctx, namespace)
		if err != nil {
			return nil, err
		}
		all = append(all, records...)
	}
	return slices.DeleteFunc(all, func(e *Stored) bool { return e.Ref == l.Ref }), nil
}

// Save makes the changes and the contents that they would destroy durable. The fault may last for ttl once it is applied.
func (l *Lock) Save(ctx context.Context, changes []change.Change, contents []snapshot.Object, ttl time.Duration) error {
	l.ttl = ttl
	record := l.Record
	record.Holds = append(record.Holds[:1:1], alsoHeld(record.Target(), contents)...)
	deadline := func() time.Time { return l.store.Now().Add(ttl + grace) }
	if needsMark(changes) {
		ttl += l.markDelay
	}
	switch err := l.save(ctx, record, changes, contents, deadline); {
	case err == nil && needsMark(changes):
		return l.markFirst(ctx)
	case err != nil || len(record.Holds) == 1:
		return err
	}
	// A dependent that another run held at any time since the lock was taken may have been saved with that run's fault in it.
	now, err := l.listOthers(ctx)
	if slices.ContainsFunc(append(now, l.others...), func(other *Stored) bool { return other.overlaps(record.Holds) }) {
		return ErrOverlap
	}
	return err
}

// CatchUp brings the saved contents of a namespace up to the moment at which Apply deleted it. After any other change
// it does nothing. Whatever its error, the record still holds all that Save put there, or something newer.
func (l *Lock) CatchUp(ctx context.Context, saved snapshot.Contents) error {
	if l.deletedAt == "" {
		return nil
	}
	update, err := saved.At(ctx, l.deletedAt)
	if oldParts := l.Parts; err == nil && update.Differs {
		if err = l.save(ctx, l.Record, l.changes, update.Objects, func() time.Time { return l.Deadline }); err == nil {
			_ = l.store.DropParts(ctx, l.Ref.Namespace, oldParts) // This only frees their room early. Close drops what is left.
		}
	}
	if err == nil && len(update.Stale) > 0 {
		err = fmt.Errorf("the history of %s could not be read", strings.Join(update.Stale, ", "))
	}
	return err
}

// requestBytes is the most that the API server reads of a request, less room for the labels of an undo.
const requestBytes = 3<<20 - 16<<10

// checkSizes refuses an object that could not be sent back. JSON spends six bytes on a control character, <, > or &, so
// an object that arrived as protobuf can be too large for it.
func checkSizes(changes []change.Change, contents []snapshot.Object) error {
	const tooLarge = "%s is too large to be put back: as JSON it is more than the API server accepts in one request"
	for _, c := range changes {
		if c.Before != nil && len(state.ValueOf(c.Before.Object)) > requestBytes {
			return fmt.Errorf(tooLarge, c.Ref)
		}
	}
	for _, saved := range contents {
		if len(saved.JSON) > requestBytes {
			return fmt.Errorf(tooLarge, "a "+saved.Ref.Kind+" that would be deleted")
		}
	}
	return nil
}

func alsoHeld(target kube.Ref, contents []snapshot.Object) []kube.Ref {
	var refs []kube.Ref
	for _, object := range contents {
		if !target.Overlaps(object.Ref) {
			refs = append(refs, object.Ref)
		}
	}
	if len(refs) > mostHeld && target.Namespaced {
		return []kube.Ref{kube.Namespace.Named("", target.Namespace)}
	}
	return refs
}
