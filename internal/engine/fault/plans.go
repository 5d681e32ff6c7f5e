package fault

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/state"
)

// begin reads the target and starts a change to it.
func begin(ctx context.Context, client *api.Client, action change.Action, target kube.Ref) (change.Change, error) {
	object, err := client.Get(ctx, target)
	switch {
	case apierrors.IsNotFound(err):
		return change.Change{}, fmt.Errorf("%s does not exist", target)
	case err != nil:
		return change.Change{}, fmt.Errorf("read %s: %w", target, err)
	}
	return change.On(action, target.Type, object), nil
}

// planner reads a fault's targets and says what to change.
type planner func(context.Context, *api.Client, experiment.Fault) (Plan, error)

// editing plans to set fields of one object.
func editing(edit func(experiment.Fault, change.Change) (change.Change, error)) planner {
	return func(ctx context.Context, client *api.Client, f experiment.Fault) (Plan, error) {
		c, err := begin(ctx, client, change.Set, f.Target)
		if err == nil {
			c, err = edit(f, c)
		}
		return Plan{Changes: []change.Change{c}}, err
	}
}

// setting plans to set one field of one object, or to remove it for a nil value.
func setting(field func(experiment.Fault) (state.Path, state.Value)) planner {
	return editing(func(f experiment.Fault, c change.Change) (change.Change, error) { return c.With(field(f)), nil })
}

// deleting plans to delete one object.
func deleting(ctx context.Context, client *api.Client, f experiment.Fault) (Plan, error) {
	c, err := begin(ctx, client, change.Delete, f.Target)
	return Plan{Changes: []change.Change{c}}, err
}

// prover makes the proof that a created object affects the selected pods.
type prover func(ctx context.Context, client *api.Client, f experiment.Fault, pods []*corev1.Pod) (*Proof, error)

// creating plans to add an object with the spec that build returns.
func creating[S any](build func(experiment.Fault, *metav1.LabelSelector) *S, prove prover) planner {
	return func(ctx context.Context, client *api.Client, f experiment.Fault) (Plan, error) {
		pods, err := runningPods(ctx, client, f.Target.Namespace, f.Selector)
		if err != nil {
			return Plan{}, err
		}
		selector, err := metav1.ParseToLabelSelector(f.Selector)
		if err != nil {
			return Plan{}, err
		}
		spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(build(f, selector))
		if err != nil {
			return Plan{}, err
		}
		object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": f.Target.APIVersion(), "kind": f.Target.Kind, "spec": spec}}
		object.SetNamespace(f.Target.Namespace)
		object.SetName(f.Target.Name)
		proof, err := prove(ctx, client, f, pods)
		return Plan{Changes: []change.Change{{Action: change.Create, Ref: f.Target, Object: object}}, Proof: proof}, err
	}
}

// runningPods lists the pods that a created object would affect. A selector must match some, and none protected.
func runningPods(ctx context.Context, client *api.Client, namespace, selector string) ([]*corev1.Pod, error) {
	pods, err := api.ListAll[*corev1.Pod](ctx, client.Typed.CoreV1().Pods(namespace).List,
		metav1.ListOptions{LabelSelector: selector, FieldSelector: "status.phase=Running"})
	if err != nil {
		return nil, fmt.Errorf("list pods in %s: %w", namespace, err)
	}
	if len(pods) == 0 && selector != "" {
		return nil, fmt.Errorf("no running pod in %s matches %s", namespace, selector)
	}
	for _, pod := range pods {
		if kube.Protected(pod) {
			return nil, fmt.Errorf("pod %s/%s is labelled %s=true", namespace, pod.Name, kube.ProtectedLabel)
		}
	}
	return pods, nil
}

// validatePodSelector refuses a selector that an object's spec cannot hold.
func validatePodSelector(f experiment.Fault) experiment.Problems {
	if _, err := metav1.ParseToLabelSelector(f.Selector); err != nil {
		return problem(podSelectorField.Name, "%v; use =, !=, in, notin or existence", err)
	}
	return nil
}
