//go:build cluster

package integration

import (
	"context"
	"net/http"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snapback-chaos/snapback/internal/engine/rollback"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/test/harness"
)

// sentRecord is the rollback record that a request updates, or nil.
func (r *request) sentRecord() *rollback.Record {
	object := &unstructured.Unstructured{}
	if r.Method != http.MethodPut || object.UnmarshalJSON(r.body) != nil || !rollback.IsRecord(object) {
		return nil
	}
	record, err := rollback.Decode(object)
	if err != nil {
		return nil
	}
	return &record
}

// renewals picks out, among one program's requests, those that only move its record's deadline. A run sends one only if
// it was slow between saving the record and injecting.
type renewals struct {
	last atomic.Pointer[rollback.Record]
}

func (n *renewals) isOne(r *request) bool {
	record := r.sentRecord()
	if record == nil {
		return false
	}
	previous := n.last.Swap(record)
	if previous == nil || previous.Deadline.Equal(record.Deadline) {
		return false
	}
	renewed := *previous
	renewed.Deadline = record.Deadline
	return reflect.DeepEqual(renewed, *record)
}

// The fault is a creation, since the undo knows a created object by a mark that names the record's deadline.
func TestNothingIsLostWhereverARunThatRenewsItsRecordStops(t *testing.T) {
	const stopsInFault mishap = "stops-in-fault"
	lane := newSite(t)
	for _, m := range []mishap{stopsBefore, stopsAfter, losesReply, stopsInFault} {
		t.Run(string(m), func(t *testing.T) {
			s, _ := lane.lend(t)
			quota := s.track(kube.ResourceQuota.Named(s.shop, "tight"))
			before := s.state()
			ctx, kill := context.WithCancel(s.Ctx)
			defer kill()
			var seen renewals
			var renewed atomic.Bool
			slowToSave := func(r *request) (*http.Response, error) {
				if !seen.isOne(r) {
					if r.sentRecord() != nil && !renewed.Load() {
						time.Sleep(1100 * time.Millisecond) // This is the slowness under test.
					}
					return r.send()
				}
				if renewed.Store(true); m == stopsInFault {
					return r.send()
				}
				if m != stopsBefore {
					if response, err := r.send(); assert.NoError(t, err) {
						assert.NoError(t, response.Body.Close())
					}
				}
				if m != losesReply {
					kill()
				}
				return nil, errCut
			}

			result, _ := s.submit(harness.Fields{"type": "QuotaExhaustion", "quotaName": quota.Name}).inject(ctx, slowToSave, kill)
			require.True(t, renewed.Load(), "%v", result.Findings)
			assert.Equal(t, m == stopsInFault, s.find(quota) != nil, "only a renewal that was answered lets the fault in")
			if m == losesReply {
				assert.True(t, result.Has(experiment.PreflightFailed), "%v", result.Findings)
				s.assertNoRecord()
			}
			s.sweep()
			assert.Nil(t, s.find(quota))
			s.assertAsBefore(before)
		})
	}
}
