package rollback

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/state"
)

// A displaced copy keeps the originals that newer values replaced during a run. It is one Secret, and further ones if it
// is too large or the run adds to it. Each addition is a JSON document, cut into chunks. Its first chunk is written
// last, and names the others.
const (
	// DisplacedLabel has the copy's name for its value.
	DisplacedLabel = kube.Prefix + "displaced"

	originalsKey       = "originals.json"
	chunksAnnotation   = kube.Prefix + "further-chunks"
	checksumAnnotation = kube.Prefix + "sha256"
	savedAnnotation    = kube.Prefix + "saved-at"
	jobAnnotation      = kube.Prefix + "job"
	// jobGoneAnnotation marks a copy whose Job was deleted before it was saved, as happens when that is how a run is stopped.
	jobGoneAnnotation = kube.Prefix + "job-gone"

	// localLifetime is how long a copy that has no Job is kept.
	localLifetime = 7 * 24 * time.Hour
)

// originals is a released format.
type originals struct {
	Version int             `json:"version"`
	Changes []change.Change `json:"changes"`
}

// DisplacedName is the name of a run's displaced copy, if it has one.
func DisplacedName(run types.UID) string { return "chaos-displaced-" + checksum([]byte(run))[:10] }

// keepDisplaced adds to a run's displaced copy, and returns its name. The run has a name only if it is a Job. Adding the
// same originals again changes nothing.
func (s Store) keepDisplaced(ctx context.Context, namespace string, job Identity, changes []change.Change) (string, error) {
	slices.SortFunc(changes, func(a, b change.Change) int { return strings.Compare(a.Ref.String(), b.Ref.String()) })
	document := state.ValueOf(originals{FormatVersion, changes})
	copyName, sum, chunks := DisplacedName(job.UID), checksum(document), slices.Collect(slices.Chunk(document, partBytes))
	secrets := s.Client.Typed.CoreV1().Secrets(namespace)
	// In doubt the copy gets its week, and so is not removed at the next sweep.
	exists, _ := s.JobExists(ctx, namespace, job)
	create := func(name string, chunk []byte, annotations map[string]string) error {
		if annotations[jobAnnotation] = job.Name; job.Name != "" && !exists {
			annotations[jobGoneAnnotation] = "true"
		}
		labels := map[string]string{kube.ManagedByLabel: kube.AppName, DisplacedLabel: copyName, RunLabel: string(job.UID)}
		_, err := secrets.Create(ctx, &corev1.Secret{
			Name: name, Labels: labels, Annotations: annotations, Data: map[string][]byte{originalsKey: chunk},
		}, api.CreateOptions)
		return kube.Redact(err)
	}
	var further []string
	var err error
	for i := 1; i < len(chunks) && (err == nil || apierrors.IsAlreadyExists(err)); i++ {
		further = append(further, fmt.Sprintf("%s-%.10s-%d", copyName, sum, i))
		err = create(further[i-1], chunks[i], map[string]string{})
	}
	first := map[string]string{checksumAnnotation: sum, chunksAnnotation: strings.Join(further, " "), savedAnnotation: s.Now().UTC().Format(metav1.RFC3339Micro)}
	if err == nil || apierrors.IsAlreadyExists(err) {
		err = create(copyName, chunks[0], first)
	}
	if apierrors.IsAlreadyExists(err) {
		var existing *corev1.Secret
		if existing, err = secrets.Get(ctx, copyName, metav1.GetOptions{}); err == nil && existing.Annotations[checksumAnnotation] != sum {
			err = create(fmt.Sprintf("%s-%.10s", copyName, sum), chunks[0], first)
		}
	}
	switch {
	case err == nil || apierrors.IsAlreadyExists(err):
		return copyName, nil
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return "", nil // The copy would go with the namespace, as the Job does.
	}
	return "", fmt.Errorf("keep the originals that newer values replaced in %s: %w", kube.Secret.Named(namespace, copyName), err)
}

// DisplacedCopy is a displaced copy without its content.
type DisplacedCopy struct {
	Name string
	// Run has a name only if it is a Job.
	Run     Identity
	SavedAt time.Time
	Secrets []string
	// LastsWithJob is false for a local run's, and for one that was saved after its Job was deleted. Those last a week.
	LastsWithJob bool
}

// JobExists reports whether a run is a Job that is still there, and is not being deleted.
func (s Store) JobExists(ctx context.Context, namespace string, run Identity) (bool, error) {
	if run.Name == "" {
		return false, nil
	}
	job, err := s.Client.Metadata.Resource(kube.Job.GVR()).Namespace(namespace).Get(ctx, run.Name, metav1.GetOptions{})
	return err == nil && job.UID == run.UID && job.DeletionTimestamp == nil, kube.IgnoreNotFound(err)
}

// Expired reports whether a copy is past its lifetime.
func (s Store) Expired(ctx context.Context, namespace string, c DisplacedCopy) (bool, error) {
	if !c.LastsWithJob {
		return s.Now().Sub(c.SavedAt) > localLifetime, nil
	}
	exists, err := s.JobExists(ctx, namespace, c.Run)
	return !exists && err == nil, err
}

// DeleteExpiredCopies stands in for the sweeper where there is none. A failure is left for the next call.
func (s Store) DeleteExpiredCopies(ctx context.Context, namespace string) {
	copies, _ := s.DisplacedCopies(ctx, namespace)
	for _, c := range copies {
		if expired, _ := s.Expired(ctx, namespace, c); expired {
			_ = s.DropParts(ctx, namespace, c.Secrets)
		}
	}
}

// DisplacedCopies lists those of a namespace, by name.
func (s Store) DisplacedCopies(ctx context.Context, namespace string) (map[string]DisplacedCopy, error) {
	copies := map[string]DisplacedCopy{}
	list := s.Client.Metadata.Resource(kube.Secret.GVR()).Namespace(namespace).List
	options := metav1.ListOptions{LabelSelector: DisplacedLabel + "," + kube.ManagedByLabel + "=" + kube.AppName}
	err := api.Each(ctx, list, options, func(secret *metav1.PartialObjectMetadata) error {
		c, seen := copies[secret.Labels[DisplacedLabel]]
		c.LastsWithJob = (c.LastsWithJob || !seen) && secret.Annotations[jobAnnotation] != "" && secret.Annotations[jobGoneAnnotation] == ""
		c.Name, c.Run = secret.Labels[DisplacedLabel], Identity{secret.Annotations[jobAnnotation], types.UID(secret.Labels[RunLabel])}
		if c.Secrets = append(c.Secrets, secret.Name); secret.CreationTimestamp.After(c.SavedAt) {
			c.SavedAt = secret.CreationTimestamp.Time
		}
		copies[c.Name] = c
		return nil
	})
	return copies, s.RequestError(ctx, kube.Secret.Named(namespace, ""), err)
}

// readDisplaced gives the newest additions first. Where a run displaced one field twice, the last is the true original.
func (s Store) readDisplaced(ctx context.Context, namespace, name string) (changes []change.Change, err error) {
	secrets, err := api.ListAll[*corev1.Secret](ctx, s.Client.Typed.CoreV1().Secrets(namespace).List, metav1.ListOptions{LabelSelector: DisplacedLabel + "=" + name})
	if err != nil {
		return nil, fmt.Errorf("read the displaced copy %s: %w", name, err)
	}
	chunks := map[string][]byte{}
	for _, secret := range secrets {
		chunks[secret.Name] = secret.Data[originalsKey]
	}
	secrets = slices.DeleteFunc(secrets, func(secret *corev1.Secret) bool { return secret.Annotations[checksumAnnotation] == "" })
	slices.SortFunc(secrets, func(a, b *corev1.Secret) int {
		return strings.Compare(b.Annotations[savedAnnotation], a.Annotations[savedAnnotation])
	})
	for _, first := range secrets {
		document := chunks[first.Name]
		for further := range strings.FieldsSeq(first.Annotations[chunksAnnotation]) {
			document = append(document, chunks[further]...)
		}
		var kept originals
		if checksum(document) != first.Annotations[checksumAnnotation] || json.Unmarshal(document, &kept) != nil || slices.ContainsFunc(kept.Changes, malformed) {
			return nil, fmt.Errorf("the displaced copy %s is corrupt", first.Name)
		} else if kept.Version != FormatVersion {
			return nil, fmt.Errorf("the displaced copy %s has format version %d, and this build reads %d", first.Name, kept.Version, FormatVersion)
		}
		changes = append(changes, kept.Changes...)
	}
	return changes, nil
}
