// Command image wraps a static binary in a container image, and pushes such images, with no
// container engine.
package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const usage = `usage:
  image build BINARY ARCH NAME:TAG ARCHIVE
  image push ARCHIVE NAME:TAG`

// user is numeric because the kubelet cannot check runAsNonRoot against a name.
const user = "65532:65532"

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 5 && args[0] == "build":
		err = build(args[1], args[2], args[3], args[4])
	case len(args) == 3 && args[0] == "push":
		var pushed string
		if pushed, err = push(args[1], args[2]); err == nil {
			fmt.Println(pushed)
		}
	default:
		err = errors.New(usage)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

// build writes an image whose only file, and entrypoint, is the binary at the root. It records no
// time or owner, so the same binary gives the same archive.
func build(binary, arch, reference, archive string) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	layer, err := layerOf(binary)
	if err != nil {
		return fmt.Errorf("pack %s: %w", binary, err)
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: arch,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{User: user, Entrypoint: []string{"/" + filepath.Base(binary)}},
	})
	if err != nil {
		return err
	}
	image, err := mutate.AppendLayers(base, layer)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(archive, tag, image)
}

func layerOf(binary string) (v1.Layer, error) {
	content, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	if err := writer.WriteHeader(&tar.Header{Name: filepath.Base(binary), Mode: 0o555, Size: int64(len(content))}); err != nil {
		return nil, err
	}
	if _, err := writer.Write(content); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(packed.Bytes())), nil
	}, tarball.WithCompressedCaching)
}

// push uploads the archive with the user's Docker credentials, and returns NAME:TAG@DIGEST. The
// reference must spell out its registry and tag, so that a slip cannot publish to a default one.
func push(archive, reference string) (string, error) {
	tag, err := name.NewTag(reference, name.StrictValidation)
	if err != nil {
		return "", fmt.Errorf("%q is not REGISTRY/NAME:TAG: %w", reference, err)
	}
	image, err := tarball.ImageFromPath(archive, nil)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", archive, err)
	}
	if err := remote.Write(tag, image, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return "", fmt.Errorf("push %s: %w", tag, err)
	}
	digest, err := image.Digest()
	return fmt.Sprintf("%s@%s", tag, digest), err
}
