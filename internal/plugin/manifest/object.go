package manifest

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// Object reads a document as kubectl would, without what only the API server sets. The keys that say which object it
// is may be in any letter case.
func (n Node) Object() (*unstructured.Unstructured, error) {
	identity := [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}}
	for _, keys := range identity {
		if strings.TrimSpace(n.Get(keys...).Text()) == "" && n.Err() == nil {
			n.Refuse("a Kubernetes object needs %s", strings.Join(keys, "."))
		}
	}
	if err := n.Err(); err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	text, err := yaml.Marshal(n.value)
	if err == nil {
		err = utilyaml.UnmarshalStrict(text, &object.Object)
	}
	if err != nil {
		return nil, n.Errorf("cannot be read as a Kubernetes object: %w", err)
	}
	respell(object.Object, "apiVersion", "kind", "metadata", "spec", "status")
	metadata, _ := object.Object["metadata"].(map[string]any)
	respell(metadata, "name", "namespace", "labels", "annotations")
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		delete(metadata, key)
	}
	delete(object.Object, "status")
	return object, nil
}

func respell(fields map[string]any, names ...string) {
	for _, key := range slices.Collect(maps.Keys(fields)) {
		if at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key) }); at >= 0 && names[at] != key {
			fields[names[at]] = fields[key]
			delete(fields, key)
		}
	}
}
