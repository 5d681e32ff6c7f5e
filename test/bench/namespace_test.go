//go:build cluster

package bench

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	applymetav1 "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/snapback-chaos/snapback/internal/engine/snapshot"
	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/test/harness"
)

// stock fills a namespace up to a count of objects, its default account included. Half are ConfigMaps made with create,
// and half Secrets made with server-side apply. Of each ten, the first is the owner of the other nine if owned is true.
func stock(c *harness.Cluster, namespace string, objects, size int, owned bool) {
	const family = 10
	spread(c, 16, (objects+family-2)/family, func(first int) error {
		var owner *corev1.ConfigMap
		for i := first * family; i < min((first+1)*family, objects-1); i++ {
			var err error
			if i%2 == 0 {
				configMap := &corev1.ConfigMap{Name: fmt.Sprint("cm-", i), Data: map[string]string{"key": rand.String(size)}}
				if owner != nil {
					configMap.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID}}
				}
				if configMap, err = c.Client.CoreV1().ConfigMaps(namespace).Create(c.Ctx, configMap, metav1.CreateOptions{FieldManager: "creator"}); owned {
					owner = cmp.Or(owner, configMap)
				}
			} else {
				secret := applycorev1.Secret(fmt.Sprint("secret-", i), namespace).WithData(map[string][]byte{"key": []byte(rand.String(size))})
				if owner != nil {
					secret.WithOwnerReferences(applymetav1.OwnerReference().WithAPIVersion("v1").WithKind("ConfigMap").WithName(owner.Name).WithUID(owner.UID))
				}
				_, err = c.Client.CoreV1().Secrets(namespace).Apply(c.Ctx, secret, metav1.ApplyOptions{FieldManager: "applier"})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// deleteAndRestore runs a real injector, and reads from the audit log how long it took to save and to restore. The
// time that Kubernetes takes to delete the namespace is in neither.
func deleteAndRestore(c *harness.Cluster, namespace string) (took time.Duration, peak float64) {
	requests := c.Audit(func(r harness.Request) bool {
		return strings.HasSuffix(r.User.Username, ":snapback-injector") && r.IsWrite() && !strings.Contains(r.RequestURI, "dryRun") &&
			(r.ObjectRef.Resource == "namespaces" || strings.HasPrefix(r.ObjectRef.Name, "chaos-rollback-"))
	})
	peakSoFar := sample(250*time.Millisecond, func() float64 { return peakMiB("inject") })
	job := c.Submit(harness.Fields{
		"type": "NamespaceDeletion", "namespace": namespace, "dangerLevel": "high", "allowDangerous": "true",
		"manager": "nobody", "recoveryTimeout": "1s", "ttl": "30m",
	})
	c.Until(20*time.Minute, "the cleanup", func() bool { return c.Refresh(job).Labels[annotations.CleanupLabel] == string(experiment.Done) })
	require.True(c.T, c.AwaitResult(job).Has(experiment.NotDetected), "%+v", c.AwaitResult(job))
	require.NotContains(c.T, fmt.Sprint(c.Events(job)), experiment.ReasonSnapshotStale)
	all := requests()
	on := func(verb string) harness.Request {
		return all[slices.IndexFunc(all, func(r harness.Request) bool { return r.ObjectRef.Resource == "namespaces" && r.Verb == verb })]
	}
	return on("delete").Received.Sub(all[0].Received) + all[len(all)-1].Answered.Sub(on("create").Received), peakSoFar()
}

// saveAndCreate is the baseline. It is told which two kinds to save, and Snapback is not.
func saveAndCreate(c *harness.Cluster, namespace string) time.Duration {
	saved := filepath.Join(c.T.TempDir(), "saved.yaml")
	took := timed(func() {
		c.Shell(`kubectl -n "$1" get configmaps,secrets --field-selector metadata.name!=kube-root-ca.crt -o yaml >"$2"`, namespace, saved)
	})
	discard(c, namespace)
	return took + timed(func() {
		c.Shell(`kubectl create namespace "$1" && kubectl create -f "$2" >/dev/null`, namespace, saved)
	})
}

// BenchmarkNamespace must be no slower than kubectl. Every object has two field managers, and nine in ten have an owner.
// The baseline's objects have none: kubectl would restore the old UIDs, and the garbage collector would delete its work.
func BenchmarkNamespace(b *testing.B) {
	for _, size := range []struct{ objects, runs int }{{200, 3}, {2000, 3}, {snapshot.MaxObjects, 1}} {
		b.Run(fmt.Sprintf("objects=%d", size.objects), func(b *testing.B) {
			c := harness.New(b)
			var ours, baselines []time.Duration
			var highest float64
			for b.Loop() {
				for range size.runs {
					stocked := func(owned bool) string {
						namespace := c.Namespace()
						stock(c, namespace, size.objects, 1024, owned)
						c.Kubectl("-n", namespace, "label", "configmaps,secrets", "--all", "team=web")
						return namespace
					}
					namespace := stocked(true)
					took, peak := deleteAndRestore(c, namespace)
					discard(c, namespace)
					namespace = stocked(false)
					ours, baselines, highest = append(ours, took), append(baselines, saveAndCreate(c, namespace)), max(highest, peak)
					discard(c, namespace)
				}
			}
			compare(c, "both", percentile(ours, 0.5), percentile(baselines, 0.5))
			b.ReportMetric(highest, "MiB")
		})
	}
}

// BenchmarkNamespaceOfLargeObjects comes within 3% of the most bytes that a snapshot may hold.
func BenchmarkNamespaceOfLargeObjects(b *testing.B) {
	c := harness.New(b)
	for b.Loop() {
		namespace := c.Namespace()
		stock(c, namespace, 224, 1_000_000, false)
		took, peak := deleteAndRestore(c, namespace)
		b.ReportMetric(took.Seconds(), "both-s")
		b.ReportMetric(peak, "MiB")
		discard(c, namespace)
	}
}
