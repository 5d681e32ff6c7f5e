//go:build cluster

package bare

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snapback-chaos/snapback/internal/engine/rollback"
	"github.com/snapback-chaos/snapback/internal/kube"
)

func TestALocalRunThatEndsAfterItsRecordIsListedIsNotTakenForAKilledOne(t *testing.T) {
	s := newSite(t)
	s.NamespaceNamed(s.home)
	store := rollback.Store{Client: s.client, Namespaces: []string{s.home}, Now: time.Now}
	start := func(name, target string) (*rollback.Lock, func()) {
		run, release, err := store.HoldLease(s.Ctx, s.home, name, "test", func(error) {})
		require.NoError(t, err)
		record := rollback.Record{Type: "ConfigDrift", Local: true, Run: run, Holds: []kube.Ref{kube.ConfigMap.Named(s.shop, target)}}
		lock, err := store.Lock(s.Ctx, s.home, record)
		require.NoError(t, err)
		return lock, release
	}
	killed, kill := start("killed", "a")
	ended, end := start("ended", "b")
	followed, makeWay := start("followed", "c")
	records, err := store.List(s.Ctx, s.home)
	require.NoError(t, err)
	require.Len(t, records, 3)

	kill()
	require.NoError(t, ended.Close(s.Ctx))
	end()
	require.NoError(t, followed.Close(s.Ctx))
	makeWay()
	_, release := start("next", "c")
	defer release()

	live, stale, err := rollback.Partition(s.Ctx, records, nil)
	require.NoError(t, err)
	assert.Empty(t, live)
	require.Len(t, stale, 1)
	assert.Equal(t, killed.Run, stale[0].Run)
}
