//go:build cluster

package integration

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/snapback-chaos/snapback/internal/engine/fault"
	"github.com/snapback-chaos/snapback/internal/engine/rollback"
	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/state"
	"github.com/snapback-chaos/snapback/test/harness"
)

// The field managers that stand for others than Snapback.
const (
	operator   = "operator"
	thirdParty = "third-party"
)

// site is an installation that one test at a time has to itself.
type site struct {
	*harness.Cluster
	client *api.Client
	config install.Config
	// home is where Jobs go, and at first the release namespace too. Targets are in shop.
	home, shop string
	// requester is who submits the Jobs.
	requester authenticationv1.UserInfo
	// made lists what apply has made, oldest first.
	made     []kube.Ref
	fewKinds bool
}

// newSite makes the test a parallel one.
func newSite(t *testing.T, adjust ...func(*site)) *site {
	t.Parallel()
	return openSite(t, adjust...)
}

func openSite(t *testing.T, adjust ...func(*site)) *site {
	c := harness.New(t)
	client, err := api.NewClient(c.Config)
	require.NoError(t, err)
	s := &site{Cluster: c, client: client, home: c.Namespace(), shop: c.Namespace()}
	s.requester = authenticationv1.UserInfo{Username: "tester", Groups: []string{"system:masters"}}
	s.config = install.Config{Namespace: s.home, ExperimentNamespaces: []string{s.home}, TargetNamespaces: []string{s.shop}}
	for _, d := range fault.All {
		s.config.Faults = append(s.config.Faults, d.Type)
	}
	for _, edit := range adjust {
		edit(s)
	}
	_, err = c.Client.CoreV1().ConfigMaps(s.home).Create(c.Ctx, &corev1.ConfigMap{
		Name: install.ConfigMapName,
		Data: map[string]string{install.ConfigKey: string(state.ValueOf(s.config))},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	t.Cleanup(s.discardRecords)
	return s
}

func withSecondHome(s *site) {
	s.config.ExperimentNamespaces = append(s.config.ExperimentNamespaces, s.Namespace())
}

// lend lends the site to a subtest. Release, or else the subtest's end, takes away what that has made.
func (s *site) lend(t *testing.T) (lent *site, release func()) {
	cluster := *s.Cluster
	cluster.T = t
	lent = &site{Cluster: &cluster, client: s.client, config: s.config, home: s.home, shop: s.shop, requester: s.requester, fewKinds: s.fewKinds}
	release = sync.OnceFunc(func() {
		if t.Failed() {
			lent.discardRecords()
		}
		for _, ref := range slices.Backward(lent.made) {
			lent.remove(ref)
		}
	})
	t.Cleanup(release)
	return lent, release
}

// apply applies an object as the operator, in the shop unless it names a namespace or needs none.
func (s *site) apply(manifest string) kube.Ref {
	s.T.Helper()
	ref, err := s.tryApply(manifest)
	require.NoError(s.T, err)
	return ref
}

func (s *site) tryApply(manifest string) (kube.Ref, error) {
	ref, object := s.parse(manifest)
	s.track(ref)
	_, err := s.client.At(ref).Apply(s.Ctx, ref.Name, object, metav1.ApplyOptions{FieldManager: operator})
	return ref, err
}

// create is apply for an object too large to apply, or whose owner does not.
func (s *site) create(manifest string) kube.Ref {
	s.T.Helper()
	ref, object := s.parse(manifest)
	_, err := s.client.At(s.track(ref)).Create(s.Ctx, object, metav1.CreateOptions{FieldManager: operator})
	require.NoError(s.T, err)
	return ref
}

func (s *site) parse(manifest string) (kube.Ref, *unstructured.Unstructured) {
	object := &unstructured.Unstructured{}
	require.NoError(s.T, yaml.Unmarshal([]byte(strings.TrimSpace(manifest)), object))
	t := kube.TypeOf(object.GroupVersionKind().GroupVersion(), object.GetKind())
	if t.Namespaced && object.GetNamespace() == "" {
		object.SetNamespace(s.shop)
	}
	return t.Named(object.GetNamespace(), object.GetName()), object
}

func (s *site) track(ref kube.Ref) kube.Ref {
	if !slices.Contains(s.made, ref) {
		s.made = append(s.made, ref)
	}
	return ref
}

// find is nil for an object that is not there.
func (s *site) find(ref kube.Ref) *unstructured.Unstructured {
	s.T.Helper()
	object, err := s.client.Get(s.Ctx, ref)
	require.NoError(s.T, kube.IgnoreNotFound(err))
	return object
}

func (s *site) get(ref kube.Ref) *unstructured.Unstructured {
	s.T.Helper()
	object := s.find(ref)
	require.NotNil(s.T, object, "%s is missing", ref)
	return object
}

func (s *site) list(t kube.Type, namespace, selector string) []*unstructured.Unstructured {
	s.T.Helper()
	objects, err := s.client.List(s.Ctx, t.Named(namespace, ""), selector)
	require.NoError(s.T, err)
	return objects
}

// patch sends a merge patch as a third party.
func (s *site) patch(ref kube.Ref, patch string, subresource ...string) *unstructured.Unstructured {
	s.T.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(s.T, err)
	object, err := s.client.At(ref).Patch(s.Ctx, ref.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: thirdParty}, subresource...)
	require.NoError(s.T, err)
	return object
}

// remove deletes an object, whatever its finalizers.
func (s *site) remove(ref kube.Ref) {
	s.T.Helper()
	if ref.Is(kube.Namespace) {
		return
	}
	objects := s.client.At(ref)
	err := objects.Delete(s.Ctx, ref.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	if err == nil && ref.Is(kube.ConfigMap, kube.Secret) {
		_, err = objects.Patch(s.Ctx, ref.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	}
	require.NoError(s.T, kube.IgnoreNotFound(err))
}

// records finds records and their parts by name, and so does not rely on the reader under test.
func (s *site) records() []kube.Ref {
	s.T.Helper()
	var refs []kube.Ref
	for _, namespace := range s.config.ExperimentNamespaces {
		for _, t := range []kube.Type{kube.ConfigMap, kube.Secret} {
			list, err := s.client.Metadata.Resource(t.GVR()).Namespace(namespace).List(s.Ctx, metav1.ListOptions{})
			require.NoError(s.T, err)
			for _, item := range list.Items {
				if strings.HasPrefix(item.Name, "chaos-rollback-") {
					refs = append(refs, t.Named(namespace, item.Name))
				}
			}
		}
	}
	return refs
}

func (s *site) discardRecords() {
	for _, ref := range s.records() {
		s.remove(ref)
	}
}

func (s *site) assertNoRecord() {
	s.T.Helper()
	assert.Empty(s.T, s.records(), "records or parts are left")
}

func (s *site) store(client *api.Client) rollback.Store {
	return rollback.Store{Client: client, Namespaces: s.config.ExperimentNamespaces, Now: time.Now}
}
