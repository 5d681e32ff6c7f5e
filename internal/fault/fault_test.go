package fault

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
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
		{"PDBBlock", "labelSelector=app!=web", "labelSelector", "notin"},
		{"QuotaExhaustion", "cpu=1e999999999", "cpu", "not a quantity"},
		{"QuotaExhaustion", "pods=-1", "pods", "not a quantity"},
		{"NetworkPartition", "duration=30", "duration", "with a unit"},
	} {
		given := maps.Clone(valid)
		for _, pair := range strings.Fields(row.given) {
			field, value, _ := strings.Cut(pair, "=")
			given[field] = value
		}
		d, _ := Find(row.fault)
		in := NewInput(given)
		d.New(in)
		require.Len(t, in.Problems, 1, "%+v", row)
		assert.Equal(t, row.field, in.Problems[0].Field, "%+v", row)
		assert.Contains(t, in.Problems[0].Message, row.why, "%+v", row)
	}
}

func TestAQuotaBitesWhenItHasNoRoomForAnotherPod(t *testing.T) {
	cpu := func(amount string) corev1.ResourceList {
		if amount == "" {
			return nil
		}
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
	}
	for _, row := range []struct {
		hard, used string
		requests   []string
		bites      bool
	}{
		{"1", "1", nil, true},
		{"1", "0", nil, false},
		{"1", "500m", []string{"500m"}, false},
		{"1", "600m", []string{"600m"}, true},
		{"1", "600m", []string{"300m", "300m"}, true},
		{"1", "100m", []string{"100m", "0"}, false},
		{"1", "100m", []string{"100m", ""}, true},
	} {
		var pods []*corev1.Pod
		if row.requests != nil {
			pods = append(pods, &corev1.Pod{})
		}
		for _, request := range row.requests {
			pods[0].Spec.Containers = append(pods[0].Spec.Containers, corev1.Container{Resources: corev1.ResourceRequirements{Requests: cpu(request)}})
		}
		assert.Equal(t, row.bites, exhausted(corev1.ResourceQuotaStatus{Hard: cpu(row.hard), Used: cpu(row.used)}, pods), "%+v", row)
	}
}
