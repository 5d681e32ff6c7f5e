package fault

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// begin reads the target and starts a change to it.
func begin(ctx context.Context, client *kube.Client, action change.Action, target kube.Ref) (change.Change, error) {
	object, err := client.Get(ctx, target)
	switch {
	case apierrors.IsNotFound(err):
		return change.Change{}, fmt.Errorf("%s does not exist", target)
	case err != nil:
		return change.Change{}, fmt.Errorf("read %s: %w", target, err)
	}
	return change.On(action, target.Type, object), nil
}

// editing is a fault that sets fields of one object.
func editing(target kube.Ref, edit func(change.Change) (change.Change, error)) Fault {
	return Fault{Action: change.Set, Target: target, plan: func(ctx context.Context, client *kube.Client, target kube.Ref) (Plan, error) {
		c, err := begin(ctx, client, change.Set, target)
		if err == nil {
			c, err = edit(c)
		}
		return Plan{Changes: []change.Change{c}}, err
	}}
}

// setting is a fault that sets one field of one object, or removes it for a nil value.
func setting(target kube.Ref, path change.Path, value change.Value) Fault {
	return editing(target, func(c change.Change) (change.Change, error) { return c.With(path, value), nil })
}

// deleting is a fault that deletes one object.
func deleting(target kube.Ref) Fault {
	return Fault{Action: change.Delete, Target: target, plan: func(ctx context.Context, client *kube.Client, target kube.Ref) (Plan, error) {
		c, err := begin(ctx, client, change.Delete, target)
		return Plan{Changes: []change.Change{c}}, err
	}}
}

// prover makes the proof that a created object affects the selected pods.
type prover func(ctx context.Context, client *kube.Client, pods []*corev1.Pod) (*Proof, error)

// creating is a fault that adds an object with this spec, a pointer to its Go type.
func creating[S any](target kube.Ref, selector string, spec *S, prove prover) Fault {
	plan := func(ctx context.Context, client *kube.Client, target kube.Ref) (Plan, error) {
		pods, err := runningPods(ctx, client, target.Namespace, selector)
		if err != nil {
			return Plan{}, err
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
		if err != nil {
			return Plan{}, err
		}
		object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": target.APIVersion(), "kind": target.Kind, "spec": fields}}
		object.SetNamespace(target.Namespace)
		object.SetName(target.Name)
		proof, err := prove(ctx, client, pods)
		return Plan{Changes: []change.Change{{Action: change.Create, Ref: target, Object: object}}, Proof: proof}, err
	}
	return Fault{Action: change.Create, Target: target, Selector: selector, plan: plan}
}

// runningPods lists the pods that a created object would affect. A selector must match some, and none protected.
func runningPods(ctx context.Context, client *kube.Client, namespace, selector string) ([]*corev1.Pod, error) {
	pods, err := kube.ListAll[*corev1.Pod](ctx, client.Typed.CoreV1().Pods(namespace).List,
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

// podSelector reads the podSelectorField in the form that objects hold.
func (in *Input) podSelector() metav1.LabelSelector {
	selector, err := metav1.ParseToLabelSelector(in.Text(podSelectorField.Name))
	if err != nil {
		in.Report(podSelectorField.Name, fmt.Errorf("%w; use =, in, notin or existence", err))
		return metav1.LabelSelector{}
	}
	return *selector
}
