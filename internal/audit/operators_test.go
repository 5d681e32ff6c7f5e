package audit

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snapback-chaos/snapback/internal/kube"
)

func TestAManagersWorkloadIsTheOneWhoseNameFitsBest(t *testing.T) {
	deployment := func(name, image, command string) workload {
		found := &unstructured.Unstructured{Object: map[string]any{}}
		containers := []any{map[string]any{"image": image, "command": []any{command}}}
		require.NoError(t, unstructured.SetNestedSlice(found.Object, containers, "spec", "template", "spec", "containers"))
		return workloadOf(kube.Deployment.Named("system", name), found)
	}
	all := []workload{
		deployment("cert-manager", "example.com:5000/controller:v1", "/app"), deployment("cert-manager-cainjector", "cainjector", "/app"),
		deployment("first", "example.com/widget-operator@sha256:00", "/manager"), deployment("second", "gadgets", "/manager"),
	}
	for manager, want := range map[string]string{
		"cert-manager-certificates-issuing": "cert-manager", "cert-manager-cainjector": "cert-manager-cainjector",
		"widget-operator": "first", "manager": "", "cert-managers": "", "unknown": "",
	} {
		got := ""
		if operator, _ := operatorOf(manager, all); operator != nil {
			got = operator.Name
		}
		assert.Equal(t, want, got, manager)
	}
}
