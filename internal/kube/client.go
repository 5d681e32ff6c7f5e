package kube

import (
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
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

// InCluster is the client of the pod's own account. It never reads a kubeconfig.
func InCluster() (*Client, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	return NewClient(config)
}
