package fault

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/snapback-chaos/snapback/internal/access"
	"github.com/snapback-chaos/snapback/internal/change"
	"github.com/snapback-chaos/snapback/internal/kube"
)

var rbacRevoke = &Definition{
	Type: "RBACRevoke", Template: "rbac-revoke", Danger: High, Expect: Tolerate,
	Summary: "Empties the subjects of a role binding",
	Fields: []Field{
		{Name: "bindingType", Help: "the binding's kind", Required: true, Choices: []string{kube.RoleBinding.Kind, kube.ClusterRoleBinding.Kind}},
		{Name: "bindingName", Help: "name of the binding", Required: true, validate: ValidName},
	},
	Rules:        slices.Concat(may(toSet, kube.RoleBinding), may("bind", kube.Role, kube.ClusterRole)),
	ClusterRules: slices.Concat(may(toSet, kube.ClusterRoleBinding), may("bind", kube.ClusterRole)),
	aim: func(in *Input) Fault {
		t := kube.RoleBinding
		if in.Text("bindingType") == kube.ClusterRoleBinding.Kind {
			t = kube.ClusterRoleBinding
		}
		return Fault{Action: change.Set, Target: t.Named(in.Namespace, in.Text("bindingName")), plan: planRevoke}
	},
}

func planRevoke(ctx context.Context, client *kube.Client, target kube.Ref) (Plan, error) {
	c, err := begin(ctx, client, change.Set, target)
	if err != nil {
		return Plan{}, err
	}
	binding, err := kube.As[rbacv1.RoleBinding](c.Before)
	if err != nil {
		return Plan{}, err
	}
	grant, err := access.GrantOf(ctx, client, target, c.Before)
	if err != nil {
		return Plan{}, err
	}
	someoneLostARight := func(ctx context.Context) (bool, error) {
		for _, subject := range binding.Subjects {
			if holds, err := access.Subject(client, subject, target.Namespace).Holds(ctx, grant); !holds {
				return err == nil, err
			}
		}
		return false, nil
	}
	return Plan{
		Changes: []change.Change{c.With(change.Keys("subjects"), nil)},
		Proof:   &Proof{Bites: someoneLostARight, Otherwise: "every subject holds the same rights through another binding"},
	}, nil
}
