//go:build cluster

package integration

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
)

func (r *request) deletesNamespace() bool {
	return r.Method == http.MethodDelete && r.resource == kube.Namespace.Resource && r.writes()
}

// busyShop is written to on both sides of its deletion. Its tap sets want to the state at that very moment.
type busyShop struct {
	*site
	want objectSet
}

func (b *busyShop) tap(next tap) tap {
	b.labelShop()
	b.settings("untouched", "")
	changed, removed := b.settings("changed", ""), b.credentials("removed", "")
	return func(r *request) (*http.Response, error) {
		if !r.deletesNamespace() {
			return next(r)
		}
		b.patch(changed, `data: {mode: late}`)
		b.remove(removed)
		b.credentials("added", "")
		b.want = b.state()
		response, err := next(r)
		b.patch(changed, `data: {mode: torn-down}`)
		b.awaitGone(kube.Namespace.Named("", b.shop))
		return response, err
	}
}

func TestANamespaceComesBackAsItStoodWhenItWasDeleted(t *testing.T) {
	b := &busyShop{site: newSite(t)}
	result, err := b.submit(namespaceDeletion).inject(b.Ctx, b.tap((*request).send), nil)
	require.NoError(t, err)
	assert.Equal(t, experiment.Done, result.Cleanup, result.CleanupMessage)
	b.assertAsBefore(b.want)
}

func TestWritesSinceTheSnapshotOutliveTheInjector(t *testing.T) {
	b := &busyShop{site: newSite(t)}
	ctx, kill := context.WithCancel(b.Ctx)
	defer kill()
	_, err := b.submit(namespaceDeletion).inject(ctx, b.tap(func(r *request) (*http.Response, error) {
		if r.writes() && r.Method == http.MethodPost && r.resource == kube.Namespace.Resource {
			kill()
		}
		return r.send()
	}), nil)
	require.ErrorIs(t, err, context.Canceled)
	b.sweep()
	b.assertAsBefore(b.want)
}

func TestAKindWithNoHistoryComesBackAsItWasSavedWithAWarning(t *testing.T) {
	for name, answer := range map[string]tap{
		"refused": refusing(func(*request) bool { return true }),
		"ignored": func(r *request) (*http.Response, error) {
			r.URL.RawQuery = ""
			return r.send()
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := &busyShop{site: newSite(t)}
			var warning string
			_, err := b.submit(namespaceDeletion).inject(b.Ctx, b.tap(func(r *request) (*http.Response, error) {
				if r.announces(experiment.ReasonSnapshotStale) {
					warning = string(r.body)
				}
				if r.resource == kube.ConfigMap.Resource && r.URL.Query().Has("resourceVersionMatch") {
					return answer(r)
				}
				return r.send()
			}), nil)
			require.NoError(t, err)
			assert.Contains(t, warning, "configmaps")
			assert.Equal(t, "original", b.mode(kube.ConfigMap.Named(b.shop, "changed")))
			assert.Equal(t, "original", b.mode(kube.ConfigMap.Named(b.shop, "untouched")))
			assert.NotNil(t, b.find(kube.Secret.Named(b.shop, "added")))
		})
	}
}

func TestAWriteSinceTheSnapshotIsFoundPastTheFirstPageOfItsKind(t *testing.T) {
	// Kubernetes deletes these one by one, which takes minutes beside the other tests, so this one runs before them.
	b := &busyShop{site: openSite(t)}
	for i := range 501 { // The list has 500 a page, by name.
		_, err := b.Client.CoreV1().ConfigMaps(b.shop).Create(b.Ctx, &corev1.ConfigMap{Name: fmt.Sprint("a-", i)}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	_, err := b.submit(namespaceDeletion).inject(b.Ctx, b.tap((*request).send), nil)
	require.NoError(t, err)
	b.assertAsBefore(b.want)
}
