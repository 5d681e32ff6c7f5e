//go:build cluster

// Package bench measures Snapback beside a baseline from the same run. docs/performance.md explains each figure.
package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/snapback-chaos/snapback/internal/kube/api"
	"github.com/snapback-chaos/snapback/test/harness"
)

// percentile takes a share, such as 0.99.
func percentile(samples []time.Duration, share float64) time.Duration {
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[min(int(share*float64(len(sorted))), len(sorted)-1)]
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

// compare reports a figure, its baseline and their ratio.
func compare(c *harness.Cluster, name string, ours, baseline time.Duration) {
	b := c.T.(*testing.B)
	b.ReportMetric(millis(ours), name+"-ms")
	b.ReportMetric(millis(baseline), name+"-baseline-ms")
	b.ReportMetric(ours.Seconds()/baseline.Seconds(), name+"-ratio")
}

// spread runs count steps on some clients.
func spread(c *harness.Cluster, clients, count int, step func(i int) error) {
	c.T.Helper()
	var group errgroup.Group
	group.SetLimit(clients)
	for i := range count {
		group.Go(func() error { return step(i) })
	}
	require.NoError(c.T, group.Wait())
}

// product is the administrator's client as Snapback would make it.
func product(c *harness.Cluster) *api.Client {
	client, err := api.NewClient(c.Config)
	require.NoError(c.T, err)
	return client
}

// fill makes ConfigMaps named cm-0 and on, each with size bytes of random text under the key "key".
func fill(c *harness.Cluster, namespace string, count, size int) {
	spread(c, 16, count, func(i int) error {
		_, err := c.Client.CoreV1().ConfigMaps(namespace).Create(c.Ctx, &corev1.ConfigMap{
			Name: fmt.Sprint("cm-", i), Data: map[string]string{"key": rand.String(size)},
		}, metav1.CreateOptions{})
		return err
	})
}

// discard deletes a namespace and waits, so that its deletion does not weigh on the next measurement.
func discard(c *harness.Cluster, namespace string) {
	c.Kubectl("delete", "namespace", namespace, "--timeout", "15m")
}

// pauseSweeper keeps the installed sweeper out of a measurement.
func pauseSweeper(c *harness.Cluster) {
	suspend := func(state bool) {
		c.Kubectl("-n", harness.ReleaseNamespace, "patch", "cronjob", "snapback-sweeper", "--field-manager", "helm", "-p", fmt.Sprintf(`{"spec":{"suspend":%t}}`, state))
	}
	suspend(true)
	c.T.Cleanup(func() { suspend(false) })
	c.Until(harness.Startup, "the last sweep to end", func() bool {
		return c.Kubectl("-n", harness.ReleaseNamespace, "get", "cronjob", "snapback-sweeper", "-o", "jsonpath={.status.active}") == ""
	})
}

var highWater = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peakMiB is the highest resident size that any running "snapback SUBCOMMAND" has had, pods included.
func peakMiB(subcommand string) (peak float64) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, line := range lines {
		if text, _ := os.ReadFile(line); bytes.Contains(text, []byte("/snapback\x00"+subcommand+"\x00")) {
			peak = max(peak, peakMiBOf(filepath.Dir(line)))
		}
	}
	return peak
}

func peakMiBOf(process string) float64 {
	status, _ := os.ReadFile(filepath.Join(process, "status"))
	if m := highWater.FindSubmatch(status); m != nil {
		kib, _ := strconv.ParseFloat(string(m[1]), 64)
		return kib / 1024
	}
	return 0
}

// sample reads a high-water mark over and over until the returned function is called, which gives the highest.
func sample(every time.Duration, read func() float64) func() float64 {
	stop, highest := make(chan struct{}), make(chan float64)
	go func() {
		var peak float64
		for {
			select {
			case <-stop:
				highest <- peak
				return
			case <-time.After(every):
				peak = max(peak, read())
			}
		}
	}()
	return func() float64 {
		close(stop)
		return <-highest
	}
}
