// Package redirect sends the API requests of an operator's Deployment or StatefulSet through a proxy. It plans the one
// change to the pod template and follows its rollout; the engine records, makes and undoes that change like any other.
package redirect

import (
	"cmp"
	"fmt"
	"net"
	"path"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/state"
)

const (
	// CAAnnotation holds the certificates that a redirected pod trusts. It differs for each proxy.
	CAAnnotation = kube.Prefix + "proxy-ca"
	volumeName   = "snapback-proxy"
	accountPath  = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// Kinds are the workloads that can be redirected.
var Kinds = []kube.Type{kube.Deployment, kube.StatefulSet}

// workloadSpec is what matters here of a Deployment or a StatefulSet.
type workloadSpec struct {
	Replicas       *int32                           `json:"replicas"`
	Selector       *metav1.LabelSelector            `json:"selector"`
	Template       corev1.PodTemplateSpec           `json:"template"`
	Paused         bool                             `json:"paused"`
	UpdateStrategy appsv1.StatefulSetUpdateStrategy `json:"updateStrategy"`
}

func specOf(object *unstructured.Unstructured) (workloadSpec, error) {
	workload, err := kube.As[struct {
		Spec workloadSpec `json:"spec"`
	}](object)
	if err != nil {
		return workloadSpec{}, err
	}
	return workload.Spec, nil
}

func (s workloadSpec) replicas() int { return int(*cmp.Or(s.Replicas, new(int32(1)))) }

// obstacle says why a change to the template would not reach every pod, if it would not.
func (s workloadSpec) obstacle() string {
	rolling := s.UpdateStrategy.RollingUpdate
	switch {
	case s.replicas() == 0:
		return "it is scaled to zero"
	case s.Paused:
		return "its rollouts are paused"
	case s.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
		return "its update strategy is OnDelete"
	case rolling != nil && rolling.Partition != nil && *rolling.Partition > 0:
		return "its rolling update has a partition"
	case s.Template.Annotations[CAAnnotation] != "":
		return "its pod template still has an earlier redirect, which no record will undo; apply its manifest again"
	}
	return ""
}

// plan is the change that makes in-cluster clients of any language connect to address and trust ca.
func plan(t kube.Type, object *unstructured.Unstructured, address string, ca []byte) (change.Change, error) {
	c := change.On(change.Set, t, object)
	spec, err := specOf(object)
	if err != nil {
		return c, err
	}
	if obstacle := spec.obstacle(); obstacle != "" {
		return c, fmt.Errorf("%s cannot be put behind the proxy: %s", c.Ref, obstacle)
	}
	containers := clients(spec.Template.Spec)
	if len(containers) == 0 {
		return c, fmt.Errorf("%s cannot be put behind the proxy: none of its containers has a token at %s", c.Ref, accountPath)
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return c, err
	}
	template := state.Keys("spec", "template")
	c = c.With(template.Keys("metadata", "annotations", CAAnnotation), state.ValueOf(string(ca)))
	c = c.With(template.Keys("spec", "volumes").Then(state.Named(volumeName)), state.ValueOf(accountVolume))
	for _, container := range containers {
		at := template.Keys("spec", "containers").Then(state.Named(container.Name))
		for _, variable := range []corev1.EnvVar{{Name: "KUBERNETES_SERVICE_HOST", Value: host}, {Name: "KUBERNETES_SERVICE_PORT", Value: port}} {
			c = c.With(at.Keys("env").Then(state.Named(variable.Name)), state.ValueOf(variable))
		}
		mount := corev1.VolumeMount{Name: volumeName, MountPath: cmp.Or(ownMountPath(container), accountPath), ReadOnly: true}
		c = c.With(at.Keys("volumeMounts").Then(fieldpath.KeyElementByFields("mountPath", mount.MountPath)), state.ValueOf(mount))
	}
	return c, nil
}

// clients are the containers that have the account's token. A pod that mounts it by hand means to keep it from the others.
func clients(pod corev1.PodSpec) []corev1.Container {
	byHand := slices.DeleteFunc(slices.Clone(pod.Containers), func(c corev1.Container) bool { return ownMountPath(c) == "" })
	if len(byHand) > 0 || pod.AutomountServiceAccountToken != nil && !*pod.AutomountServiceAccountToken {
		return byHand
	}
	return pod.Containers
}

// ownMountPath is accountPath as a container's own mount spells it, or empty.
func ownMountPath(container corev1.Container) string {
	for _, mount := range container.VolumeMounts {
		if path.Clean(mount.MountPath) == accountPath {
			return mount.MountPath
		}
	}
	return ""
}

// accountVolume is the volume that Kubernetes gives every pod, but for where ca.crt comes from.
var accountVolume = corev1.Volume{Name: volumeName, Projected: &corev1.ProjectedVolumeSource{
	Sources: []corev1.VolumeProjection{
		// For exactly this lifetime the API server extends the token, for clients that never read it again.
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(3607))}},
		{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
			{Path: "namespace", FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}},
			{Path: "ca.crt", FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + CAAnnotation + "']"}},
		}}},
	},
}}
