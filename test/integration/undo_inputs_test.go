//go:build cluster

package integration

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/snapback-chaos/snapback/internal/engine/rollback"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/test/harness"
)

// noise is base64 of bytes that do not compress.
func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return base64.StdEncoding.EncodeToString(content)
}

func TestAnAwkwardTargetComesBackExactly(t *testing.T) {
	lane := newSite(t)
	// Kubernetes counts only values towards its limit.
	const largest = 1 << 20
	for name, c := range map[string]struct {
		kind, name, metadata, body, key string
		fields                          harness.Fields
	}{
		"managed by Helm":         {kind: "ConfigMap", metadata: "labels: {app.kubernetes.io/managed-by: Helm}", body: "data: {k: v}", key: "k"},
		"binaryData":              {kind: "ConfigMap", body: "binaryData: {k: AP8A}", key: "k"},
		"a key named .env":        {kind: "ConfigMap", body: "data: {.env: A=1}", key: ".env"},
		"a pull secret":           {kind: "Secret", body: "type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: e30=}", key: ".dockerconfigjson", fields: harness.Fields{"value": `{"auths":{}}`}},
		"an empty value":          {kind: "Secret", body: "data: {k: dg==}", key: "k", fields: harness.Fields{"value": ""}},
		"an empty original":       {kind: "Secret", body: `data: {k: ""}`, key: "k"},
		"an empty text":           {kind: "ConfigMap", body: `data: {k: ""}`, key: "k"},
		"an empty binary":         {kind: "ConfigMap", body: `binaryData: {k: ""}`, key: "k"},
		"an empty value added":    {kind: "Secret", body: "type: Opaque", key: "k", fields: harness.Fields{"value": ""}},
		"text that JSON escapes":  {kind: "ConfigMap", body: `data: {k: "<a>&\u2028\r\n\u0000é"}`, key: "k", fields: harness.Fields{"value": "<b>&\u2029\n"}},
		"an absent key":           {kind: "ConfigMap", body: "data: {other: v}", key: "k"},
		"no data at all":          {kind: "ConfigMap", key: "k"},
		"a 253-character name":    {kind: "ConfigMap", name: strings.Repeat("n", 253), body: "data: {k: v}", key: "k"},
		"a 253-character key":     {kind: "Secret", name: strings.Repeat("n", 253), key: strings.Repeat("k", 253)},
		"annotations nearly full": {kind: "ConfigMap", metadata: "annotations: {a: " + strings.Repeat("a", 256<<10-10) + "}", body: "data: {k: v}", key: "k"},
		"300 KB":                  {kind: "ConfigMap", body: "data: {k: " + noise(225_000) + "}", key: "k"},
		"1 MiB of text":           {kind: "ConfigMap", body: "data: {k: " + noise(largest/4*3) + "}", key: "k"},
		"300 KB that JSON swells": {kind: "ConfigMap", body: `data: {k: "` + strings.Repeat("<", 300_000) + `"}`, key: "k"},
		"1 MiB of binaryData":     {kind: "ConfigMap", body: "binaryData: {k: " + noise(largest) + "}", key: "k"},
		"1 MiB in a Secret":       {kind: "Secret", body: "data: {k: " + noise(largest) + "}", key: "k"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := lane.lend(t)
			if c.name == "" {
				c.name = "target"
			}
			target := s.create(fmt.Sprintf(`{apiVersion: v1, kind: %s, metadata: {name: %s, %s}, %s}`, c.kind, c.name, c.metadata, c.body))
			before, fields := s.state(), drift(target, c.key)
			maps.Copy(fields, c.fields)

			s.submit(fields).run(func() { assert.False(t, sameContent(before, s.state()), "the fault changed nothing") })
			s.assertAsBefore(before)

			s.submit(fields).crash()
			assert.False(t, sameContent(before, s.state()), "the fault changed nothing")
			s.sweep()
			s.assertAsBefore(before)
		})
	}
}

func TestAnImmutableTargetIsRefused(t *testing.T) {
	s := newSite(t)
	target := s.apply(`{apiVersion: v1, kind: Secret, metadata: {name: fixed}, immutable: true, data: {k: dg==}}`)
	before := s.state()
	assert.Contains(t, s.submit(drift(target, "k")).refused(), "immutable")
	s.assertAsBefore(before)
}

func TestAnObjectThatJSONSwellsPastOneRequestIsRefused(t *testing.T) {
	s := newSite(t)
	config := rest.CopyConfig(s.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(s.shop).Create(s.Ctx, &corev1.ConfigMap{
		Name: "markup", Data: map[string]string{"k": strings.Repeat("<", 1<<20)},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	target := s.track(kube.ConfigMap.Named(s.shop, "markup"))
	before := s.state()
	assert.Contains(t, s.submit(drift(target, "k")).refused(), "too large to be put back")
	assert.Contains(t, s.submit(harness.Fields{"type": "NamespaceDeletion", "acceptIrreversible": "unreadable"}).refused(), "too large to be put back")
	s.assertAsBefore(before)
}

func TestAKeyInBinaryDataIsBrokenWhereItIs(t *testing.T) {
	s := newSite(t)
	target := s.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: blob}, binaryData: {k: AP8A}}`)
	s.submit(drift(target, "k")).crash()
	broken := s.get(target).Object
	assert.Equal(t, "YnJva2Vu", kube.Text(broken, "binaryData", "k"))
	assert.NotContains(t, broken, "data")
}

func TestARecordTakesNoLabelOfItsTargetAndASecretsStaysSecret(t *testing.T) {
	s := newSite(t)
	target := s.credentials("login", "labels: {app.kubernetes.io/managed-by: Helm, team: web}")
	r := s.submit(drift(target, "password")).crash()

	location := rollback.Location(s.home, target)
	assert.Equal(t, []kube.Ref{kube.Secret.Named(s.home, location.Name)}, s.records())
	record := s.get(location)
	assert.Equal(t, map[string]string{
		"app.kubernetes.io/managed-by": "snapback", "snapback.chaos/rollback": "ConfigDrift", "snapback.chaos/job-uid": string(r.job.UID),
	}, record.GetLabels())
	assert.Equal(t, []string{"snapback.chaos/rollback"}, record.GetFinalizers())
	assert.Empty(t, record.GetOwnerReferences())
	assert.Empty(t, s.get(target).GetAnnotations())
}
