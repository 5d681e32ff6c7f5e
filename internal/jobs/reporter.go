package jobs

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

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/state"
)

// Reporter tells people what becomes of one Job: in the log, in Events and in its result.
type Reporter struct {
	Client *api.Client
	Log    *slog.Logger
	// Component is the Events' source.
	Component string
	// Job needs only a namespace, a name and a UID.
	Job metav1.ObjectMeta
}

// Report logs a step and raises it as an Event on the Job.
func (j Reporter) Report(ctx context.Context, step experiment.Step) {
	j.Log.InfoContext(ctx, step.Reason, "detail", step.Message)
	j.Raise(ctx, corev1.ObjectReference{APIVersion: kube.Job.APIVersion(), Kind: kube.Job.Kind, Namespace: j.Job.Namespace, Name: j.Job.Name, UID: j.Job.UID}, step)
}

// Raise makes an Event. A failure is only logged: no step depends on being announced.
func (j Reporter) Raise(ctx context.Context, about corev1.ObjectReference, step experiment.Step) {
	eventType := corev1.EventTypeNormal
	if step.Warning {
		eventType = corev1.EventTypeWarning
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	now := metav1.Now()
	_, err := j.Client.Typed.CoreV1().Events(about.Namespace).Create(ctx, &corev1.Event{
		// Events of the same second are shown in the order of their names.
		Name:           fmt.Sprintf("%s.%x", strings.TrimRight(fmt.Sprintf("%.200s", about.Name), ".-"), now.UnixNano()),
		InvolvedObject: about, Type: eventType, Reason: step.Reason, Message: fmt.Sprintf("%.1000s", step.Message),
		Source: corev1.EventSource{Component: j.Component}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	if err != nil {
		j.Log.WarnContext(ctx, "could not raise an Event", "reason", step.Reason, "error", err)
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
func (j Reporter) patch(ctx context.Context, labels, annotations map[string]string) (*batchv1.Job, error) {
	var p metadataPatch
	p.Metadata.UID, p.Metadata.ResourceVersion, p.Metadata.Labels, p.Metadata.Annotations = j.Job.UID, j.Job.ResourceVersion, labels, annotations
	return j.Client.Typed.BatchV1().Jobs(j.Job.Namespace).Patch(ctx, j.Job.Name, types.MergePatchType, state.ValueOf(p),
		metav1.PatchOptions{FieldManager: kube.FieldManager})
}

// Start marks the Job as begun by a pod.
func (j Reporter) Start(ctx context.Context, pod string) (*batchv1.Job, error) {
	return j.patch(ctx, nil, map[string]string{annotations.Started: pod})
}

// Publish puts the verdict and the result on the Job in one write.
func (j Reporter) Publish(ctx context.Context, result experiment.Result) error {
	_, err := j.patch(ctx,
		map[string]string{annotations.VerdictLabel: string(result.Verdict), annotations.CleanupLabel: string(result.Cleanup)},
		map[string]string{annotations.Result: encodeResult(result)})
	return err
}

// Announce says the verdict, with its findings.
func (j Reporter) Announce(ctx context.Context, result experiment.Result) {
	var parts []string
	if result.RecoveryMillis != nil {
		parts = append(parts, fmt.Sprintf("recovered in %d ms", *result.RecoveryMillis))
	}
	for _, finding := range result.Findings {
		parts = append(parts, string(finding.Code)+": "+finding.Message)
	}
	parts = append(parts, "cleanup "+string(result.Cleanup))
	j.Report(ctx, experiment.Step{Reason: string(result.Verdict), Message: strings.Join(parts, "; "), Warning: !result.Passed()})
}

// Interrupted is the result of a run whose injector stopped without writing one.
func Interrupted(why string) experiment.Result {
	return experiment.NewResult(experiment.Finding{Code: experiment.Interrupted, Message: why})
}
