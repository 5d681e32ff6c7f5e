package charts

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
)

// onServer gives the flags with which Helm asks an empty stand-in API server for its version, as an install does.
// --kube-version cannot name a platform, since Helm 3.19 drops a version's suffix there.
func onServer(t *testing.T, gitVersion string) []string {
	resources := map[schema.GroupVersion][]metav1.APIResource{}
	for _, object := range render(t, "") {
		kind := object.GroupVersionKind()
		plural, _ := meta.UnsafeGuessKindToResource(kind)
		resources[kind.GroupVersion()] = append(resources[kind.GroupVersion()], metav1.APIResource{Name: plural.Resource, Kind: kind.Kind, Namespaced: object.GetNamespace() != ""})
	}
	mux, groups := http.NewServeMux(), metav1.APIGroupList{}
	for groupVersion, served := range resources {
		path := "/api/v1"
		if groupVersion.Group != "" {
			only := metav1.GroupVersionForDiscovery{GroupVersion: groupVersion.String(), Version: groupVersion.Version}
			groups.Groups = append(groups.Groups, metav1.APIGroup{Name: groupVersion.Group, Versions: []metav1.GroupVersionForDiscovery{only}, PreferredVersion: only})
			path = "/apis/" + groupVersion.String()
		}
		mux.Handle(path, answer(metav1.APIResourceList{GroupVersion: groupVersion.String(), APIResources: served}))
	}
	mux.Handle("/api", answer(metav1.APIVersions{Versions: []string{"v1"}}))
	mux.Handle("/apis", answer(groups))
	mux.Handle("/version", answer(version.Info{GitVersion: gitVersion}))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("KUBECACHEDIR", t.TempDir())
	return []string{"--validate", "--disable-openapi-validation", "--kubeconfig=" + os.DevNull, "--kube-apiserver=" + server.URL}
}

func answer[T any](body T) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body)
	}
}
