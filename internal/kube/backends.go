package kube

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// BackendTypes are the types that send API requests on to a Service.
var BackendTypes = []Type{ValidatingWebhooks, MutatingWebhooks, APIService}

// Backend is a Service that the API server depends on.
type Backend struct {
	Namespace string
	// FailsClosed means that requests fail while the Service is away.
	FailsClosed bool
}

// Backends lists the Services behind an object of one of the BackendTypes.
func Backends(object *unstructured.Unstructured) []Backend {
	if namespace := Text(object.Object, "spec", "service", "namespace"); namespace != "" {
		return []Backend{{Namespace: namespace, FailsClosed: true}}
	}
	var found []Backend
	for _, hook := range Maps(object.Object, "webhooks") {
		if namespace := Text(hook, "clientConfig", "service", "namespace"); namespace != "" {
			found = append(found, Backend{Namespace: namespace, FailsClosed: Text(hook, "failurePolicy") != "Ignore"})
		}
	}
	return found
}

// Serves reports whether any of the backends is in the namespace.
func Serves(backends []Backend, namespace string) bool {
	return slices.ContainsFunc(backends, func(b Backend) bool { return b.Namespace == namespace })
}
