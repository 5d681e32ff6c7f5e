package rollback

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/engine/undo"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/kube/managedfields"
)

// ErrStale is wrapped by the error for a target that has changed since it was read. Planning again may succeed.
var ErrStale = errors.New("it keeps changing")

// DryRun sends the changes as a dry run. It returns those that would change something, with the values that the
// API server would store: after defaulting and mutating webhooks, those are what the undo must compare with.
func DryRun(ctx context.Context, client *api.Client, changes []change.Change) ([]change.Change, error) {
	var effective []change.Change
	for _, c := range changes {
		after, err := send(ctx, client, c, undo.Mark{}, metav1.DryRunAll)
		if err != nil {
			return nil, err
		}
		if c.Action == change.Set {
			c.After, c.Owners, c.Edits = after, managedfields.Taken(c.Before, after), slices.Clone(c.Edits)
			for i, edit := range c.Edits {
				c.Edits[i].Injected = edit.Path.Get(after)
			}
			if c.Edits = slices.DeleteFunc(c.Edits, func(e change.Edit) bool { return bytes.Equal(e.Original, e.Injected) }); len(c.Edits) == 0 {
				continue
			}
			if c.Side, err = c.SideEffects(); err != nil {
				return nil, fmt.Errorf("%s could not be undone: %w", c, err)
			}
		}
		effective = append(effective, c)
	}
	return effective, nil
}

var errTooLate = errors.New("the ttl ran out before the fault could be injected")

// renewAfter is how much of the grace may pass between Save and Apply. Less is not worth a write.
const renewAfter = time.Second

// renewDeadline gives back the time that has passed since Save, as while the watches started. Otherwise the record
// could expire before a watch that lasts for the whole ttl has ended. The deadline of a target that has been marked
// stays, since the undo knows the mark by it.
func (l *Lock) renewDeadline(ctx context.Context) error {
	record, old := l.Record, l.Deadline
	record.Deadline = l.store.Now().Add(l.ttl + grace)
	if record.Deadline.Sub(old) < renewAfter || needsMark(l.changes) || l.expired() {
		return nil
	}
	if err := l.write(ctx, record, Finalizer); err != nil {
		// Wrapped, a lost answer would be taken for one to the fault itself.
		return fmt.Errorf("renew the rollback record %s: %s", l.Ref, err.Error())
	}
	if l.store.Now().After(old) {
		return errTooLate // A sweeper may have begun its undo.
	}
	return nil
}

// Apply makes the saved changes. After an error some may have been stored, even the one that failed: undo them.
func (l *Lock) Apply(ctx context.Context) error {
	if err := l.renewDeadline(ctx); err != nil {
		return err
	}
	for _, c := range l.changes {
		if l.expired() {
			return errTooLate
		}
		if c.Action == change.Kill {
			return l.kill(ctx)
		}
		stored, err := send(ctx, l.store.Client, c, l.mark())
		if err != nil {
			return err
		}
		if l.applied = true; c.Action == change.Delete && stored != nil {
			l.deletedAt = stored.GetResourceVersion()
		}
	}
	if record := l.Record; slices.ContainsFunc(l.changes, change.Change.HasParts) {
		// Without this, another process's undo would keep the missing members in the displaced copy, and not add them.
		l.injected, record.Injected = true, true
		_ = l.write(ctx, record, Finalizer)
	}
	return nil
}

// send returns the object as it was stored. Of those that it deletes, it returns only a Namespace.
func send(ctx context.Context, client *api.Client, c change.Change, mark undo.Mark, dryRun ...string) (*unstructured.Unstructured, error) {
	var stored *unstructured.Unstructured
	var err error
	switch c.Action {
	case change.Set:
		object := c.Before.DeepCopy()
		for _, edit := range c.Edits {
			if err := edit.Path.Set(object, edit.Injected); err != nil {
				return nil, fmt.Errorf("%s: %w", c.Ref, err)
			}
		}
		stored, err = client.At(c.Ref).Update(ctx, object, metav1.UpdateOptions{FieldManager: kube.FieldManager, DryRun: dryRun})
	case change.Create:
		object := c.Object.DeepCopy()
		mark.AddTo(object, c)
		stored, err = client.At(c.Ref).Create(ctx, object, metav1.CreateOptions{FieldManager: kube.FieldManager, DryRun: dryRun})
	case change.Delete, change.Kill:
		options := metav1.DeleteOptions{
			Preconditions:     &metav1.Preconditions{UID: &c.UID, ResourceVersion: &c.ResourceVersion},
			PropagationPolicy: new(metav1.DeletePropagationBackground), DryRun: dryRun,
		}
		if c.Action == change.Kill {
			// With 0 the pod's name is freed before the kubelet has stopped it, and a StatefulSet could run it twice.
			options.GracePeriodSeconds = new(int64(1))
		}
		if c.Ref.Is(kube.Namespace) {
			// The clients' own Delete drops the answer, and only that has the version at which the namespace turned Terminating.
			stored = &unstructured.Unstructured{}
			err = client.Typed.CoreV1().RESTClient().Delete().Resource(c.Ref.Resource).Name(c.Ref.Name).Body(&options).Do(ctx).Into(stored)
		} else {
			err = client.At(c.Ref).Delete(ctx, c.Ref.Name, options)
		}
	}
	if apierrors.IsConflict(err) {
		err = ErrStale
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c, kube.Redact(err))
	}
	return stored, nil
}
