package fault

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/snapback-chaos/snapback/internal/kube"
)

var pdbBlock = &Definition{
	Type: "PDBBlock", Template: "pdb-block", Danger: High, Expect: Tolerate,
	Summary: "Creates a disruption budget that allows no eviction",
	Fields: []Field{
		podSelectorField,
		{Name: "name", Help: "name of the budget to create", Default: "chaos-pdb-block", validate: validation.IsDNS1123Subdomain},
	},
	Rules: may(toCreate, kube.PodDisruptionBudget), Marks: &kube.PodDisruptionBudget,
	aim: func(in *Input) Fault {
		target := in.named(kube.PodDisruptionBudget)
		prove := func(_ context.Context, client *kube.Client, _ []*corev1.Pod) (*Proof, error) {
			return &Proof{Otherwise: "the disruption controller never applied the budget", Bites: func(ctx context.Context) (bool, error) {
				budget, err := client.Typed.PolicyV1().PodDisruptionBudgets(target.Namespace).Get(ctx, target.Name, metav1.GetOptions{})
				return err == nil && len(budget.Status.Conditions) > 0 && budget.Status.DisruptionsAllowed == 0, err
			}}, nil
		}
		spec := &policyv1.PodDisruptionBudgetSpec{Selector: new(in.podSelector()), MaxUnavailable: new(intstr.FromInt32(0))}
		return creating(target, in.Text(podSelectorField.Name), spec, prove)
	},
}
