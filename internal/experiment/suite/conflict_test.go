package suite

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/internal/kube"
)

// footprint reads fields written as FIELD=VALUE, where suite names the operator and each check is on a Deployment.
func footprint(t *testing.T, fields string) Footprint {
	given := map[string]string{kube.Prefix + "namespace": "shop"}
	var operator string
	var checks []experiment.Check
	for pair := range strings.FieldsSeq(fields) {
		switch field, value, _ := strings.Cut(pair, "="); field {
		case "suite":
			operator = value
		case "check":
			checks = append(checks, experiment.Check{Ref: kube.Deployment.Named("shop", value)})
		default:
			given[kube.Prefix+field] = value
		}
	}
	spec, problems := annotations.Parse(given)
	require.Empty(t, problems)
	spec.Checks = checks
	return FootprintOf(spec, operator)
}

func TestExperimentsConflictWhereOneCouldSwayTheOther(t *testing.T) {
	const a, b = "type=SecretDeletion name=a", "type=SecretDeletion name=b"
	for _, c := range []struct {
		first, second string
		conflict      bool
	}{
		{a, a, true},
		{a, b, false},
		{a, a + " namespace=other", false},
		{a + " operator=o/deploy/x", b + " operator=o/deployment/x", true},
		{a + " operator=o/deploy/x", b + " operator=o/deploy/y", false},
		{a + " suite=x", b + " suite=x", true},
		{a + " manager=cert", b + " manager=cert-manager", true},
		{a + " check=web", b + " check=web", false},
		{a + " check=web", "type=DeploymentScaleZero name=web", true},
		{a + " check=web", "type=PodKill labelSelector=a=b", true},
		{a + " namespace=other operator=shop/deploy/web", "type=ImageCorrupt name=web", true},
		{a, "type=NamespaceDeletion", true},
		{a, "type=NamespaceDeletion namespace=other", false},
		{a, "type=ResourceDeletion apiVersion=example.com/v1 kind=Widget name=w", true},
		{a, "type=QuotaExhaustion expect=Restore", true},
		{a, "type=WebhookDisrupt namespace=other webhookName=w expect=Restore", true},
	} {
		first, second := footprint(t, c.first), footprint(t, c.second)
		assert.Equal(t, c.conflict, first.Conflicts(second), "%s and %s", c.first, c.second)
		assert.Equal(t, c.conflict, second.Conflicts(first), "%s and %s", c.second, c.first)
	}
}
