//go:build cluster

package e2e

import (
	"crypto/tls"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/test/harness"
)

func TestVerdictOfCertManagerOnACorruptCertificateIsRegeneratedAndThePairAlwaysMatches(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ns := c.Certificate()
	before := secretData(c, ns, "web-tls")
	versions, err := c.Client.CoreV1().Secrets(ns).Watch(c.Ctx, metav1.ListOptions{FieldSelector: "metadata.name=web-tls"})
	require.NoError(t, err)
	defer versions.Stop()

	result := assertEarns(c, c.Submit(harness.CertificateDrift(ns, "tls.crt")), experiment.Resilient, experiment.Regenerated)
	assert.Equal(t, "cert-manager-certificates-issuing", result.RecoveredBy)
	assert.NotEqual(t, before["tls.crt"], secretData(c, ns, "web-tls")["tls.crt"])

	c.Kubectl("-n", ns, "annotate", "secret", "web-tls", "last=true")
	corrupt := 0
	for event := range versions.ResultChan() {
		secret, ok := event.Object.(*corev1.Secret)
		require.True(t, ok, "%v", event)
		if string(secret.Data["tls.crt"]) == "corrupted" {
			corrupt++
			continue
		}
		_, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
		require.NoError(t, err, "version %s", secret.ResourceVersion)
		if secret.Annotations["last"] != "" {
			break
		}
	}
	assert.Positive(t, corrupt)
}

func TestVerdictOfCertManagerOnACorruptCAIsNotDetected(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ns := c.Certificate()
	before := secretData(c, ns, "web-tls")
	assertEarns(c, c.Submit(amended(harness.CertificateDrift(ns, "ca.crt"), briefly)), experiment.Failed, experiment.NotDetected)
	assert.Equal(t, before, secretData(c, ns, "web-tls"))
}
