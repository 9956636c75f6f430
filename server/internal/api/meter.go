package api

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/turnkeeper/turnkeeper/events"
)

type requestMetrics struct {
	seconds  *prometheus.HistogramVec
	refusals *prometheus.CounterVec
}

func newRequestMetrics(registry prometheus.Registerer) *requestMetrics {
	with := promauto.With(registry)
	return &requestMetrics{
		seconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "turnkeeper_request_seconds", Help: "Time from taking a request to answering it.",
			Buckets: []float64{.00025, .0005, .001, .0025, .005, .01, .025, .1, .5, 2.5, 10},
		}, []string{"transport", "endpoint"}),
		refusals: with.NewCounterVec(prometheus.CounterOpts{
			Name: "turnkeeper_refusals_total", Help: "Requests answered with an error.",
		}, []string{"transport", "endpoint", "code"}),
	}
}

// meter measures one endpoint of one transport. Its labels are looked up once.
type meter struct {
	seconds  prometheus.Observer
	refusals *prometheus.CounterVec

	// The totals that NATS service discovery reports.
	requests, failures, elapsed atomic.Int64
	lastFailure                 atomic.Pointer[events.Code]
}

func (m *requestMetrics) meter(transport, endpoint string) *meter {
	labels := prometheus.Labels{"transport": transport, "endpoint": endpoint}
	refusals := m.refusals.MustCurryWith(labels)
	// An alert on a rise would miss the first refusal if its series began at 1.
	for _, code := range []events.Code{events.ErrOverloaded, events.ErrUnavailable, events.ErrDamaged, events.ErrInternal} {
		refusals.WithLabelValues(string(code))
	}
	return &meter{seconds: m.seconds.With(labels), refusals: refusals}
}

func (m *meter) observe(began time.Time, refusal *events.Error) {
	elapsed := time.Since(began)
	m.seconds.Observe(elapsed.Seconds())
	m.requests.Add(1)
	m.elapsed.Add(int64(elapsed))
	if refusal != nil {
		m.refusals.WithLabelValues(string(refusal.Code)).Inc()
		m.failures.Add(1)
		m.lastFailure.Store(&refusal.Code)
	}
}
