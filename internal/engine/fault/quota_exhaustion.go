package fault

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
)

var quotaExhaustion = &Definition{
	Type: "QuotaExhaustion", Template: "quota-exhaustion", Danger: experiment.Medium, Expect: experiment.Tolerate,
	Action: change.Create, Kind: kube.ResourceQuota, Requires: ControllerManager,
	Summary: "Creates a quota that leaves no room for a new pod",
	Fields: []Field{
		{Name: "quotaName", Help: "name of the quota to create", Default: "chaos-quota", Validate: validation.IsDNS1123Subdomain},
		{Name: "cpu", Help: "limit on requested CPU"},
		{Name: "memory", Help: "limit on requested memory"},
		{Name: "pods", Help: "limit on pods; 0 if no limit is given"},
	},
	Rules: policyRules(toCreate, kube.ResourceQuota), Marks: &kube.ResourceQuota,
	plan: creating(func(f experiment.Fault, _ *metav1.LabelSelector) *corev1.ResourceQuotaSpec {
		return &corev1.ResourceQuotaSpec{Hard: f.Limits}
	}, func(_ context.Context, client *api.Client, f experiment.Fault, pods []*corev1.Pod) (*Proof, error) {
		return &Proof{Otherwise: "the quota leaves room for another pod; lower it", IsEffective: func(ctx context.Context) (bool, error) {
			quota, err := client.Typed.CoreV1().ResourceQuotas(f.Target.Namespace).Get(ctx, f.Target.Name, metav1.GetOptions{})
			return err == nil && exhausted(quota.Status, pods), err
		}}, nil
	}),
}

// exhausted reports whether the quota is used up, or would refuse another of one of the pods.
func exhausted(status corev1.ResourceQuotaStatus, pods []*corev1.Pod) bool {
	for name, used := range status.Used {
		room := status.Hard[name]
		room.Sub(used)
		tooLarge := func(pod *corev1.Pod) bool { return !fits(pod, name, room) }
		if room.Sign() <= 0 || name != corev1.ResourcePods && slices.ContainsFunc(pods, tooLarge) {
			return true
		}
	}
	return false
}

// fits is false for a pod with a container that requests none of the resource, since a quota refuses that too.
func fits(pod *corev1.Pod, name corev1.ResourceName, room resource.Quantity) bool {
	for _, container := range pod.Spec.Containers {
		request, stated := container.Resources.Requests[name]
		if room.Sub(request); !stated || room.Sign() < 0 {
			return false
		}
	}
	return true
}
