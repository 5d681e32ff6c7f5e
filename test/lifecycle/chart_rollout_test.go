//go:build cluster

package lifecycle

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/snapback-chaos/snapback/test/harness"
)

func TestNoRequestFailsWhileTheWebhookIsReplaced(t *testing.T) {
	r := defaultRelease(t)
	target := r.target()
	busy, stop := context.WithCancel(r.Ctx)
	defer stop()
	var submitters errgroup.Group
	for range 8 {
		job := r.drift(target)
		submitters.Go(func() (err error) {
			for err == nil && busy.Err() == nil {
				err = r.propose(job)
			}
			return err
		})
	}
	webhooks := func() []corev1.Pod { return r.Pods(harness.ReleaseNamespace, "app.kubernetes.io/component=webhook") }
	old := webhooks()
	r.Kubectl("-n", harness.ReleaseNamespace, "rollout", "restart", "deployment/snapback-webhook")
	r.Until(harness.Startup, "the old pods to go", func() bool {
		return !slices.ContainsFunc(webhooks(), func(pod corev1.Pod) bool {
			return slices.ContainsFunc(old, func(was corev1.Pod) bool { return was.UID == pod.UID })
		})
	})
	stop()
	assert.NoError(t, submitters.Wait())
}
