//go:build cluster

package bare

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment/runs"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/test/harness"
)

// site is a target namespace with a ConfigMap that nothing repairs, and an experiment namespace that does not exist yet.
type site struct {
	*harness.Cluster
	client     *api.Client
	shop, home string
}

func newSite(t *testing.T) site {
	t.Parallel()
	c := harness.New(t)
	client, err := api.NewClient(c.Config)
	require.NoError(t, err)
	s := site{Cluster: c, client: client, shop: c.Namespace(), home: c.Name()}
	s.configMap("settings")
	return s
}

func (s site) configMap(name string) {
	_, err := s.Client.CoreV1().ConfigMaps(s.shop).Create(s.Ctx,
		&corev1.ConfigMap{Name: name, Data: map[string]string{"mode": "good"}}, metav1.CreateOptions{})
	require.NoError(s.T, err)
}

func (s site) mode(name string) string {
	configMap, err := s.Client.CoreV1().ConfigMaps(s.shop).Get(s.Ctx, name, metav1.GetOptions{})
	require.NoError(s.T, err)
	return configMap.Data["mode"]
}

// drift is the arguments of `run` for a fault on a ConfigMap's key.
func (s site) drift(name string, more ...string) []string {
	return append([]string{"config-drift", name, "--resource-type=ConfigMap", "--key=mode", "--value=broken", "-n", s.shop, "-e", s.home}, more...)
}

// standing starts a drift that stands for minutes.
func (s site) standing(name string) harness.LocalRun {
	return s.StartLocal(s.drift(name, "--recovery-timeout=4m")...)
}

func (s site) run(args ...string) (runs.Run, harness.Output) {
	s.T.Helper()
	document, output := s.PluginReport("", slices.Concat([]string{"run"}, args, []string{"--local", "-n", s.shop, "-e", s.home})...)
	require.Len(s.T, document.Runs, 1)
	return document.Runs[0], output
}

func (s site) assertNothingKept() {
	s.T.Helper()
	assert.Empty(s.T, s.Kubectl("-n", s.home, "get", "configmaps,secrets,leases", "-o=name"))
}

// grant gives a new user rights in a namespace.
func (s site) grant(user, namespace, verbs, resources string) {
	name := s.Name()
	s.Kubectl("-n", namespace, "create", "role", name, "--verb="+verbs, "--resource="+resources)
	s.Kubectl("-n", namespace, "create", "rolebinding", name, "--role="+name, "--user="+user)
}
