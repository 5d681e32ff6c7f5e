package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// answered runs a command line against a server that gives every request the same HTTP status.
func answered(t *testing.T, status int, args ...string) output {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
	defer server.Close()
	empty := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(empty, nil, 0o600))
	return plugin(t, fixture(t, "job.yaml"), append(args, "--kubeconfig="+empty, "--server="+server.URL)...)
}

func TestAMissingInstallationIsSaidPlainly(t *testing.T) {
	const missing = "Snapback is not installed in the namespace chaos; if it is in another, give --release-namespace\n"
	for command, want := range map[string]output{
		"status":  {stderr: "error: " + missing, code: 2},
		"sweep":   {stderr: "error: " + missing, code: 2},
		"version": {stdout: "Plugin: dev\n", stderr: "The installed version is unknown: " + missing},
	} {
		assert.Equal(t, want, answered(t, http.StatusNotFound, command, "--release-namespace=chaos"), command)
	}
}

func TestAnInstallationThatCannotBeReadIsNotCalledMissing(t *testing.T) {
	assert.Contains(t, answered(t, http.StatusForbidden, "status").stderr,
		"Snapback is not installed in the namespace odh-chaos-system, or you may not read its configuration; if it is in another, give --release-namespace")
	broken := answered(t, http.StatusInternalServerError, "status")
	assert.NotContains(t, broken.stderr, "not installed")
	assert.Equal(t, 2, broken.code)
}

func TestARunWithNoExperimentNamespaceSaysTheWayOut(t *testing.T) {
	assert.Equal(t, output{
		stderr: "error: there is no namespace chaos-experiments for the Jobs; install the chart first, or give --experiment-namespace\n", code: 2,
	}, answered(t, http.StatusNotFound, "run", "-f", "-"))
}
