//go:build cluster

package proxy_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snapback-chaos/snapback/internal/engine"
	"github.com/snapback-chaos/snapback/internal/engine/rollback"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/internal/kube/access"
	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/test/harness"
	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

type silent struct{}

func (silent) Report(context.Context, experiment.Step) {}

func TestARedirectedOperatorWorksCanBeKilledAndGetsItsTemplateBack(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	operator, home := c.PrivateOperator(harness.LeaderElect), c.Namespace()
	template := func() string {
		return c.Kubectl("-n", operator.Namespace, "get", "deployment", shop.Manager, "-o", "jsonpath={.spec.template}")
	}
	before := template()
	client, err := api.NewClient(c.Config)
	require.NoError(t, err)
	store := rollback.Store{Client: client, Namespaces: []string{home}, Now: time.Now}
	run, release, err := store.HoldLease(c.Ctx, home, "test", "test", func(error) {})
	require.NoError(t, err)
	defer release()
	e := engine.Engine{
		Client: client, Progress: silent{}, Requester: access.Self{Client: client},
		Records: engine.ClusterRecords{Store: store, Namespace: home, Owner: rollback.Record{Run: run, Local: true}},
	}

	w, err := e.Redirect(c.Ctx, c.Ctx, kube.Deployment.Named(operator.Namespace, shop.Manager), harness.Verdict)
	defer func() {
		assert.NoError(t, w.Close(c.Ctx))
		assert.Equal(t, before, template())
	}()
	require.NoError(t, err)
	require.NoError(t, w.AwaitStarted(c.Ctx, time.Second, harness.Prompt))
	name := operator.Shop(shop.Spec{Replicas: new(int32(0))})
	assert.Contains(t, fmt.Sprint(w.Proxy.Log(time.Time{})), "create configmaps "+name+"/settings")

	// A pod that has ended is still listed for a moment.
	running := func() string {
		return c.Kubectl("-n", operator.Namespace, "get", "pods", "--field-selector=status.phase=Running", "-o=name")
	}
	killed := running()
	require.NotEmpty(t, killed)
	require.NoError(t, w.Kill(c.Ctx))
	c.Kubectl("-n", name, "delete", "configmap", "settings")
	c.AwaitRollout(operator.Namespace, shop.Manager)
	assert.NotContains(t, running(), killed)
	assert.Error(t, w.Proxy.Started(0), "the new pod gets no answer before Restart")
	assert.Empty(t, c.Kubectl("-n", operator.Namespace, "get", "leases", "-o", "name"))
	w.Restart()
	require.NoError(t, w.AwaitStarted(c.Ctx, time.Second, harness.Prompt))
	c.Until(harness.Prompt, "the ConfigMap to be made again", func() bool { return c.TryKubectl("", "-n", name, "get", "configmap/settings").ExitCode == 0 })
}
