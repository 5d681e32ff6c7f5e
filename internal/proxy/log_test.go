package proxy

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestTheLogKeepsOnlyTheNewestRequestsInOrder(t *testing.T) {
	p := &Proxy{}
	for i := range LogSize + 10 {
		p.append(Record{At: time.Unix(int64(i), 0)})
	}
	kept := p.Log(time.Time{})
	require.Len(t, kept, LogSize)
	assert.EqualValues(t, 10, kept[0].At.Unix())
	assert.True(t, slices.IsSortedFunc(kept, func(a, b Record) int { return a.At.Compare(b.At) }))
	assert.Len(t, p.Log(time.Unix(LogSize, 0)), 10)
	assert.Equal(t, LogSize+10, p.Total())
}

func TestAnOperatorHasStartedOnceItLeadsReadsAndIsQuiet(t *testing.T) {
	var a activity
	second := func(n int) time.Time { return time.Unix(int64(1000+n), 0) }
	send := func(at int, verb string, resource schema.GroupVersionResource) {
		a.note(Record{At: second(at), Verb: verb, Resource: resource, Name: "x", Code: http.StatusOK})
	}
	started := func(at int) error { return a.started(second(at), 3*time.Second) }
	leases, pods := coordinationv1.SchemeGroupVersion.WithResource("leases"), corev1.SchemeGroupVersion.WithResource("pods")

	assert.ErrorIs(t, started(0), ErrNoRequests)
	send(0, "get", pods)
	assert.ErrorIs(t, started(10), ErrNoReads)
	send(10, "watch", pods)
	send(10, "get", leases)
	assert.ErrorIs(t, started(20), ErrNotLeader)
	send(20, "update", leases)
	assert.Error(t, started(22), "a new leader is about to begin its first pass")
	send(22, "update", leases)
	assert.NoError(t, started(23), "renewing a Lease is not work")
	send(34, "update", pods)
	assert.Error(t, started(34))
	assert.NoError(t, started(35), "an operator may never be quiet")
}
