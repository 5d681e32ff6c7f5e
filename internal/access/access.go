// Package access asks the API server what a person may do.
package access

import (
	"context"
	"fmt"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/kube"
)

// Need is one right.
type Need struct {
	Verb        string
	Ref         kube.Ref
	Subresource string
}

// String reads as "patch configmaps/settings in shop".
func (n Need) String() string {
	parts := []string{n.Ref.GVR().GroupResource().String()}
	for _, part := range []string{n.Ref.Name, n.Subresource} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	text := n.Verb + " " + strings.Join(parts, "/")
	if n.Ref.Namespace != "" {
		text += " in " + n.Ref.Namespace
	}
	return text
}

// Attributes is the need as the API server's authorizer would see the request.
func (n Need) Attributes() *authorizationv1.ResourceAttributes {
	return &authorizationv1.ResourceAttributes{
		Verb: n.Verb, Group: n.Ref.Group, Version: n.Ref.Version, Resource: n.Ref.Resource,
		Subresource: n.Subresource, Namespace: n.Ref.Home(), Name: n.Ref.Name,
	}
}

// User is someone whose rights can be asked about.
type User struct {
	Client *kube.Client
	Info   authenticationv1.UserInfo
}

// May sends a SubjectAccessReview. An error means that it could not tell.
func (u User) May(ctx context.Context, need Need) (bool, error) {
	return u.review(ctx, authorizationv1.SubjectAccessReviewSpec{ResourceAttributes: need.Attributes()})
}

func (u User) review(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec) (bool, error) {
	spec.User, spec.UID, spec.Groups = u.Info.Username, u.Info.UID, u.Info.Groups
	spec.Extra = map[string]authorizationv1.ExtraValue{}
	for key, value := range u.Info.Extra {
		spec.Extra[key] = authorizationv1.ExtraValue(value)
	}
	answer, err := u.Client.Typed.AuthorizationV1().SubjectAccessReviews().Create(ctx,
		&authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("review the access of %s: %w", u.Info.Username, err)
	}
	return answer.Status.Allowed, nil
}
