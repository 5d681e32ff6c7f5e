//go:build cluster

// Package verdict runs the engine in this process against small controllers, to see who gets the credit or the blame.
package verdict

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/snapback-chaos/snapback/internal/admission"
	"github.com/snapback-chaos/snapback/internal/engine"
	"github.com/snapback-chaos/snapback/internal/engine/rollback"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/access"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/kube/watch"
	"github.com/snapback-chaos/snapback/internal/local"
	"github.com/snapback-chaos/snapback/test/harness"
)

// operator is the field manager of what a test's operator makes.
const operator = "toy-operator"

// owned gives an object an owner that is never collected.
const owned = "ownerReferences: [{apiVersion: example.com/v1, kind: Toy, name: toy, uid: 00000000-0000-0000-0000-000000000001, controller: true}]"

// site is a namespace for targets, and one for records.
type site struct {
	*harness.Cluster
	client   *api.Client
	ns, home string
}

func newSite(t *testing.T) site {
	c := harness.New(t)
	client, err := api.NewClient(c.Config)
	require.NoError(t, err)
	// Until the chart is installed, the namespace for records may be missing. The chart accepts one with this label.
	home := &corev1.Namespace{Name: harness.ExperimentNamespace, Labels: map[string]string{local.MadeLabel: "true"}}
	if _, err := c.Client.CoreV1().Namespaces().Create(c.Ctx, home, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		require.NoError(t, err)
	}
	return site{Cluster: c, client: client, ns: c.Namespace(), home: home.Name}
}

// in is the same site for a subtest.
func (s site) in(t *testing.T) site {
	t.Parallel()
	s.Cluster = harness.New(t)
	return s
}

func (s site) decode(text string) (kube.Ref, *unstructured.Unstructured) {
	object := &unstructured.Unstructured{}
	require.NoError(s.T, yaml.Unmarshal([]byte(text), object))
	return kube.TypeOf(object.GroupVersionKind().GroupVersion(), object.GetKind()).Named(s.ns, object.GetName()), object
}

func (s site) tryCreate(manager, text string) (*unstructured.Unstructured, error) {
	ref, object := s.decode(text)
	return s.client.At(ref).Create(s.Ctx, object, metav1.CreateOptions{FieldManager: manager})
}

func (s site) create(manager, text string) *unstructured.Unstructured {
	object, err := s.tryCreate(manager, text)
	require.NoError(s.T, err)
	return object
}

// patch is for controllers, which try again at their next event.
func (s site) patch(manager string, ref kube.Ref, text string, subresource ...string) {
	patch, _ := yaml.YAMLToJSON([]byte(text))
	_, _ = s.client.At(ref).Patch(s.Ctx, ref.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: manager}, subresource...)
}

// configMap makes a ConfigMap with a new name, whose key mode is good.
func (s site) configMap(manager, metadata string) kube.Ref {
	return kube.ConfigMap.Named(s.ns, s.create(manager, configMapText(s.Name(), metadata)).GetName())
}

func configMapText(name, metadata string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, %s}, data: {mode: good}}", name, metadata)
}

// on calls react after each change to an object, until the test ends.
func (s site) on(ref kube.Ref, react func(watch.Update)) {
	w := watch.Watcher{Ref: ref, OnUpdate: func(u watch.Update) {
		if !u.Initial {
			react(u)
		}
	}}
	require.NoError(s.T, w.Start(s.T.Context(), s.client))
}

func drifted(u watch.Update) bool {
	return u.New != nil && kube.Text(u.New.Object, "data", "mode") == "broken"
}

// repairs keeps a ConfigMap's mode good.
func (s site) repairs(manager string, ref kube.Ref) {
	s.on(ref, func(u watch.Update) {
		if drifted(u) {
			s.patch(manager, ref, "data: {mode: good}")
		}
	})
}

// recreates makes an object again whenever it is deleted.
func (s site) recreates(text string) {
	ref, _ := s.decode(text)
	s.on(ref, func(u watch.Update) {
		if u.New == nil {
			_, _ = s.tryCreate(operator, text)
		}
	})
}

func drift(ref kube.Ref, more ...string) harness.Fields {
	return with(harness.Fields{"type": "ConfigDrift", "resourceType": ref.Kind, "name": ref.Name, "key": "mode", "value": "broken"}, more...)
}

func deletion(ref kube.Ref, more ...string) harness.Fields {
	return with(harness.Fields{"type": "ResourceDeletion", "apiVersion": ref.APIVersion(), "kind": ref.Kind, "name": ref.Name}, more...)
}

// with adds fields, given as names and values in turn.
func with(fields harness.Fields, more ...string) harness.Fields {
	for pair := range slices.Chunk(more, 2) {
		fields[pair[0]] = pair[1]
	}
	return fields
}

// briefly is the timeout of a run that waits it out.
const briefly = "3s"

type progress func(experiment.Step)

func (p progress) Report(_ context.Context, step experiment.Step) { p(step) }

func (s site) spec(fields harness.Fields) experiment.Spec {
	spec, problems := annotations.Parse(s.Job(with(harness.Fields{"namespace": s.ns}, flatten(fields)...)).Annotations)
	require.Empty(s.T, problems)
	spec, problems, err := admission.Resolve(s.client, spec)
	require.NoError(s.T, err)
	require.Empty(s.T, problems)
	return spec
}

func flatten(fields harness.Fields) (pairs []string) {
	for name, value := range fields {
		pairs = append(pairs, name, value)
	}
	return pairs
}

// engine is a local run's, which calls onInjected for each fault.
func (s site) engine(onInjected func()) engine.Engine {
	store := rollback.Store{Client: s.client, Namespaces: []string{s.home}, Now: time.Now}
	run, release, err := store.HoldLease(s.Ctx, s.home, s.Name(), "test", func(error) {})
	require.NoError(s.T, err)
	s.T.Cleanup(release)
	return engine.Engine{
		Client: s.client, Requester: access.Self{Client: s.client},
		Records: engine.ClusterRecords{Store: store, Namespace: s.home, Owner: rollback.Record{Local: true, Run: run}},
		Progress: progress(func(step experiment.Step) {
			if step.Reason == experiment.ReasonInjected && onInjected != nil {
				onInjected()
			}
		}),
	}
}

// earns runs an experiment, and asserts its verdict and all of its finding codes.
func (s site) earns(fields harness.Fields, verdict experiment.Verdict, codes ...experiment.Code) experiment.Result {
	s.T.Helper()
	return s.assertEarned(s.engine(nil).Run(s.Ctx, s.Ctx, s.spec(fields)), verdict, codes...)
}

func (s site) assertEarned(result experiment.Result, verdict experiment.Verdict, codes ...experiment.Code) experiment.Result {
	s.T.Helper()
	var found []experiment.Code
	for _, finding := range result.Findings {
		found = append(found, finding.Code)
	}
	require.Equal(s.T, codes, found, "%+v", result)
	assert.Equal(s.T, verdict, result.Verdict)
	assert.Equal(s.T, experiment.Done, result.Cleanup, result.CleanupMessage)
	return result
}

func field(ref kube.Ref, path string) experiment.Field {
	return experiment.Field{Object: ref.String(), Path: path}
}
