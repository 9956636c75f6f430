package server

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/version"
	"github.com/turnkeeper/turnkeeper/server/internal/engine"
)

// commitMetrics counts what the engine commits. Every label comes from a closed
// list, so no id or text reaches a metric and their number is bounded.
type commitMetrics struct {
	events                    map[events.Type]prometheus.Counter
	closes                    map[events.Outcome]prometheus.Counter
	decisions                 *prometheus.CounterVec
	requests, bytes, imported prometheus.Counter
	seconds, timerLate        prometheus.Histogram
}

func newCommitMetrics(registry prometheus.Registerer) *commitMetrics {
	with := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string) prometheus.Histogram {
		return with.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(.00025, 3, 11)})
	}
	return &commitMetrics{
		events:    byValue(counters("turnkeeper_events_total", "Events committed.", "type"), events.Type("").Values()),
		closes:    byValue(counters("turnkeeper_turns_closed_total", "Turns closed.", "outcome"), events.Outcome("").Values()),
		decisions: counters("turnkeeper_decisions_total", "Decisions committed.", "kind", "reason"),
		requests:  counters("turnkeeper_committed_requests_total", "Requests in commits.").WithLabelValues(),
		bytes:     counters("turnkeeper_committed_bytes_total", "Bytes appended to the log.").WithLabelValues(),
		imported:  counters("turnkeeper_imported_events_total", "Events stored as history.").WithLabelValues(),
		seconds:   seconds("turnkeeper_commit_seconds", "Time to make one commit durable."),
		timerLate: seconds("turnkeeper_timer_late_seconds", "How long after its deadline a timer fired."),
	}
}

func byValue[T ~string](vec *prometheus.CounterVec, values []T) map[T]prometheus.Counter {
	counters := make(map[T]prometheus.Counter, len(values))
	for _, v := range values {
		counters[v] = vec.WithLabelValues(string(v))
	}
	return counters
}

// Committed implements [engine.Observer].
func (m *commitMetrics) Committed(c engine.Commit) {
	m.seconds.Observe(c.Took.Seconds())
	m.requests.Add(float64(c.Requests))
	m.bytes.Add(float64(c.Bytes))
	m.imported.Add(float64(c.Imported))
	if c.TimerLate > 0 {
		m.timerLate.Observe(c.TimerLate.Seconds())
	}
	for _, r := range c.Records {
		switch {
		case r.Event != nil:
			m.events[r.Event.Type].Inc()
		case r.Decision != nil:
			m.decisions.WithLabelValues(string(r.Decision.Kind), string(r.Decision.Reason)).Inc()
			if r.Decision.Kind == events.Close {
				m.closes[r.Decision.Outcome].Inc()
			}
		}
	}
}

// registerGauges adds the figures that are read when they are scraped.
func registerGauges(registry prometheus.Registerer, e *engine.Engine) {
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	with.NewGauge(prometheus.GaugeOpts{
		Name: "turnkeeper_build_info", Help: "The running release.", ConstLabels: prometheus.Labels{"version": version.Number},
	}).Set(1)
	gauge := func(name, help string, read func(engine.Stats) int) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read(e.Stats())) })
	}
	gauge("turnkeeper_open_turns", "Open turns in this instance's partitions.", func(s engine.Stats) int { return s.OpenTurns })
	gauge("turnkeeper_queued_requests", "Requests that wait for a commit.", func(s engine.Stats) int { return s.Queued })
	gauge("turnkeeper_index_lag_commits", "Commits that the index has yet to hold.", func(s engine.Stats) int { return s.IndexLag })
	gauge("turnkeeper_partitions", "Partitions of the log.", func(s engine.Stats) int { return s.Partitions })
	gauge("turnkeeper_partitions_owned", "Partitions that this instance writes.", func(s engine.Stats) int { return s.Owned })
}
