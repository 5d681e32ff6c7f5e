// Package jobs runs experiments as Jobs: it submits and follows them, and reads and writes their Events and results.
package jobs

import (
	"encoding/json"
	"errors"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// PlaceholderImage stands where admission puts the installed injector.
const PlaceholderImage = "snapback"

// Placeholder is the least pod template that the API server takes for a Job.
func Placeholder() corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{{Name: install.InjectorContainer, Image: PlaceholderImage}},
	}}
}

// ExitRecorded is the injector's exit code once a result that is not a pass is on the Job. It fails the Job at once;
// any other failure gets a replacement pod, which undoes the fault.
const ExitRecorded = 3

// Stamp is the value of annotations.Requester for a user.
func Stamp(user authenticationv1.UserInfo) string {
	stamp, _ := json.Marshal(user) // Strings, and lists and maps of them, always encode.
	return string(stamp)
}

// Requester reads the stamp.
func Requester(given map[string]string) (authenticationv1.UserInfo, error) {
	var user authenticationv1.UserInfo
	if err := json.Unmarshal([]byte(given[annotations.Requester]), &user); err != nil || user.Username == "" {
		return user, errors.New("there is no valid " + annotations.Requester + ", so admission has not seen it")
	}
	return user, nil
}

// ResultOf reads a Job's result from its annotations. It is nil until there is one.
func ResultOf(given map[string]string) (*experiment.Result, error) {
	text, found := given[annotations.Result]
	if !found {
		return nil, nil
	}
	r, err := decodeResult(text)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", annotations.Result, err)
	}
	if r.Version != experiment.ResultVersion {
		return nil, fmt.Errorf("read %s: it has format version %d, and this build reads %d", annotations.Result, r.Version, experiment.ResultVersion)
	}
	return &r, nil
}

// SuspendPatch is the merge patch that aborts a Job, or stops a CronJob.
const SuspendPatch = `{"spec":{"suspend":true}}`

// New is a Job for an experiment, as its author would write it.
func New(name, namespace string, given map[string]string) *batchv1.Job {
	return &batchv1.Job{
		APIVersion: kube.Job.APIVersion(), Kind: kube.Job.Kind,
		Name: name, Namespace: namespace, Annotations: given,
		Spec: batchv1.JobSpec{Template: Placeholder()},
	}
}

// PlaceholderTag is that of the image in the chart's templates. Policies such as Kyverno's judge a CronJob's pod too,
// so there the placeholder is in the chart's own repository.
const PlaceholderTag = "placeholder"
