package experiment

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/kube"
)

// The annotations and labels of an experiment's Job, apart from its fields.
const (
	// TypeAnnotation makes a Job an experiment.
	TypeAnnotation = kube.Prefix + "type"
	// RequesterAnnotation is admission's stamp: who asked, as a JSON UserInfo.
	RequesterAnnotation = kube.Prefix + "requester"
	// StartedAnnotation names the one pod that may inject. It is written before anything else is.
	StartedAnnotation = kube.Prefix + "started"
	ResultAnnotation  = kube.Prefix + "result"
	VerdictLabel      = kube.Prefix + "verdict"
	// CleanupLabel repeats the result's cleanup, so that the sweeper need not read finished Jobs.
	CleanupLabel = kube.Prefix + "cleanup"
)

// WrittenAnnotations and WrittenLabels are those that only Snapback may set.
var (
	WrittenAnnotations = []string{RequesterAnnotation, StartedAnnotation, ResultAnnotation}
	WrittenLabels      = []string{VerdictLabel, CleanupLabel}
)

// Container is the name of the injector's container.
const Container = "injector"

// PlaceholderImage stands where admission puts the installed injector.
const PlaceholderImage = "snapback"

// Placeholder is the least pod template that the API server takes for a Job.
func Placeholder() corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{{Name: Container, Image: PlaceholderImage}},
	}}
}

// Probe is a Job that a working webhook refuses, and that the API server alone would accept.
func Probe(namespace string) *batchv1.Job {
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "probe-", Annotations: map[string]string{TypeAnnotation: "Probe"}},
		Spec:       batchv1.JobSpec{Template: Placeholder()},
	}
}

// ExitRecorded is the injector's exit code once a result that is not a pass is on the Job. It fails the Job at once;
// any other failure gets a replacement pod, which undoes the fault.
const ExitRecorded = 3

// The reasons of a Job's Events, in the order that they come. The last Event has the verdict for its reason.
const (
	ReasonPlanned        = "Planned"
	ReasonInjected       = "Injected"
	ReasonSnapshotStale  = "SnapshotStale"
	ReasonUndone         = "Undone"
	ReasonCleanupPending = "CleanupPending"
)

// Stamp is the value of RequesterAnnotation for a user.
func Stamp(user authenticationv1.UserInfo) string {
	stamp, _ := json.Marshal(user) // Strings, and lists and maps of them, always encode.
	return string(stamp)
}

// Requester reads the stamp.
func Requester(annotations map[string]string) (authenticationv1.UserInfo, error) {
	var user authenticationv1.UserInfo
	if err := json.Unmarshal([]byte(annotations[RequesterAnnotation]), &user); err != nil || user.Username == "" {
		return user, errors.New("there is no valid " + RequesterAnnotation + ", so admission has not seen it")
	}
	return user, nil
}

// ResultOf reads a Job's result from its annotations. It is nil until there is one.
func ResultOf(annotations map[string]string) (*Result, error) {
	text, found := annotations[ResultAnnotation]
	if !found {
		return nil, nil
	}
	var r Result
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return nil, fmt.Errorf("read %s: %w", ResultAnnotation, err)
	}
	if r.Version != ResultVersion {
		return nil, fmt.Errorf("read %s: it has format version %d, and this build reads %d", ResultAnnotation, r.Version, ResultVersion)
	}
	return &r, nil
}

// Started reports whether a pod has begun the experiment.
func Started(job *batchv1.Job) bool { return job.Annotations[StartedAnnotation] != "" }

// SuspendPatch is the merge patch that aborts a Job, or stops a CronJob.
const SuspendPatch = `{"spec":{"suspend":true}}`

// Suspended reports whether the Job is held back or, once started, aborted.
func Suspended(job *batchv1.Job) bool { return job.Spec.Suspend != nil && *job.Spec.Suspend }

// Finished reports whether the Job controller will start no further pod.
func Finished(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
}

// Running reports whether a pod's injector may still act. A sidecar that outlives it does not count.
func Running(pod *corev1.Pod) bool {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == Container && status.State.Terminated != nil {
			return false
		}
	}
	return pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}
