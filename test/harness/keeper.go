package harness

import (
	"context"
	"maps"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"
)

// KeeperManager is the field manager of Keep.
const KeeperManager = "keeper"

// Kept is a ConfigMap of Keep's. Each of its keys holds the key's own name.
type Kept struct {
	Name string
	Keys []string
	// Watched means that a change to it starts a reconcile, and Repaired that a reconcile puts its data back.
	Watched, Repaired bool
}

// Keep is the smallest operator, run in the test's process. It makes ConfigMaps, and has one reconcile for them all.
func (c *Cluster) Keep(namespace string, all ...Kept) {
	c.T.Helper()
	configMaps := c.Client.CoreV1().ConfigMaps(namespace)
	watched, repaired := map[string]bool{}, map[string]map[string]string{}
	for _, kept := range all {
		data := map[string]string{}
		for _, key := range kept.Keys {
			data[key] = key
		}
		_, err := configMaps.Create(c.Ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: kept.Name}, Data: data}, metav1.CreateOptions{FieldManager: KeeperManager})
		require.NoError(c.T, err)
		if watched[kept.Name] = kept.Watched; kept.Repaired {
			repaired[kept.Name] = data
		}
	}

	ctx, stop := context.WithCancel(c.Ctx)
	c.T.Cleanup(stop)
	var store cache.Store
	reconcile := func(_, changed any) {
		if !watched[changed.(*corev1.ConfigMap).Name] {
			return
		}
		for _, cached := range store.List() {
			live := cached.(*corev1.ConfigMap).DeepCopy()
			if want, repair := repaired[live.Name]; repair && !maps.Equal(live.Data, want) {
				live.Data = want
				// A conflict means a newer version, whose event is on its way.
				_, _ = configMaps.Update(ctx, live, metav1.UpdateOptions{FieldManager: KeeperManager})
			}
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(c.Client.CoreV1().RESTClient(), "configmaps", namespace, fields.Everything()),
		ObjectType:    &corev1.ConfigMap{}, Handler: cache.ResourceEventHandlerFuncs{UpdateFunc: reconcile},
	})
	go informer.RunWithContext(ctx)
	c.Until(Prompt, "the keeper's watch", informer.HasSynced)
}
