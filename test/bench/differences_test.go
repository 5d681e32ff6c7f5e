//go:build cluster

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/snapback-chaos/snapback/internal/engine/differences"
	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/test/harness"
)

// BenchmarkComparison times all that comparing adds to a run: the capture before the fault, and the comparison after
// the undo, when one object in ten has changed. Its baseline is `kubectl get` of just those objects, before and after.
func BenchmarkComparison(b *testing.B) {
	const rounds = 15
	c := harness.New(b)
	client := product(c)
	for b.Loop() {
		for _, count := range []int{20, 200, 2000} {
			namespace := c.Namespace()
			configMaps := c.Client.CoreV1().ConfigMaps(namespace)
			owner, err := configMaps.Create(c.Ctx, &corev1.ConfigMap{Name: "owner"}, metav1.CreateOptions{})
			require.NoError(b, err)
			owners := []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
			spread(c, 16, count, func(i int) error {
				_, err := configMaps.Create(c.Ctx, &corev1.ConfigMap{
					Name: fmt.Sprint("cm-", i), OwnerReferences: owners, Data: map[string]string{"key": rand.String(1024)},
				}, metav1.CreateOptions{})
				return err
			})
			var ours, plain []time.Duration
			for round := range rounds {
				var baseline *differences.Baseline
				took := timed(func() {
					baseline = differences.Capture(c.Ctx, client, differences.Subject{Ref: kube.ConfigMap.Named(namespace, "cm-0")})
				})
				spread(c, 16, count/10, func(i int) error {
					_, err := configMaps.Patch(c.Ctx, fmt.Sprint("cm-", i), types.MergePatchType, fmt.Appendf(nil, `{"data": {"round": "%d"}}`, round), metav1.PatchOptions{})
					return err
				})
				ours = append(ours, took+timed(func() {
					found, complete := baseline.Compare(c.Ctx)
					require.True(b, complete)
					require.Len(b, found, count/10)
				}))
				if round < 3 {
					plain = append(plain, 2*timed(func() { c.Kubectl("-n", namespace, "get", "configmaps", "-o=json") }))
				}
			}
			compare(c, fmt.Sprint(count, "-objects"), percentile(ours, 0.5), percentile(plain, 0.5))
		}
	}
	kinds, _, err := client.StoredTypes()
	require.NoError(b, err)
	b.ReportMetric(float64(len(kinds)), "kinds")
}
