//go:build cluster

package audit

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/test/harness"
)

// The owner stays Ready, which says nothing of a password that nobody has used yet.
func TestAnAuditKeepsAPasswordThatTheOperatorGeneratesAnewAndSaysSo(t *testing.T) {
	s := newSite(t)
	s.Apply(s.namespace, `{apiVersion: v1, kind: Service, metadata: {name: broker}, spec: {type: ExternalName, externalName: broker.invalid}}`)
	s.Kubectl("-n", s.namespace, "patch", "service", "broker", "--subresource=status", "-p",
		`{"status": {"conditions": [{"type": "Ready", "status": "True", "reason": "Up", "message": "", "lastTransitionTime": "2024-01-01T00:00:00Z"}]}}`)
	owner, err := s.Client.CoreV1().Services(s.namespace).Get(s.Ctx, "broker", metav1.GetOptions{})
	require.NoError(t, err)
	secrets := s.Client.CoreV1().Secrets(s.namespace)
	generate := func(password string) error {
		_, err := secrets.Create(s.Ctx, &corev1.Secret{
			Name: "user", OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("Service"))},
			StringData: map[string]string{"password": password},
		}, metav1.CreateOptions{FieldManager: "broker-operator"})
		return err
	}
	require.NoError(t, generate("original"))
	events, err := secrets.Watch(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	go func() {
		for event := range events.ResultChan() {
			if event.Type == watch.Deleted {
				_ = generate(rand.String(8)) // A failure shows as a Secret that did not change.
			}
		}
	}()

	result := s.audit(s.Ctx, "recoveryTimeout=1s", "allowDangerous=true").Result
	assert.Equal(t, []experiment.Difference{{Object: "Secret " + s.namespace + "/user", Path: "data.password", Change: experiment.Changed}}, result.Differences)
	require.NotEmpty(t, result.Displaced)
	s.DeleteLater(s.Client.CoreV1().Secrets(harness.ExperimentNamespace).Delete, result.Displaced)
	kept, err := s.Client.CoreV1().Secrets(harness.ExperimentNamespace).Get(s.Ctx, result.Displaced, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Contains(t, string(kept.Data["originals.json"]), "b3JpZ2luYWw=")
}
