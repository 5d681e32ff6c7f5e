//go:build cluster

package integration

import (
	"flag"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	histories = flag.Uint64("histories", 500, "how many histories the property test plays")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
)

// coverage counts the histories in which something worth testing came about.
type coverage struct{ injected, injectedTwice, wokeToInject, overwritten atomic.Uint64 }

func TestNoInterleavingLosesAnOriginalOrANewerWrite(t *testing.T) {
	t.Parallel()
	const lanes = 16
	var next atomic.Uint64
	var seen coverage
	var running sync.WaitGroup
	for range lanes {
		lane := openSite(t, withSecondHome, func(s *site) { s.config.Faults = []string{"ConfigDrift"} })
		running.Go(func() {
			for n := next.Add(1) - 1; n < *histories; n = next.Add(1) - 1 {
				t.Run(fmt.Sprint("seed-", *firstSeed+n), func(t *testing.T) {
					s, _ := lane.lend(t)
					playHistory(s, *firstSeed+n, &seen)
				})
			}
		})
	}
	running.Wait()
	for what, count := range map[string]uint64{
		"a fault landed":    seen.injected.Load(),
		"two faults landed": seen.injectedTwice.Load(),
		"an injector sent its fault after its deadline": seen.wokeToInject.Load(),
		"a third party overwrote a standing fault":      seen.overwritten.Load(),
	} {
		t.Logf("%s in %d of %d histories", what, count, *histories)
		assert.GreaterOrEqual(t, count, *histories/50, "too few histories in which %s", what)
	}
}
