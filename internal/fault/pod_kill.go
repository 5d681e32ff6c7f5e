package fault

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/kube"
)

var podKill = &Definition{
	Type: "PodKill", Template: "pod-kill", Danger: Low, Expect: Restore,
	Summary: "Kills Ready pods that a controller owns",
	Fields:  []Field{podSelectorField, {Name: "count", Help: "how many pods to kill, at most", Default: "1"}},
	Rules:   may("get update delete", kube.Pod),
	aim: func(in *Input) Fault {
		selector, count := in.Text(podSelectorField.Name), in.Int("count", 1, 100)
		plan := func(ctx context.Context, client *kube.Client, target kube.Ref) (Plan, error) {
			pods, err := client.List(ctx, target, selector)
			if err != nil {
				return Plan{}, fmt.Errorf("list %s: %w", target, err)
			}
			pods = slices.DeleteFunc(pods, func(pod *unstructured.Unstructured) bool {
				return !Replaceable(pod) || !kube.HasCondition(pod, "Ready", "True")
			})
			if len(pods) == 0 {
				return Plan{}, fmt.Errorf("no Ready pod in %s matches %s and has a controller to replace it", target.Namespace, selector)
			}
			var p Plan
			for _, pod := range pods[:min(count, len(pods))] {
				p.Changes = append(p.Changes, change.On(change.Kill, kube.Pod, pod))
			}
			return p, nil
		}
		return Fault{Action: change.Kill, Target: kube.Pod.Named(in.Namespace, ""), Selector: selector, plan: plan}
	},
}

// Replaceable reports whether a pod is live and would be replaced at no cost. A Job's pod would lose its work, and a
// Node's is only a mirror.
func Replaceable(pod *unstructured.Unstructured) bool {
	owner := metav1.GetControllerOf(pod)
	return pod.GetDeletionTimestamp() == nil && owner != nil && owner.Kind != "Job" && owner.Kind != "Node"
}
