package charts

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// template runs helm template on a values file, and returns its output or its complaint.
func template(t *testing.T, values string, args ...string) ([]byte, error) {
	t.Helper()
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH; make test-unit fetches it")
	}
	command := exec.Command("helm", append([]string{"template", "snapback", "snapback", "-n", "snap", "--kube-version", "1.30.0", "-f", "-"}, args...)...)
	var stderr strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(values), &stderr
	output, err := command.Output()
	if err != nil {
		return nil, errors.New(stderr.String())
	}
	return output, nil
}

// rendering holds a chart's objects by "Kind namespace/name".
type rendering map[string]*unstructured.Unstructured

func render(t *testing.T, values string, args ...string) rendering {
	t.Helper()
	output, err := template(t, values, args...)
	require.NoError(t, err)
	all := rendering{}
	for documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(output)); ; {
		object := &unstructured.Unstructured{}
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			return all
		}
		require.NoError(t, err)
		if object != nil && object.Object != nil {
			key := object.GetKind() + " " + object.GetNamespace() + "/" + object.GetName()
			require.NotContains(t, all, key)
			all[key] = object
		}
	}
}

func get[T any](t *testing.T, r rendering, key string) *T {
	t.Helper()
	require.NotNil(t, r[key], "%s is not rendered", key)
	typed, err := kube.As[T](r[key])
	require.NoError(t, err)
	return typed
}

func (r rendering) config(t *testing.T) install.Config {
	t.Helper()
	config, err := install.FromConfigMap(get[corev1.ConfigMap](t, r, "ConfigMap snap/"+install.ConfigMapName))
	require.NoError(t, err)
	return config
}
