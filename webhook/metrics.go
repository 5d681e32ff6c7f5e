package webhook

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/snapback-chaos/snapback/internal/experiment"
)

var (
	admissions = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "snapback_admissions_total", Help: "Admission requests, by outcome: admitted, refused or error.",
	}, []string{"resource", "operation", "outcome"})
	refusals = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "snapback_refusals_total", Help: "Refused requests, by each rule that they broke.",
	}, []string{"rule"})

	experimentsDesc = prometheus.NewDesc("snapback_experiments",
		"Experiment Jobs that exist and have a verdict.", []string{"experiment_namespace", "type", "verdict"}, nil)
	standingDesc = prometheus.NewDesc("snapback_standing_faults",
		"Experiments, other than dry runs, that have started and have no result yet.", nil, nil)
	pendingDesc = prometheus.NewDesc("snapback_pending_cleanups",
		"Rollback records that the last sweep could not read or undo.", nil, nil)
	oldestDesc = prometheus.NewDesc("snapback_oldest_pending_cleanup_timestamp_seconds",
		"When the oldest of the pending records was made; absent if there is none.", nil, nil)
	sweptDesc = prometheus.NewDesc("snapback_last_sweep_timestamp_seconds",
		"When the sweeper last finished; absent before its first sweep.", nil, nil)
)

// collector reports what the watches hold, so a scrape makes no request. Every replica reports the same.
type collector struct{ cluster *cluster }

func (collector) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{experimentsDesc, standingDesc, pendingDesc, oldestDesc, sweptDesc} {
		descs <- desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	type series struct {
		namespace, fault string
		verdict          experiment.Verdict
	}
	counts := map[series]int64{}
	var standing int64
	for r := range c.cluster.runs.all {
		if r.verdict != "" {
			counts[series{r.Job.Namespace, r.fault, r.verdict}]++
		} else if r.holds && r.started {
			standing++
		}
	}
	for s, count := range counts {
		gauge(experimentsDesc, count, s.namespace, s.fault, string(s.verdict))
	}
	gauge(standingDesc, standing)

	for status := range c.cluster.status.all {
		gauge(pendingDesc, int64(status.Pending))
		for desc, moment := range map[*prometheus.Desc]time.Time{oldestDesc: status.OldestPending, sweptDesc: status.SweptAt} {
			if !moment.IsZero() {
				gauge(desc, moment.Unix())
			}
		}
	}
}
