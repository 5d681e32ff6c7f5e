package harness

import (
	"context"
	"maps"
	"slices"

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

func (k Kept) data() map[string]string {
	data := map[string]string{}
	for _, key := range k.Keys {
		data[key] = key
	}
	return data
}

// Keep is the smallest operator, run in the test's process. It makes ConfigMaps, and has one reconcile for them all.
func (c *Cluster) Keep(namespace string, all ...Kept) {
	c.T.Helper()
	configMaps := c.Client.CoreV1().ConfigMaps(namespace)
	for _, kept := range all {
		_, err := configMaps.Create(c.Ctx, &corev1.ConfigMap{Name: kept.Name, Data: kept.data()}, metav1.CreateOptions{FieldManager: KeeperManager})
		require.NoError(c.T, err)
	}

	ctx, stop := context.WithCancel(c.Ctx)
	c.T.Cleanup(stop)
	var store cache.Store
	drifted := func(kept Kept) *corev1.ConfigMap {
		if cached, found, _ := store.GetByKey(namespace + "/" + kept.Name); found && !maps.Equal(cached.(*corev1.ConfigMap).Data, kept.data()) {
			return cached.(*corev1.ConfigMap).DeepCopy()
		}
		return nil
	}
	reconcile := func(_, changed any) {
		if !slices.ContainsFunc(all, func(k Kept) bool { return k.Watched && k.Name == changed.(*corev1.ConfigMap).Name }) {
			return
		}
		for _, kept := range all {
			if live := drifted(kept); live != nil && kept.Repaired {
				live.Data = kept.data()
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
