//go:build cluster

package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	discoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/state"
	"github.com/snapback-chaos/snapback/test/harness"
)

// aggregating adds an API group to discovery, and answers its requests. Only the program under test sees it: a real
// APIService that is down would keep every namespace in the cluster from being deleted.
func (s *site) aggregating(group string, version discoveryv2.APIVersionDiscovery, serve http.HandlerFunc) tap {
	return func(r *request) (*http.Response, error) {
		answer := httptest.NewRecorder()
		answer.Header().Set("Content-Type", "application/json")
		if strings.HasPrefix(r.URL.Path, "/apis/"+group+"/") {
			serve(answer, r.Request)
			return answer.Result(), nil
		}
		response, err := r.send()
		if err != nil || r.URL.Path != "/apis" {
			return response, err
		}
		var groups discoveryv2.APIGroupDiscoveryList
		assert.NoError(s.T, json.NewDecoder(response.Body).Decode(&groups))
		groups.Items = append(groups.Items, discoveryv2.APIGroupDiscovery{
			Name: group, Versions: []discoveryv2.APIVersionDiscovery{version},
		})
		response.Body = io.NopCloser(bytes.NewReader(state.ValueOf(groups)))
		return response, nil
	}
}

func TestWhileAnAPIGroupIsDownAnObjectCanBeDeletedAndANamespaceCannot(t *testing.T) {
	s := newSite(t)
	down := s.aggregating("down.example.com", discoveryv2.APIVersionDiscovery{Version: "v1", Freshness: discoveryv2.DiscoveryFreshnessStale},
		func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	target := s.settings("settings", "")
	before := s.state()

	result, err := s.submit(deletion(target)).inject(s.Ctx, down, nil)
	require.NoError(t, err)
	assert.False(t, result.InjectedAt.IsZero(), "%v", result.Findings)
	s.assertAsBefore(before)

	result, err = s.submit(harness.Fields{"type": "NamespaceDeletion", "acceptIrreversible": "unreadable"}).inject(s.Ctx, down, nil)
	require.NoError(t, err)
	require.True(t, result.Has(experiment.PreflightFailed), "%v", result.Findings)
	assert.Contains(t, result.Findings[0].Message, "down.example.com/v1")
	assert.NotContains(t, result.Findings[0].Message, "acceptIrreversible")
}

// The stand-in behaves as OpenShift's ImageStreamTags do: several views have the UID of one stored object, the kind has
// no watch, and its lists have no resource version.
func TestViewsOfAnotherObjectAreNotSavedOrRestored(t *testing.T) {
	s := newSite(t)
	stream := s.settings("stream", "")
	before := s.state()
	var writes atomic.Int64
	views := s.aggregating("views.example.com", discoveryv2.APIVersionDiscovery{Version: "v1", Resources: []discoveryv2.APIResourceDiscovery{{
		Resource: "tags", SingularResource: "tag", Scope: discoveryv2.ScopeNamespace, Verbs: []string{"get", "list", "create", "update", "delete"},
		ResponseKind: &metav1.GroupVersionKind{Group: "views.example.com", Version: "v1", Kind: "Tag"},
	}}}, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			writes.Add(1)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		const tag = `{"apiVersion": "views.example.com/v1", "kind": "Tag", "metadata": {"name": "stream:%s", "namespace": %q, "uid": %q}}`
		uid := before[stream].GetUID()
		_, _ = fmt.Fprintf(w, `{"apiVersion": "views.example.com/v1", "kind": "TagList", "items": [`+tag+`, `+tag+`]}`, "a", s.shop, uid, "b", s.shop, uid)
	})
	r := s.submit(namespaceDeletion)
	result, err := r.inject(s.Ctx, views, s.awaitShopGone)
	require.NoError(t, err)
	assert.False(t, result.InjectedAt.IsZero(), "%v", result.Findings)
	assert.Zero(t, writes.Load())
	assert.NotContains(t, fmt.Sprint(s.Events(r.job)), experiment.ReasonSnapshotStale)
	s.assertAsBefore(before)
}
