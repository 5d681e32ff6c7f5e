// Package journal tells people what becomes of an experiment: in the log, in Events and in the result on its Job.
package journal

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// Journal writes about one Job.
type Journal struct {
	Client *kube.Client
	Log    *slog.Logger
	// Component is the Events' source.
	Component string
	// Job needs only a namespace, a name and a UID.
	Job metav1.ObjectMeta
}

// Say logs a step and raises it as an Event.
func (j Journal) Say(ctx context.Context, eventType, reason, message string) {
	j.Log.InfoContext(ctx, reason, "detail", message)
	j.Raise(ctx, corev1.ObjectReference{APIVersion: kube.Job.APIVersion(), Kind: kube.Job.Kind, Namespace: j.Job.Namespace, Name: j.Job.Name, UID: j.Job.UID},
		eventType, reason, message)
}

// Raise makes an Event. A failure is only logged: no step depends on being announced.
func (j Journal) Raise(ctx context.Context, about corev1.ObjectReference, eventType, reason, message string) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	now := metav1.Now()
	_, err := j.Client.Typed.CoreV1().Events(about.Namespace).Create(ctx, &corev1.Event{
		// Events of the same second are shown in the order of their names.
		ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("%s.%x", strings.TrimRight(fmt.Sprintf("%.200s", about.Name), ".-"), now.UnixNano())},
		InvolvedObject: about, Type: eventType, Reason: reason, Message: fmt.Sprintf("%.1000s", message),
		Source: corev1.EventSource{Component: j.Component}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	if err != nil {
		j.Log.WarnContext(ctx, "could not raise an Event", "reason", reason, "error", err)
	}
}

type metadataPatch struct {
	Metadata struct {
		UID             types.UID         `json:"uid"`
		ResourceVersion string            `json:"resourceVersion,omitempty"`
		Labels          map[string]string `json:"labels,omitempty"`
		Annotations     map[string]string `json:"annotations"`
	} `json:"metadata"`
}

// patch lands on this Job and no namesake and, if j.Job has a resource version, only on that.
func (j Journal) patch(ctx context.Context, labels, annotations map[string]string) (*batchv1.Job, error) {
	var p metadataPatch
	p.Metadata.UID, p.Metadata.ResourceVersion, p.Metadata.Labels, p.Metadata.Annotations = j.Job.UID, j.Job.ResourceVersion, labels, annotations
	return j.Client.Typed.BatchV1().Jobs(j.Job.Namespace).Patch(ctx, j.Job.Name, types.MergePatchType, change.ValueOf(p),
		metav1.PatchOptions{FieldManager: kube.FieldManager})
}

// Start marks the Job as begun by a pod.
func (j Journal) Start(ctx context.Context, pod string) (*batchv1.Job, error) {
	return j.patch(ctx, nil, map[string]string{experiment.StartedAnnotation: pod})
}

// Publish puts the verdict and the result on the Job in one write.
func (j Journal) Publish(ctx context.Context, result experiment.Result) error {
	_, err := j.patch(ctx,
		map[string]string{experiment.VerdictLabel: string(result.Verdict), experiment.CleanupLabel: string(result.Cleanup)},
		map[string]string{experiment.ResultAnnotation: string(change.ValueOf(result))})
	return err
}

// Announce says the verdict, with its findings.
func (j Journal) Announce(ctx context.Context, result experiment.Result) {
	var parts []string
	if result.RecoveryMillis != nil {
		parts = append(parts, fmt.Sprintf("recovered in %d ms", *result.RecoveryMillis))
	}
	for _, finding := range result.Findings {
		parts = append(parts, string(finding.Code)+": "+finding.Message)
	}
	eventType := corev1.EventTypeWarning
	if result.Passed() {
		eventType = corev1.EventTypeNormal
	}
	j.Say(ctx, eventType, string(result.Verdict), strings.Join(append(parts, "cleanup "+string(result.Cleanup)), "; "))
}

// Interrupted is the result of a run whose injector stopped without writing one.
func Interrupted(why string) experiment.Result {
	return experiment.NewResult(experiment.Finding{Code: experiment.Interrupted, Message: why})
}

// WithCleanup records how the undo went.
func WithCleanup(result experiment.Result, undo error, now time.Time) experiment.Result {
	result.Cleanup, result.CleanupMessage = experiment.Done, ""
	if undo != nil {
		result.Cleanup, result.CleanupMessage = experiment.Pending, fmt.Sprintf("%.2000s", undo.Error())
	}
	if result.FinishedAt.IsZero() {
		result.FinishedAt = now.UTC()
	}
	return result
}
