package kube

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/pager"
)

// Client bundles the clients of one identity over one connection.
type Client struct {
	Typed     kubernetes.Interface
	Dynamic   dynamic.Interface
	Metadata  metadata.Interface
	Discovery discovery.CachedDiscoveryInterface
	// HTTP carries the identity, for requests that the clients above would make unsafely.
	HTTP   *http.Client
	mapper meta.RESTMapper
}

// NewClient makes no request. It drops client-go's own rate limit: callers bound their concurrency, and the API
// server's priority and fairness does the rest.
func NewClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandlerWithContext = rest.NoWarnings{}
	if config.UserAgent == "" {
		config.UserAgent = FieldManager
	}
	h, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	c := &Client{HTTP: h}
	if c.Typed, err = kubernetes.NewForConfigAndClient(config, h); err != nil {
		return nil, err
	}
	if c.Dynamic, err = dynamic.NewForConfigAndClient(config, h); err != nil {
		return nil, err
	}
	if c.Metadata, err = metadata.NewForConfigAndClient(config, h); err != nil {
		return nil, err
	}
	c.Discovery = memory.NewMemCacheClient(c.Typed.Discovery())
	c.mapper = restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(c.Discovery), c.Discovery, nil)
	return c, nil
}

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

// At is the collection that holds ref.
func (c *Client) At(ref Ref) dynamic.ResourceInterface {
	return c.Dynamic.Resource(ref.GVR()).Namespace(ref.Namespace)
}

// Get reads one object.
func (c *Client) Get(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	return c.At(ref).Get(ctx, ref.Name, metav1.GetOptions{})
}

// List reads the objects in ref's collection that match a label selector.
func (c *Client) List(ctx context.Context, ref Ref, selector string) ([]*unstructured.Unstructured, error) {
	return ListAll[*unstructured.Unstructured](ctx, c.At(ref).List, metav1.ListOptions{LabelSelector: selector})
}

// ListAll reads every page of a list. T is a pointer to the list's item type.
func ListAll[T, L runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error), options metav1.ListOptions) ([]T, error) {
	var all []T
	err := Each(ctx, list, options, func(item T) error {
		all = append(all, item)
		return nil
	})
	return all, err
}

// Each visits a list's items, holding a page or two at a time.
func Each[T, L runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error), options metav1.ListOptions, visit func(T) error) error {
	pages := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return list(ctx, o) })
	pages.PageBufferSize = 0
	return pages.EachListItemWithAlloc(ctx, options, func(o runtime.Object) error {
		item, ok := o.(T)
		if !ok {
			return fmt.Errorf("list holds a %T", o)
		}
		return visit(item)
	})
}

// InCluster is the client of the pod's own account. It never reads a kubeconfig.
func InCluster() (*Client, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	return NewClient(config)
}
