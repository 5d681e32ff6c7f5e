package kube

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resolve completes a type from TypeOf. meta.IsNoMatchError tells a kind that the cluster does not serve.
func (c *Client) Resolve(t Type) (Type, error) {
	if t.Resource != "" {
		return t, nil
	}
	found, err := c.lookUp(schema.GroupVersionResource{Group: t.Group, Version: t.Version, Resource: strings.ToLower(t.Kind)})
	if meta.IsNoMatchError(err) || err == nil && !found.Is(t) {
		return Type{}, &meta.NoKindMatchError{GroupKind: schema.GroupKind{Group: t.Group, Kind: t.Kind}, SearchedVersions: []string{t.Version}}
	}
	return found, err
}

// ResolveResource finds the type that kubectl would for "deploy" or "certificates.cert-manager.io".
func (c *Client) ResolveResource(resource string) (Type, error) {
	versioned, plain := schema.ParseResourceArg(strings.ToLower(resource))
	if versioned != nil {
		if t, err := c.mapping(*versioned); err == nil {
			return t, nil
		}
	}
	return c.lookUp(plain.WithVersion(""))
}

// lookUp asks discovery afresh before it gives up, since a CRD may be newer than the cache.
func (c *Client) lookUp(resource schema.GroupVersionResource) (Type, error) {
	t, err := c.mapping(resource)
	if meta.IsNoMatchError(err) {
		meta.MaybeResetRESTMapper(c.mapper)
		return c.mapping(resource)
	}
	return t, err
}

func (c *Client) mapping(resource schema.GroupVersionResource) (Type, error) {
	gvk, err := c.mapper.KindFor(resource)
	if err != nil {
		return Type{}, err
	}
	m, err := c.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return Type{}, err
	}
	return Type{gvk.Group, gvk.Version, gvk.Kind, m.Resource.Resource, m.Scope.Name() == meta.RESTScopeNameNamespace}, nil
}
