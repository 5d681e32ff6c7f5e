package local

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/snapback-chaos/snapback/internal/admission"
	"github.com/snapback-chaos/snapback/internal/admission/policy"
	"github.com/snapback-chaos/snapback/internal/engine/change"
	"github.com/snapback-chaos/snapback/internal/engine/fault"
	"github.com/snapback-chaos/snapback/internal/engine/preflight"
	"github.com/snapback-chaos/snapback/internal/engine/restore"
	"github.com/snapback-chaos/snapback/internal/engine/snapshot"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/access"
)

// undoNeeds lists the rights that it takes to undo a fault. A Job's account has them; a local run has only the user's.
func undoNeeds(spec experiment.Spec) (needs []access.Need) {
	f, d := spec.Fault, fault.Of(spec.Fault)
	add := func(ref kube.Ref, verbs ...string) {
		for _, verb := range verbs {
			needs = append(needs, access.Need{Verb: verb, Ref: ref})
		}
	}
	if d.Series || f.Target.Is(experiment.CommandType) {
		return nil
	}
	if d.Action == change.Create {
		add(f.Target, "get", "delete")
	} else {
		add(f.Target, "get", "update")
	}
	if d.Action == change.Delete {
		add(f.Target.Collection(), "create")
	}
	switch template := slices.Contains([]string{"ImageCorrupt", "CrashLoopInject"}, f.Type) || d.Action == change.Intercept || f.Path.Under("spec", "template"); {
	case template && f.Target.Is(kube.Deployment):
		add(kube.ReplicaSet.Named(f.Target.Namespace, ""), "list", "delete")
	case template && f.Target.Is(kube.StatefulSet):
		add(kube.ControllerRevision.Named(f.Target.Namespace, ""), "list", "delete")
		add(kube.Pod.Named(f.Target.Namespace, ""), "list", "delete")
	}
	if f.Type == "RBACRevoke" {
		add(kube.Ref{Group: authorizationv1.GroupName, Version: "v1", Resource: "subjectaccessreviews"}, "create")
	}
	return needs
}

// visibleNamespaces does not fail for a user whose rights end at a namespace. Such a user may not list the cluster's
// webhooks, and so must acknowledge the danger that the namespace serves one.
type visibleNamespaces struct{ admission.Namespaces }

func (v visibleNamespaces) ServesAPI(ctx context.Context, namespace string) (bool, error) {
	serves, err := v.Namespaces.ServesAPI(ctx, namespace)
	if apierrors.IsForbidden(err) {
		return false, policy.Violations{{Rule: policy.Danger, Field: "dangerLevel", Message: fmt.Sprintf(
			"you may not list the cluster's webhooks and APIServices, so namespace %q may serve one; give --allow-dangerous and, for run, --danger-level high", namespace)}}
	}
	return serves, err
}

// preflight refuses a plan that the user's own credentials could not undo, or that this cluster could not carry out.
func (h *Host) preflight(ctx context.Context, changes []change.Change, contents snapshot.Contents) error {
	objects := slices.Clone(contents.Objects)
	for _, c := range changes {
		if c.Action == change.Delete && (len(contents.Counts) > 0 || len(c.Before.GetFinalizers()) > 0) {
			if err := h.components.require(ctx, fault.ControllerManager, c.Ref.Home(), "deleting an object that has dependents or finalizers"); err != nil {
				return err
			}
		}
		if c.Action == change.Delete || c.Ref.Group == kube.RBACGroup && !c.Edits[0].Path.Under("metadata") {
			objects = append(objects, snapshot.Of(c.Ref.Type, c.Before))
		}
	}
	needs := map[access.Need]bool{}
	for i, object := range objects {
		if i < len(contents.Objects) {
			needs[access.Need{Verb: "update", Ref: object.Ref.Collection()}] = true
		}
		if restore.WritesStatus(object) {
			needs[access.Need{Verb: "update", Ref: object.Ref.Collection(), Subresource: "status"}] = true
		}
	}
	for need := range needs {
		if allowed, err := access.Allowed(ctx, h.user, need); !allowed {
			return cmp.Or(err, preflight.Refusef("[authorization] you may not %s, which it takes to restore what would be deleted", need))
		}
	}
	return h.refuseLockout(ctx, objects)
}

// refuseLockout refuses to break what may give the user their own rights: without those, nothing here could undo it.
func (h *Host) refuseLockout(ctx context.Context, broken []snapshot.Object) error {
	if slices.Contains(h.user.Info.Groups, "system:masters") {
		return nil
	}
	for _, object := range broken {
		var grantsRights bool
		switch ref := object.Ref; {
		case ref.Is(kube.ServiceAccount):
			grantsRights = h.isUser(rbacv1.Subject{Kind: ref.Kind, Name: ref.Name}, ref.Namespace)
		case ref.Group == kube.RBACGroup:
			var err error
			if grantsRights, err = h.bindsUser(ctx, ref); err != nil {
				return fmt.Errorf("find out whether %s gives you your rights: %w", ref, err)
			}
		}
		if grantsRights {
			return preflight.Refusef("[authorization] %s gives you rights that the undo may need; run this as a Job, or as another user", object.Ref)
		}
	}
	return nil
}

// bindsUser reports whether a binding names the user, or a role has a binding that does.
func (h *Host) bindsUser(ctx context.Context, ref kube.Ref) (bool, error) {
	collections := []kube.Ref{kube.RoleBinding.Named(ref.Namespace, "")}
	if !ref.Namespaced {
		collections = append(collections, kube.ClusterRoleBinding.Named("", ""))
	}
	for _, collection := range collections {
		objects, err := h.Client.List(ctx, collection, "")
		if err != nil {
			return false, err
		}
		for _, object := range objects {
			binding, err := kube.As[rbacv1.RoleBinding](object)
			if err != nil {
				return false, err
			}
			related := ref.Is(collection.Type) && ref.Name == binding.Name || ref.Kind == binding.RoleRef.Kind && ref.Name == binding.RoleRef.Name
			if related && slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return h.isUser(s, binding.Namespace) }) {
				return true, nil
			}
		}
	}
	return false, nil
}

func (h *Host) isUser(subject rbacv1.Subject, namespace string) bool {
	if subject.Kind == rbacv1.GroupKind {
		return slices.Contains(h.user.Info.Groups, subject.Name)
	}
	return access.Subject(nil, subject, namespace).Username() == h.user.Username()
}
