package fault

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/snapback-chaos/snapback/internal/kube"
)

var quotaExhaustion = &Definition{
	Type: "QuotaExhaustion", Template: "quota-exhaustion", Danger: Medium, Expect: Tolerate,
	Summary: "Creates a quota that leaves no room for a new pod",
	Fields: []Field{
		{Name: "quotaName", Help: "name of the quota to create", Default: "chaos-quota", validate: validation.IsDNS1123Subdomain},
		{Name: "cpu", Help: "limit on requested CPU"},
		{Name: "memory", Help: "limit on requested memory"},
		{Name: "pods", Help: "limit on pods; 0 if no limit is given"},
	},
	Rules: may(toCreate, kube.ResourceQuota), Marks: &kube.ResourceQuota,
	aim: func(in *Input) Fault {
		hard := corev1.ResourceList{}
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods} {
			if text := in.Text(string(name)); text != "" {
				hard[name] = in.quantity(string(name))
			}
		}
		if len(hard) == 0 {
			hard[corev1.ResourcePods] = resource.Quantity{}
		}
		target := kube.ResourceQuota.Named(in.Namespace, in.Text("quotaName"))
		prove := func(_ context.Context, client *kube.Client, pods []*corev1.Pod) (*Proof, error) {
			return &Proof{Otherwise: "the quota leaves room for another pod; lower it", Bites: func(ctx context.Context) (bool, error) {
				quota, err := client.Typed.CoreV1().ResourceQuotas(target.Namespace).Get(ctx, target.Name, metav1.GetOptions{})
				return err == nil && exhausted(quota.Status, pods), err
			}}, nil
		}
		return creating(target, "", &corev1.ResourceQuotaSpec{Hard: hard}, prove)
	},
}

func (in *Input) quantity(field string) resource.Quantity {
	if text := in.Text(field); plainQuantity.MatchString(text) {
		if q, err := resource.ParseQuantity(text); err == nil {
			return q
		}
	}
	in.Report(field, fmt.Errorf("%.80q is not a quantity such as 0, 500m or 1Gi", in.Text(field)))
	return resource.Quantity{}
}

// plainQuantity keeps out exponents, which can take minutes to expand.
var plainQuantity = regexp.MustCompile(`^[\d.]{1,18}[a-zA-Z]{0,2}$`)

// exhausted reports whether the quota is used up, or would refuse another of one of the pods.
func exhausted(status corev1.ResourceQuotaStatus, pods []*corev1.Pod) bool {
	for name, used := range status.Used {
		room := status.Hard[name].DeepCopy()
		room.Sub(used)
		tooLarge := func(pod *corev1.Pod) bool { return !fits(pod, name, room.DeepCopy()) }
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
