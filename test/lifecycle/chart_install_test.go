//go:build cluster

package lifecycle

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/install"
	"github.com/snapback-chaos/snapback/test/harness"
)

func TestChartWorksStraightAfterInstallAndAfterEachChangeOfCertificate(t *testing.T) {
	r := withoutRelease(t)
	r.ApplyTemporarily("", "{apiVersion: sample.snapback.test/v1, kind: Shop, metadata: {name: shop}, spec: {replicas: 0}}")
	r.AwaitShopReady("shop")
	r.Kubectl("label", "namespace", harness.ReleaseNamespace, harness.ExperimentNamespace, "--overwrite", "pod-security.kubernetes.io/enforce=restricted")
	t.Cleanup(func() {
		r.Kubectl("label", "namespace", harness.ReleaseNamespace, harness.ExperimentNamespace, "pod-security.kubernetes.io/enforce-")
	})
	installAndRun := func(t *testing.T, flags string) {
		r := withoutRelease(t)
		r.DeleteLater(r.Client.BatchV1().Jobs(harness.ExperimentNamespace).Delete, "drift")
		readme := r.ShellBlocks("README.md", "helm install")
		assert.Regexp(t, `\ndrift .* Resilient\n`, r.Shell(strings.TrimSpace(readme[0])+" "+flags+"\n"+readme[1]))
		job := r.AwaitFinished(&batchv1.Job{Namespace: harness.ExperimentNamespace, Name: "drift"})
		assert.EqualValues(t, 1, job.Status.Succeeded, r.JobLogs(job))
	}

	t.Run("cert-manager by default", func(t *testing.T) {
		installAndRun(t, "")
		r := chartRelease{harness.New(t)}
		r.Kubectl("-n", harness.ReleaseNamespace, "get", "certificate", install.WebhookName)
		assert.Contains(t, r.Helm("test", "snapback", "-n", harness.ReleaseNamespace, "--logs"), "Admission answers")
	})
	t.Run("self", func(t *testing.T) { installAndRun(t, "--set tls.provider=self") })
	t.Run("a rotated CA is trusted, and survives upgrades", func(t *testing.T) {
		r := chartRelease{harness.New(t)}
		old := r.awaitTrustedCA(nil)
		r.Kubectl("-n", harness.ReleaseNamespace, "patch", "secret", "snapback-webhook-ca", "--type=merge", "-p", `{"data":null}`)
		rotated := r.awaitTrustedCA(old)
		// New pods, so that no connection from before the rotation can hide a failure.
		r.deploy("{tls: {provider: self}, podLabels: {round: two}}")
		assert.Equal(t, rotated, r.awaitTrustedCA(nil))
		r.assertAdmits()

		replace := []string{"--force-replace", "--server-side=false"}
		if r.onHelm3() {
			replace = []string{"--force"}
		}
		r.deploy("{tls: {provider: self}, podLabels: {round: two}}", replace...)
		r.awaitTrustedCA(nil)
		r.assertAdmits()
	})
	t.Run("the provider can change", func(t *testing.T) {
		r := chartRelease{harness.New(t)}
		r.deploy("tls: {provider: cert-manager}")
		r.assertAdmits()
		// Helm goes on with the way of applying that an upgrade last used, so start afresh.
		r.uninstall()
	})
}

// awaitTrustedCA waits until the webhook's own CA is another than the given one, and is in every bundle.
func (r chartRelease) awaitTrustedCA(not []byte) (ca []byte) {
	r.Eventually(harness.Prompt, "the CA to be trusted", func() error {
		secret, err := r.Client.CoreV1().Secrets(harness.ReleaseNamespace).Get(r.Ctx, "snapback-webhook-ca", metav1.GetOptions{})
		require.NoError(r.T, err)
		if ca = secret.Data["ca.crt"]; len(ca) == 0 || bytes.Equal(ca, not) {
			return errors.New("there is no new CA")
		}
		configuration, err := r.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(r.Ctx, install.WebhookName, metav1.GetOptions{})
		require.NoError(r.T, err)
		for _, hook := range configuration.Webhooks {
			if !bytes.Contains(hook.ClientConfig.CABundle, ca) {
				return errors.New(hook.Name + " does not trust it")
			}
		}
		return nil
	})
	return ca
}
