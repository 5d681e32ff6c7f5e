//go:build cluster

// Package proxy_test tries the proxy between real clients and a real API server.
package proxy_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/snapback-chaos/snapback/internal/proxy"
	"github.com/snapback-chaos/snapback/test/harness"
)

var encodings = []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf}

// fixture is a command's proxy, a client of it, and a namespace.
type fixture struct {
	*harness.Cluster
	proxy     *proxy.Proxy
	config    *rest.Config
	operator  kubernetes.Interface
	namespace string
}

func newFixture(t *testing.T, contentType string) *fixture {
	t.Parallel()
	f := &fixture{Cluster: harness.New(t)}
	f.namespace = f.Namespace()
	var err error
	f.proxy, err = proxy.ForCommand(f.Config)
	require.NoError(t, err)
	t.Cleanup(f.proxy.Close)
	f.config, err = clientcmd.NewDefaultClientConfig(f.proxy.Kubeconfig(f.namespace), nil).ClientConfig()
	require.NoError(t, err)
	f.config.ContentType, f.config.QPS = contentType, -1
	f.operator = kubernetes.NewForConfigOrDie(f.config)
	return f
}

func inEachEncoding(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	for _, contentType := range encodings {
		t.Run(filepath.Base(contentType), func(t *testing.T) { test(t, newFixture(t, contentType)) })
	}
}

func configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{Name: name, Data: map[string]string{"key": "private"}}
}

func (f *fixture) logged() (lines []string) {
	for _, r := range f.proxy.Log(time.Time{}) {
		lines = append(lines, strings.ReplaceAll(fmt.Sprintf("%s %d%s %t", r, r.Code, r.Reason, r.Changed), f.namespace, "ns"))
	}
	return lines
}

func TestTheLogNamesEachRequestAndSaysWhetherItChangedAnything(t *testing.T) {
	inEachEncoding(t, func(t *testing.T, f *fixture) {
		f.proxy.Intercept(proxy.Hooks{After: func(context.Context, proxy.Record) *apierrors.StatusError { return nil }})
		maps := f.operator.CoreV1().ConfigMaps(f.namespace)
		// Random text of this size makes the API server compress its replies.
		large := configMap("a")
		large.Data["large"] = rand.String(200_000)
		made, err := maps.Create(f.Ctx, large, metav1.CreateOptions{})
		require.NoError(t, err)
		assert.Equal(t, large.Data, made.Data)
		_, err = maps.Create(f.Ctx, configMap("a"), metav1.CreateOptions{})
		assert.True(t, apierrors.IsAlreadyExists(err))
		_, _ = maps.Update(f.Ctx, made, metav1.UpdateOptions{})
		for _, options := range []metav1.PatchOptions{{DryRun: []string{metav1.DryRunAll}}, {}, {}} {
			_, _ = maps.Patch(f.Ctx, "a", types.MergePatchType, []byte(`{"data":{"key":"new"}}`), options)
		}
		_, _ = maps.Update(f.Ctx, made, metav1.UpdateOptions{})
		_, _ = maps.List(f.Ctx, metav1.ListOptions{})
		_ = maps.Delete(f.Ctx, "a", metav1.DeleteOptions{})
		generated, err := maps.Create(f.Ctx, &corev1.ConfigMap{GenerateName: "g-"}, metav1.CreateOptions{})
		require.NoError(t, err)
		_, _ = f.operator.AuthenticationV1().SelfSubjectReviews().Create(f.Ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		_, _ = f.operator.CoreV1().Namespaces().Get(f.Ctx, f.namespace, metav1.GetOptions{})
		assert.Equal(t, []string{
			"create configmaps ns/a 201 true",
			"create configmaps ns/a 409AlreadyExists false",
			"update configmaps ns/a 200 false",
			"patch configmaps ns/a 200 false",
			"patch configmaps ns/a 200 true",
			"patch configmaps ns/a 200 false",
			"update configmaps ns/a 409Conflict false",
			"list configmaps in ns 200 false",
			"delete configmaps ns/a 200 true",
			"create configmaps ns/" + generated.Name + " 201 true",
			"create selfsubjectreviews.authentication.k8s.io 201 false",
			"get namespaces ns 200 false",
		}, f.logged())
		assert.NotContains(t, fmt.Sprintf("%#v", f.proxy.Log(time.Time{})), "private")
	})
}

func TestACompressedReplyPassesAsTheAPIServerSentIt(t *testing.T) {
	f := newFixture(t, runtime.ContentTypeJSON)
	large := configMap("a")
	large.Data["large"] = rand.String(200_000)
	_, err := f.Client.CoreV1().ConfigMaps(f.namespace).Create(f.Ctx, large, metav1.CreateOptions{})
	require.NoError(t, err)
	get := func(config *rest.Config, encoding string) string {
		client, err := rest.HTTPClientFor(config)
		require.NoError(t, err)
		request, err := http.NewRequestWithContext(f.Ctx, http.MethodGet, config.Host+"/api/v1/namespaces/"+f.namespace+"/configmaps/a", nil)
		require.NoError(t, err)
		request.Header.Set("Accept-Encoding", encoding)
		response, err := client.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return fmt.Sprintf("%s:%x", response.Header.Get("Content-Encoding"), sha256.Sum256(body))
	}
	assert.Regexp(t, "^gzip:", get(f.config, "gzip"))
	for _, encoding := range []string{"gzip", "identity"} {
		assert.Equal(t, get(f.Config, encoding), get(f.config, encoding))
	}
}

func TestHooksFailARequestBeforeItIsSentOrAfterItIsStored(t *testing.T) {
	inEachEncoding(t, func(t *testing.T, f *fixture) {
		remove := f.proxy.Intercept(proxy.Hooks{
			Before: func(_ context.Context, r proxy.Request) *apierrors.StatusError {
				if r.Name == "unsent" {
					return apierrors.NewServiceUnavailable("test")
				}
				return nil
			},
			After: func(context.Context, proxy.Record) *apierrors.StatusError {
				return apierrors.NewTimeoutError("test", 0)
			},
		})
		create := func(name string) error {
			_, err := f.operator.CoreV1().ConfigMaps(f.namespace).Create(f.Ctx, configMap(name), metav1.CreateOptions{})
			return err
		}
		assert.True(t, apierrors.IsServiceUnavailable(create("unsent")))
		assert.True(t, apierrors.IsTimeout(create("unanswered")))
		remove()
		assert.NoError(t, create("unsent"))
		assert.True(t, apierrors.IsAlreadyExists(create("unanswered")))
		assert.Equal(t, []string{"create configmaps ns/unsent 503ServiceUnavailable false", "create configmaps ns/unanswered 504Timeout true"}, f.logged()[:2])
	})
}

func TestHeldEventsAreOvertakenByOtherNamespacesAndNeverLost(t *testing.T) {
	inEachEncoding(t, func(t *testing.T, f *fixture) {
		other := f.Namespace()
		events, err := f.operator.CoreV1().ConfigMaps("").Watch(f.Ctx, metav1.ListOptions{LabelSelector: "test=" + f.namespace})
		require.NoError(t, err)
		defer events.Stop()
		create := func(namespace, name string) {
			object := configMap(name)
			object.Labels = map[string]string{"test": f.namespace}
			_, err := f.Client.CoreV1().ConfigMaps(namespace).Create(f.Ctx, object, metav1.CreateOptions{})
			require.NoError(t, err)
		}
		require.Len(t, f.proxy.Watches(), 1)
		assert.Equal(t, "test="+f.namespace, f.proxy.Watches()[0].LabelSelector)

		release := f.proxy.HoldEvents(corev1.Resource("configmaps"), f.namespace)
		create(f.namespace, "held-1")
		create(f.namespace, "held-2")
		create(other, "free-1")
		assert.Equal(t, "free-1", next(t, events))
		release()
		assert.Equal(t, []string{"held-1", "held-2"}, []string{next(t, events), next(t, events)})

		f.proxy.HoldEvents(corev1.Resource("configmaps"), f.namespace)
		create(f.namespace, "held-3")
		create(other, "free-2")
		assert.Equal(t, "free-2", next(t, events))
		assert.Len(t, f.proxy.DropWatches(func(proxy.Request) bool { return true }), 1)
		assert.Equal(t, []string{"held-3", "the end"}, []string{next(t, events), next(t, events)})
		assert.Empty(t, f.proxy.Watches())
	})
}

func next(t *testing.T, events watch.Interface) string {
	t.Helper()
	select {
	case event, open := <-events.ResultChan():
		if !open {
			return "the end"
		}
		require.IsType(t, &corev1.ConfigMap{}, event.Object)
		return event.Object.(*corev1.ConfigMap).Name
	case <-time.After(harness.Prompt):
		return "nothing"
	}
}

func TestExecPassesOverBothKindsOfUpgradedConnection(t *testing.T) {
	f := newFixture(t, runtime.ContentTypeJSON)
	f.Kubectl("-n", f.namespace, "run", "p", "--image", harness.WorkloadImage, "--", "write", "/dev/shm/f", "hello", "pause")
	f.Kubectl("-n", f.namespace, "wait", "pod/p", "--for", "condition=Ready", "--timeout", harness.Startup.String())
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(f.proxy.Kubeconfig(f.namespace), kubeconfig))
	for _, websockets := range []string{"true", "false"} {
		assert.Equal(t, "hello", f.Shell(`KUBECTL_REMOTE_COMMAND_WEBSOCKETS=$1 kubectl --kubeconfig "$2" exec p -- /workload print /dev/shm/f`, websockets, kubeconfig))
	}
	assert.Subset(t, f.logged(), []string{"get pods/exec ns/p 101 false", "create pods/exec ns/p 101 false"})
}

func TestACommandsProxyServesOnlyItsToken(t *testing.T) {
	f := newFixture(t, runtime.ContentTypeJSON)
	for _, token := range []string{"", "another"} {
		f.config.BearerToken = token
		_, err := kubernetes.NewForConfigOrDie(f.config).CoreV1().ConfigMaps(f.namespace).List(f.Ctx, metav1.ListOptions{})
		assert.True(t, apierrors.IsUnauthorized(err), "%v", err)
	}
	assert.Equal(t, 2, f.proxy.Refused())
	assert.Empty(t, f.logged())
}

func TestAWorkloadsProxyServesOnlyItsAccountAndLendsItNothing(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	namespace := c.Namespace()
	c.Kubectl("-n", namespace, "create", "serviceaccount", "operator")
	c.Kubectl("-n", namespace, "create", "role", "read", "--verb", "list", "--resource", "configmaps")
	c.Kubectl("-n", namespace, "create", "rolebinding", "read", "--role", "read", "--serviceaccount", namespace+":operator", "--serviceaccount", namespace+":default")
	// The proxy is given an administrator's configuration.
	p, err := proxy.ForAccount(c.Config, "127.0.0.1", "127.0.0.1", "system:serviceaccount:"+namespace+":operator")
	require.NoError(t, err)
	defer p.Close()
	with := func(token string) kubernetes.Interface {
		return kubernetes.NewForConfigOrDie(&rest.Config{Host: "https://" + p.Address(), BearerToken: token, CAData: p.CA()})
	}
	tokenOf := func(account string) string {
		return strings.TrimSpace(c.Kubectl("-n", namespace, "create", "token", account))
	}
	operator := with(tokenOf("operator"))
	c.Eventually(harness.Prompt, "the operator's own right", func() error {
		_, err := operator.CoreV1().ConfigMaps(namespace).List(c.Ctx, metav1.ListOptions{})
		return err
	})
	_, err = operator.CoreV1().Secrets(namespace).List(c.Ctx, metav1.ListOptions{})
	assert.True(t, apierrors.IsForbidden(err), "%v", err)
	for _, token := range []string{"", "not-a-token", tokenOf("default")} {
		_, err = with(token).CoreV1().ConfigMaps(namespace).List(c.Ctx, metav1.ListOptions{})
		assert.True(t, apierrors.IsUnauthorized(err), "%v", err)
	}
	assert.Equal(t, 3, p.Refused())
}
