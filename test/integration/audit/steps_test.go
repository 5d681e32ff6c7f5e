//go:build cluster

// Package audit tests audits in this process, against operators in this process.
package audit

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/snapback-chaos/snapback/internal/audit"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/internal/experiment/runs"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/access"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/internal/local"
	"github.com/snapback-chaos/snapback/internal/state"
	"github.com/snapback-chaos/snapback/test/harness"
)

// site is a namespace to audit, and a local host to audit it with.
type site struct {
	*harness.Cluster
	namespace string
	// owner is the metadata that makes an object belong to a ConfigMap which a person made.
	owner  string
	client *api.Client
	host   *local.Host
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{Cluster: harness.New(t)}
	s.namespace = s.Namespace()
	owner, err := s.Client.CoreV1().ConfigMaps(s.namespace).Create(s.Ctx, &corev1.ConfigMap{Name: "owner"}, metav1.CreateOptions{FieldManager: "kubectl"})
	require.NoError(t, err)
	s.owner = fmt.Sprintf("ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: %s}]", owner.UID)
	s.connect(s.Config)
	return s
}

func (s *site) connect(config *rest.Config) {
	var err error
	s.client, err = api.NewClient(config)
	require.NoError(s.T, err)
	s.host, err = local.New(s.Ctx, local.Options{
		Client: s.client, ReleaseNamespace: harness.ReleaseNamespace, Namespace: harness.ExperimentNamespace, LockTimeout: time.Second,
		Progress: func(runs.Step) {},
	})
	require.NoError(s.T, err)
}

func (s *site) managed(format string, args ...any) harness.Managed {
	return harness.Managed{Object: s.Object(s.namespace, fmt.Sprintf(format, args...))}
}

func (s *site) configMap(name, data string) harness.Managed {
	return s.managed("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, %s}, data: {%s}}", name, s.owner, data)
}

// spec takes fields as FIELD=VALUE.
func (s *site) spec(fields ...string) experiment.Spec {
	given := map[string]string{}
	for _, field := range append([]string{"type=Audit", "namespace=" + s.namespace, "recoveryTimeout=3s", "settle=200ms"}, fields...) {
		name, value, _ := strings.Cut(field, "=")
		given[kube.Prefix+name] = value
	}
	spec, problems := annotations.Parse(given)
	require.Empty(s.T, problems)
	return spec
}

func (s *site) plan(fields ...string) *audit.Plan {
	plan, err := audit.Prepare(s.Ctx, audit.Cluster{Client: s.client, Requester: access.Self{Client: s.client}, Admit: func(ctx context.Context, spec experiment.Spec) error {
		return s.host.Admit(ctx, runs.Request{Spec: spec})
	}}, s.spec(fields...))
	require.NoError(s.T, err)
	return plan
}

func names(plan *audit.Plan) (all []string) {
	for _, probe := range plan.Admitted() {
		all = append(all, probe.Name)
	}
	return all
}

func (s *site) audit(ctx context.Context, fields ...string) runs.Run {
	r := s.host.Run(ctx, runs.Request{Name: "audit", Spec: s.spec(fields...)})
	require.NotNil(s.T, r.Result, r.Note)
	return r
}

// failures gives the first finding of each part that did not pass, by its name.
func failures(r runs.Run) map[string]experiment.Code {
	codes := map[string]experiment.Code{}
	for _, part := range runs.Expand([]runs.Run{r}) {
		if part.Result == nil {
			codes[part.Name] = experiment.Code(part.Outcome)
		} else if part.Outcome != runs.Passed {
			codes[part.Name] = part.Result.Findings[0].Code
		}
	}
	return codes
}

// contents is all that the objects hold, apart from what Kubernetes gives a new one.
func (s *site) contents(managed []harness.Managed) (all []string) {
	for _, m := range managed {
		live, err := s.client.Get(s.Ctx, kube.TypeOf(m.Object.GroupVersionKind().GroupVersion(), m.Object.GetKind()).Named(s.namespace, m.Object.GetName()))
		require.NoError(s.T, err)
		for _, path := range []string{"status", "metadata.uid", "metadata.resourceVersion", "metadata.creationTimestamp", "metadata.generation", "metadata.managedFields",
			`metadata.annotations["deployment.kubernetes.io/revision"]`, "spec.clusterIP", "spec.clusterIPs"} {
			require.NoError(s.T, parse(path).Set(live, nil))
		}
		all = append(all, strings.ReplaceAll(string(state.ValueOf(live.Object)), `"annotations":{},`, ""))
	}
	return all
}

func parse(text string) state.Path {
	path, err := state.ParsePath(text)
	if err != nil {
		panic(err)
	}
	return path
}
