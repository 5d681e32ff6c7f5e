package restore

import (
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/snapback-chaos/snapback/internal/engine/snapshot"
)

// mostCachedBytes bounds the cache. Objects beyond it are read again.
const mostCachedBytes = 32 << 20

// unfinishedCache has objects as they were created, which saves a read when they are completed. One that has changed since
// makes that write a conflict, and is read then.
type unfinishedCache struct {
	objects sync.Map
	bytes   atomic.Int64
}

func (c *unfinishedCache) keep(saved snapshot.Object, live *unstructured.Unstructured) {
	if live.GetLabels()[restoringLabel] != "" && c.bytes.Add(int64(len(saved.JSON))) <= mostCachedBytes {
		c.objects.Store(saved.UID, snapshot.Of(saved.Ref.Type, live))
	}
}

// take is nil for an object that must be read.
func (c *unfinishedCache) take(saved snapshot.Object) (live *unstructured.Unstructured) {
	if kept, found := c.objects.LoadAndDelete(saved.UID); found {
		live, _ = kept.(snapshot.Object).Decode()
	}
	return live
}
