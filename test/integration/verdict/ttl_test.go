//go:build cluster

package verdict

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/snapback-chaos/snapback/internal/engine"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/api"
)

// onRequest sees each request before it is sent.
type onRequest struct {
	see  func(*http.Request)
	next http.RoundTripper
}

func (o onRequest) RoundTrip(r *http.Request) (*http.Response, error) {
	o.see(r)
	return o.next.RoundTrip(r)
}

// deleteSlowly deletes a ConfigMap that nobody makes again, and watches until the ttl. By the rollback record's clock,
// the request for it by name at this path takes this long.
func (s site) deleteSlowly(target kube.Ref, path string, takes time.Duration) experiment.Result {
	var wasSlow atomic.Bool
	config := rest.CopyConfig(s.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return onRequest{next: next, see: func(r *http.Request) {
			if r.URL.Path == path && r.URL.Query().Get("fieldSelector") == "metadata.name="+target.Name {
				wasSlow.Store(true)
			}
		}}
	})
	client, err := api.NewClient(config)
	require.NoError(s.T, err)
	e := s.engine(nil)
	records, ok := e.Records.(engine.ClusterRecords)
	require.True(s.T, ok)
	records.Store.Now = func() time.Time {
		if wasSlow.Load() {
			return time.Now().Add(takes)
		}
		return time.Now()
	}
	e.Client, e.Records = client, records

	result := e.Run(s.Ctx, s.Ctx, s.spec(deletion(target, "ttl", "8s", "recoveryTimeout", "60s")))
	require.True(s.T, wasSlow.Load())
	_, err = s.client.Get(s.Ctx, target)
	require.NoError(s.T, err)
	return result
}

func TestASlowAPIServerDoesNotCostARunThatReachesItsTTLItsVerdict(t *testing.T) {
	t.Parallel()
	shared := newSite(t)
	watch, search := "/api/v1/namespaces/"+shared.ns+"/configmaps", "/api/v1/configmaps"
	t.Run("slow to start the watch", func(t *testing.T) {
		s := shared.in(t)
		s.assertEarned(s.deleteSlowly(s.configMap(operator, owned), watch, 6*time.Second), experiment.Failed, experiment.NotDetected)
	})
	t.Run("slow to search other namespaces", func(t *testing.T) {
		s := shared.in(t)
		s.assertEarned(s.deleteSlowly(s.configMap(operator, owned), search, 6*time.Second), experiment.Failed, experiment.NotDetected)
	})
	t.Run("so slow that a sweeper may have the record", func(t *testing.T) {
		s := shared.in(t)
		result := s.assertEarned(s.deleteSlowly(s.configMap(operator, owned), watch, 14*time.Second), experiment.Inconclusive, experiment.PreflightFailed)
		assert.Zero(t, result.InjectedAt)
	})
}
