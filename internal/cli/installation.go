package cli

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// installation connects, and reads the configuration in the release namespace.
func (a *app) installation(ctx context.Context) (*kube.Client, install.Config, error) {
	client, err := a.connect()
	if err != nil {
		return nil, install.Config{}, err
	}
	const absent, wayOut = "Snapback is not installed in the namespace", "if it is in another, give --release-namespace"
	config, err := install.Load(ctx, client, a.releaseNamespace)
	switch {
	case apierrors.IsNotFound(err):
		err = fmt.Errorf("%s %s; %s", absent, a.releaseNamespace, wayOut)
	case apierrors.IsForbidden(err):
		// The right to read it comes and goes with the chart, so this is how most people meet a missing one.
		err = fmt.Errorf("%s %s, or you may not read its configuration; %s\n%w", absent, a.releaseNamespace, wayOut, err)
	}
	return client, config, err
}
