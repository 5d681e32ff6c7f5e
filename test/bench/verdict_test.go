//go:build cluster

package bench

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/test/harness"
	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

// BenchmarkTimeToVerdict's baseline is the same experiment made to watch for its whole timeout, as a tool does that
// judges only then.
func BenchmarkTimeToVerdict(b *testing.B) {
	const timeout, rounds = 120 * time.Second, 9
	c := harness.New(b)
	toVerdict := func(more harness.Fields) time.Duration {
		fields := harness.CertificateDrift(c.Certificate(), "tls.crt")
		fields["recoveryTimeout"] = timeout.String()
		maps.Copy(fields, more)
		job := c.Job(fields)
		manifest, err := json.Marshal(job)
		require.NoError(b, err)
		jobs := c.Client.BatchV1().Jobs(job.Namespace)
		c.DeleteLater(jobs.Delete, job.Name)
		judged, err := jobs.Watch(c.Ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + job.Name, LabelSelector: annotations.VerdictLabel})
		require.NoError(b, err)
		defer judged.Stop()
		took := timed(func() {
			created := c.TryKubectl(string(manifest), "create", "-f", "-")
			require.Zero(b, created.ExitCode, created.Stderr)
			<-judged.ResultChan()
		})
		require.Equal(b, experiment.Resilient, c.AwaitResult(job).Verdict)
		c.AwaitFinished(job)
		return took
	}
	for b.Loop() {
		var samples []time.Duration
		for range rounds {
			samples = append(samples, toVerdict(nil))
		}
		compare(c, "median", percentile(samples, 0.5), toVerdict(harness.Fields{"settle": (timeout - time.Second).String()}))
		b.ReportMetric(millis(percentile(samples, 1)), "slowest-ms")
	}
}

// BenchmarkRecoveryAccuracy sets recoveryMillis beside the time between the API server's answers to the fault and to
// the repair.
func BenchmarkRecoveryAccuracy(b *testing.B) {
	const rounds = 8
	c := harness.New(b)
	var errors []time.Duration
	for b.Loop() {
		for _, delay := range []int{10, 50, 250, 1000, 5000} {
			namespace := c.Shop(shop.Spec{Replicas: new(int32(0)), RepairDelay: metav1.Duration{Duration: time.Duration(delay) * time.Millisecond}})
			for range rounds {
				writes := c.Audit(func(r harness.Request) bool {
					return r.IsWrite() && r.ObjectRef.Namespace == namespace && r.ObjectRef.Name == "settings" &&
						r.ResponseStatus.Code == 200 && !strings.Contains(r.RequestURI, "dryRun")
				})
				fields := keptDrift(namespace, "settings")
				fields["key"], fields["settle"] = "mode", "200ms"
				result := c.Run(fields)
				require.Equal(b, experiment.Resilient, result.Verdict)
				// The first write only marks the ConfigMap.
				fault, repair := writes()[1], writes()[2]
				require.Contains(b, fault.User.Username, "snapback-injector")
				require.Contains(b, repair.User.Username, shop.Manager)
				errors = append(errors, (time.Duration(*result.RecoveryMillis)*time.Millisecond - repair.Answered.Sub(fault.Answered)).Abs())
			}
		}
	}
	b.ReportMetric(millis(percentile(errors, 0.5)), "p50-error-ms")
	b.ReportMetric(millis(percentile(errors, 0.95)), "p95-error-ms")
}
