package annotations

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snapback-chaos/snapback/internal/engine/fault"
)

func TestFieldsThatCouldNotBeUndoneOrMeanNothingAreRefused(t *testing.T) {
	valid := map[string]string{"apiVersion": "v1", "kind": "Service", "name": "web", "labelKey": "tier", "labelSelector": "app=web", "value": "1"}
	for _, row := range []struct{ fault, given, field, why string }{
		{"CRDMutation", "", "path", "either this or field"},
		{"CRDMutation", "path=spec.a field=a", "path", "not both"},
		{"CRDMutation", "path=spec..a", "path", "cannot read it"},
		{"CRDMutation", "path=status.phase", "path", "put back"},
		{"CRDMutation", "path=immutable", "path", "put back"},
		{"CRDMutation", "path=metadata.finalizers", "path", "label or annotation"},
		{"CRDMutation", `path=metadata.labels["snapback.chaos/protected"]`, "path", "Snapback's own"},
		{"CRDMutation", "field=ports[0]", "field", "name a field"},
		{"CRDMutation", "field=activeDeadlineSeconds", "field", "for good"},
		{"CRDMutation", "field=ttlSecondsAfterFinished", "field", "for good"},
		{"CRDMutation", "path=rules apiVersion=rbac.authorization.k8s.io/v1 kind=role", "kind", "use RBACRevoke"},
		{"CRDMutation", "path=rules apiVersion=authorization.openshift.io/v1 kind=Role", "kind", "use RBACRevoke"},
		{"ResourceDeletion", "kind=namespace", "kind", "use NamespaceDeletion"},
		{"ResourceDeletion", "kind=PersistentVolume", "kind", "cluster-scoped"},
		{"ResourceDeletion", "apiVersion=a/b/c", "apiVersion", "not an API version"},
		{"ResourceDeletion", "apiVersion=apps/v1%^", "apiVersion", "not an API version"},
		{"ResourceDeletion", "apiVersion=../v1", "apiVersion", "not an API version"},
		{"SecretDeletion", "name=../web", "name", "not valid"},
		{"LabelStomping", "labelKey=snapback.chaos/marked", "labelKey", "Snapback's own"},
		{"FinalizerBlock", "finalizer=orphan", "finalizer", "must have a domain"},
		{"PodKill", "count=0", "count", "from 1 to 100"},
		{"PDBBlock", "labelSelector=size>1", "labelSelector", "notin"},
		{"QuotaExhaustion", "cpu=1e999999999", "cpu", "not a quantity"},
		{"QuotaExhaustion", "pods=-1", "pods", "not a quantity"},
		{"NetworkPartition", "duration=30", "duration", "with a unit"},
	} {
		given := maps.Clone(valid)
		for pair := range strings.FieldsSeq(row.given) {
			field, value, _ := strings.Cut(pair, "=")
			given[field] = value
		}
		d, _ := fault.Find(row.fault)
		maps.DeleteFunc(given, func(name, _ string) bool {
			return !slices.ContainsFunc(d.Fields, func(f fault.Field) bool { return f.Name == name })
		})
		given["type"], given["namespace"], given["expect"] = row.fault, "shop", "Restore"
		_, problems := Parse(annotated(given))
		require.Len(t, problems, 1, "%+v", row)
		assert.Equal(t, row.field, problems[0].Field, "%+v", row)
		assert.Contains(t, problems[0].Message, row.why, "%+v", row)
	}
}

func TestAPodSelectorMayExcludeAValue(t *testing.T) {
	for _, faultType := range []string{"PDBBlock", "NetworkPartition"} {
		spec, problems := Parse(annotated(map[string]string{"type": faultType, "namespace": "shop", "labelSelector": "app!=web", "expect": "Restore"}))
		require.Empty(t, problems, faultType)
		assert.Equal(t, "app!=web", spec.Fault.Selector, faultType)
	}
}
