package rollback

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/engine/snapshot"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/state"
)

const (
	partLabel = kube.Prefix + "part"
	partKey   = "part.gz"
	// partBytes and inlineBytes keep each object well under Kubernetes' limit of 1 MiB.
	partBytes   = 900 << 10
	inlineBytes = 512 << 10
)

// line is one JSON value of the stream in a record's parts.
type line struct {
	Change *change.Change   `json:"change,omitempty"`
	Saved  *snapshot.Object `json:"saved,omitempty"`
}

// save stores the record with its payload, of which what is too large for the record goes to parts. That can take a
// while, so the deadline is asked for afterwards.
func (l *Lock) save(ctx context.Context, record Record, changes []change.Change, contents []snapshot.Object, deadline func() time.Time) error {
	var lines []line
	if record.Changes = changes; len(state.ValueOf(changes)) > inlineBytes {
		record.Changes = nil
		for i := range changes {
			lines = append(lines, line{Change: &changes[i]})
		}
	}
	for i := range contents {
		lines = append(lines, line{Saved: &contents[i]})
	}
	err := checkSizes(changes, contents)
	if record.Parts = nil; err == nil && len(lines) > 0 {
		record.Parts, err = l.saveParts(ctx, lines)
	}
	if err == nil {
		record.Deadline = deadline()
		err = l.write(ctx, record, Finalizer)
	}
	if err != nil {
		return fmt.Errorf("save the rollback record %s: %w", l.Ref, err)
	}
	l.loaded, l.injected, l.changes, l.contents = true, false, changes, contents
	return nil
}

func (l *Lock) saveParts(ctx context.Context, lines []line) (parts []string, err error) {
	labels := l.labels()
	labels[partLabel] = "true"
	prefix := partPrefix(l.Ref) + rand.String(10)
	buffer := bufio.NewWriterSize(partWriter(func(content []byte) error {
		parts = append(parts, fmt.Sprintf("%s-%03d", prefix, len(parts)))
		_, err := l.store.Client.Typed.CoreV1().Secrets(l.Ref.Namespace).Create(ctx, &corev1.Secret{
			Name: parts[len(parts)-1], Labels: labels, Finalizers: []string{Finalizer},
			Data: map[string][]byte{partKey: content},
		}, api.CreateOptions)
		return kube.Redact(err)
	}), partBytes)
	compressor, _ := gzip.NewWriterLevel(buffer, gzip.BestSpeed) // The level is valid.
	encoder := json.NewEncoder(compressor)
	for _, item := range lines {
		if err := encoder.Encode(item); err != nil {
			return nil, err
		}
	}
	if err = compressor.Close(); err == nil {
		err = buffer.Flush()
	}
	return parts, err
}

// partWriter stores each write as a part. The compressor writes far less than a part at a time, so the buffer before
// it passes on whole parts.
type partWriter func([]byte) error

func (w partWriter) Write(content []byte) (int, error) { return len(content), w(content) }

// load reads the whole payload before any of it is used. The gzip checksum covers the parts.
func (r *Stored) load(ctx context.Context) error {
	if r.loaded {
		return nil
	}
	r.changes, r.contents = slices.Clone(r.Changes), nil
	var stream []io.Reader
	for _, name := range r.Parts {
		part, err := r.store.Client.Typed.CoreV1().Secrets(r.Ref.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return errors.Join(r.checkUnchanged(ctx), fmt.Errorf("read a part of the record: %w", err))
		}
		stream = append(stream, bytes.NewReader(part.Data[partKey]))
	}
	if len(stream) > 0 && !r.decodeParts(io.MultiReader(stream...)) {
		return errors.Join(r.checkUnchanged(ctx), errors.New("it is corrupt: its parts cannot be read"))
	}
	r.loaded = true
	return nil
}

// Unload frees the payload, which the next undo reads again.
func (r *Stored) Unload() { r.loaded, r.changes, r.contents = false, nil, nil }

func (r *Stored) decodeParts(compressed io.Reader) bool {
	plain, err := gzip.NewReader(compressed)
	if err != nil {
		return false
	}
	for decoder := json.NewDecoder(plain); ; {
		var l line
		switch err := decoder.Decode(&l); {
		case err != nil:
			return errors.Is(err, io.EOF)
		case l.Saved != nil:
			r.contents = append(r.contents, *l.Saved)
		case l.Change != nil && !malformed(*l.Change):
			r.changes = append(r.changes, *l.Change)
		default:
			return false
		}
	}
}

// Parts lists the parts in a namespace, by the UID of their run. A part is made after its record, so one whose record
// is missing from a later List is left over.
func (s Store) Parts(ctx context.Context, namespace string) (map[types.UID][]string, error) {
	parts := map[types.UID][]string{}
	list := s.Client.Metadata.Resource(kube.Secret.GVR()).Namespace(namespace).List
	err := api.Each(ctx, list, metav1.ListOptions{LabelSelector: partLabel + "," + Label}, func(part *metav1.PartialObjectMetadata) error {
		run := types.UID(part.Labels[RunLabel])
		parts[run] = append(parts[run], part.Name)
		return nil
	})
	return parts, s.RequestError(ctx, kube.Secret.Named(namespace, ""), err)
}

// partPrefix tells one record's parts from those of the same run's other records. Parts whose name has no dot are from
// a release in which a run had only one.
func partPrefix(record kube.Ref) string {
	return fmt.Sprintf("chaos-rollback-part-%.6x.", sha256.Sum256([]byte(record.Kind+record.Name)))
}

func (s Store) dropPartsOf(ctx context.Context, record kube.Ref, run types.UID) error {
	parts, err := s.Parts(ctx, record.Namespace)
	if err != nil {
		return err
	}
	return s.DropParts(ctx, record.Namespace, slices.DeleteFunc(parts[run], func(name string) bool {
		return strings.Contains(name, ".") && !strings.HasPrefix(name, partPrefix(record))
	}))
}

// DropParts deletes parts that no record needs.
func (s Store) DropParts(ctx context.Context, namespace string, names []string) error {
	secrets := s.Client.Metadata.Resource(kube.Secret.GVR()).Namespace(namespace)
	return errors.Join(api.Concurrently(names, func(name string) error {
		// Emptied along with its finalizer, the part is not stored and sent to every watcher twice more.
		_, err := secrets.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null},"data":null}`), metav1.PatchOptions{})
		if err == nil {
			err = secrets.Delete(ctx, name, metav1.DeleteOptions{})
		}
		if kube.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete %s: %w", kube.Secret.Named(namespace, name), err)
		}
		return nil
	})...)
}
