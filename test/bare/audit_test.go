//go:build cluster

package bare

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snapback-chaos/snapback/test/harness"
)

func TestAnAuditPlansOnlyWhatTheOperatorMadeAndChangesNothingUnasked(t *testing.T) {
	s := newSite(t)
	s.Keep(s.shop, harness.Kept{Name: "kept", Keys: []string{"a", "b"}, Watched: true, Repaired: true})
	audit := []string{"audit", "--local", "-n", s.shop, "-e", s.home, "--manager=" + harness.KeeperManager}
	plan := s.Plugin("", append(audit, "--dry-run")...)
	require.Zero(t, plan.ExitCode, plan.Stderr)
	assert.Contains(t, plan.Stdout, "kept")
	assert.NotContains(t, plan.Stdout, "settings")

	jobs := s.Plugin("", append(audit, "--dry-run", "-o=yaml")...).Stdout
	assert.Regexp(t, `(?s)configmap-kept-key-a.*configmap-kept-key-b`, jobs)
	assert.Zero(t, s.Plugin(jobs, "validate", "-f", "-").ExitCode)

	assert.Equal(t, 2, s.Plugin("n\n", audit...).ExitCode)
	assert.Contains(t, s.TryKubectl("", "get", "namespace", s.home).Stderr, "not found")
	assert.Zero(t, s.Plugin("", append(audit, "--yes", "--settle=200ms")...).ExitCode)
}

func TestStatusShowsALocalAuditUnderItsNamespace(t *testing.T) {
	s := newSite(t)
	s.Keep(s.shop, harness.Kept{Name: "ignored", Keys: []string{"a"}})
	audit := s.StartPlugin("waiting up to", "audit", "--local", "--yes", "-n", s.shop, "-e", s.home, "--manager="+harness.KeeperManager)
	assert.Contains(t, s.Plugin("", "status", "-e", s.home).Stdout, "Audit on Namespace "+s.shop)
	assert.Equal(t, 2, audit.End(os.Interrupt))
	s.assertNothingKept()
}
