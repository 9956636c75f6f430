package server

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/internal/engine"
)

// countLimit keeps a slow index from failing a whole scrape.
const countLimit = 3 * time.Second

var (
	faultyTurns = prometheus.NewDesc("turnkeeper_faulty_turns",
		"Kept turns with this fault, history included.", []string{"fault"}, nil)
	recentFaultyTurns = prometheus.NewDesc("turnkeeper_recent_faulty_turns",
		"Turns with this fault that started in the last hour.", []string{"fault"}, nil)
	stuckTurns = prometheus.NewDesc("turnkeeper_stuck_turns", "Open turns that need attention.", nil, nil)
)

// verdictMetrics asks the index at each scrape, so that it agrees with the page
// and with `turns --count`. Every instance of a cluster reports all turns.
type verdictMetrics struct {
	engine *engine.Engine
	log    *zap.Logger
}

// Describe implements [prometheus.Collector].
func (verdictMetrics) Describe(out chan<- *prometheus.Desc) {
	out <- faultyTurns
	out <- recentFaultyTurns
	out <- stuckTurns
}

// Collect implements [prometheus.Collector].
func (m verdictMetrics) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), countLimit)
	defer cancel()
	for desc, filter := range map[*prometheus.Desc]events.Filter{
		faultyTurns:       {Attention: new(true)},
		recentFaultyTurns: {Attention: new(true), Since: time.Now().Add(-time.Hour)},
	} {
		counts, err := m.engine.Counts(ctx, events.CountsQuery{Filter: filter})
		if err != nil {
			m.log.Warn("cannot count faults for the metrics", zap.Error(err))
			return
		}
		for _, fault := range events.Fault("").Values() {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(counts.Faults[fault]), string(fault))
		}
		if desc == faultyTurns {
			out <- prometheus.MustNewConstMetric(stuckTurns, prometheus.GaugeValue, float64(counts.Open))
		}
	}
}
