// Package harness gives tests the project's test cluster, and the steps that they share. A step that
// returns no error fails the test instead. What a step creates is deleted when the test ends.
package harness

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// The default installation, and the image that stands in for any workload.
const (
	ReleaseNamespace    = "odh-chaos-system"
	ExperimentNamespace = "chaos-experiments"
	WorkloadImage       = "localhost/workload:test"
)

// FieldManager is the manager of what the harness's clients write.
const FieldManager = "test-harness"

// Cluster is one test's handle on the test cluster, as an administrator unless it came from As.
type Cluster struct {
	T       testing.TB
	Config  *rest.Config
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
	// Ctx outlives the test, unlike T.Context, so that cleanups can use it.
	Ctx context.Context
}

// New connects to the test cluster. It reads only the variable that `cluster run` sets, so it cannot
// reach a cluster of the user's.
func New(t testing.TB) *Cluster {
	t.Helper()
	path := os.Getenv("SNAPBACK_TEST_KUBECONFIG")
	require.NotEmpty(t, path, "this test runs inside the test cluster: see docs/development.md")
	config, err := clientcmd.BuildConfigFromFlags("", path)
	require.NoError(t, err)
	config.QPS, config.UserAgent = -1, FieldManager
	return connect(t, config)
}

func connect(t testing.TB, config *rest.Config) *Cluster {
	return &Cluster{
		T:       t,
		Config:  config,
		Client:  kubernetes.NewForConfigOrDie(config),
		Dynamic: dynamic.NewForConfigOrDie(config),
		Ctx:     context.Background(),
	}
}

// As returns a handle whose clients, Kubectl and Apply impersonate a user.
func (c *Cluster) As(user string, groups ...string) *Cluster {
	config := rest.CopyConfig(c.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	return connect(c.T, config)
}

func (c *Cluster) admin() *Cluster { return c.As("") }

// Root returns the repository's top folder, or a path under it.
func Root(elements ...string) string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return filepath.Join(dir, filepath.Join(elements...))
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Name returns a new name of at most 36 characters, which hints at the test and suits any kind of object.
func (c *Cluster) Name() string {
	hint := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(c.T.Name(), "Test")), "")
	return "t-" + hint[:min(len(hint), 26)] + "x-" + rand.String(6)
}

// Namespace creates a namespace, and waits until pods can be created in it.
func (c *Cluster) Namespace() string {
	c.T.Helper()
	return c.NamespaceNamed(c.Name())
}

// NamespaceNamed is Namespace for a test in which the name matters.
func (c *Cluster) NamespaceNamed(name string) string {
	c.T.Helper()
	_, err := c.Client.CoreV1().Namespaces().Create(c.Ctx, &corev1.Namespace{Name: name}, metav1.CreateOptions{})
	require.NoError(c.T, err)
	c.DeleteLater(c.Client.CoreV1().Namespaces().Delete, name)
	if os.Getenv("SNAPBACK_TEST_BARE") != "" {
		return name // A bare API server has no controller to make the account, and asks for none.
	}
	c.Eventually(Prompt, "the default account of "+name, func() error {
		_, err := c.Client.CoreV1().ServiceAccounts(name).Get(c.Ctx, "default", metav1.GetOptions{})
		return err
	})
	return name
}
