package main

import (
	"archive/tar"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func buildArchive(t *testing.T, modified time.Time) string {
	binary, archive := filepath.Join(t.TempDir(), "app"), filepath.Join(t.TempDir(), "app.tar")
	require.NoError(t, os.WriteFile(binary, []byte("program"), 0o700))
	require.NoError(t, os.Chtimes(binary, modified, modified))
	require.NoError(t, build(binary, "arm64", "localhost/app:1", archive))
	return archive
}

func TestImageHoldsOnlyTheBinaryAndRunsItAsNonRoot(t *testing.T) {
	image, err := tarball.ImageFromPath(buildArchive(t, time.Now()), nil)
	require.NoError(t, err)
	config, err := image.ConfigFile()
	require.NoError(t, err)
	assert.Equal(t, "linux/arm64", config.Platform().String())
	assert.Equal(t, "65532:65532", config.Config.User)
	assert.Equal(t, []string{"/app"}, config.Config.Entrypoint)

	files := tar.NewReader(mutate.Extract(image))
	header, err := files.Next()
	require.NoError(t, err)
	assert.Equal(t, "app", header.Name)
	assert.EqualValues(t, 0o555, header.Mode)
	_, err = files.Next()
	assert.ErrorIs(t, err, io.EOF)
}

func TestSameBinaryGivesSameArchive(t *testing.T) {
	first, err := os.ReadFile(buildArchive(t, time.Unix(1e9, 0)))
	require.NoError(t, err)
	second, err := os.ReadFile(buildArchive(t, time.Now()))
	require.NoError(t, err)
	assert.Equal(t, first, second)
}

func TestPushUsesDockerCredentials(t *testing.T) {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ada" || password != "secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	defer server.Close()
	host, archive := strings.TrimPrefix(server.URL, "http://"), buildArchive(t, time.Now())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	config := filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json")

	require.NoError(t, os.WriteFile(config, []byte(`{}`), 0o600))
	_, err := push(archive, host+"/team/app:1")
	require.ErrorContains(t, err, "401")

	require.NoError(t, os.WriteFile(config, []byte(`{"auths":{"`+host+`":{"username":"ada","password":"secret"}}}`), 0o600))
	pushed, err := push(archive, host+"/team/app:1")
	require.NoError(t, err)
	assert.Contains(t, pushed, host+"/team/app:1@sha256:")
}

func TestPushRefusesANameWithoutARegistry(t *testing.T) {
	_, err := push(filepath.Join(t.TempDir(), "absent.tar"), "app:1")
	assert.ErrorContains(t, err, "is not REGISTRY/NAME:TAG")
}
