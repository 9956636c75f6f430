// Package otlp exports each closed turn as one OpenTelemetry trace, named by the
// GenAI conventions. No message text is exported.
package otlp

import (
	"context"
	"errors"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/version"
	"github.com/turnkeeper/turnkeeper/projector"
)

const (
	// maxQueuedTurns is also the most that a crash can leave unexported.
	maxQueuedTurns = 256
	maxBatchSpans  = 2048
)

// ReadLog returns a page of a turn's log.
type ReadLog func(context.Context, events.LogQuery) (events.LogPage, error)

// Exporter sends whatever turns have queued as one request. Traces are best
// effort: those that the collector has not taken within a minute are dropped.
type Exporter struct {
	client   otlptrace.Client
	resource *resource.Resource
	read     ReadLog
	log      *zap.Logger

	queue   chan []*trace.Span
	abandon context.CancelFunc
	done    chan struct{}

	exported, dropped prometheus.Counter
}

// New starts an exporter to an OTLP/HTTP collector. A URL without a path gets
// /v1/traces. Headers come from OTEL_EXPORTER_OTLP_HEADERS.
func New(target string, read ReadLog, registry prometheus.Registerer, log *zap.Logger) (*Exporter, error) {
	u, err := url.Parse(target)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the OTLP collector must be a URL such as http://localhost:4318")
	}
	if strings.Trim(u.Path, "/") == "" {
		u.Path = "/v1/traces"
	}
	options := []otlptracehttp.Option{otlptracehttp.WithEndpointURL(u.String())}
	if u.User != nil {
		options = append(options, otlptracehttp.WithHeaders(headersWith(u.User)))
	}
	spans := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "turnkeeper_otlp_spans_total", Help: "Spans exported, or dropped.",
	}, []string{"result"})
	ctx, abandon := context.WithCancel(context.Background())
	x := &Exporter{
		client: otlptracehttp.NewClient(options...), resource: serviceResource(ctx, log), read: read, log: log,
		queue: make(chan []*trace.Span, maxQueuedTurns), abandon: abandon, done: make(chan struct{}),
		exported: spans.WithLabelValues("exported"), dropped: spans.WithLabelValues("dropped"),
	}
	if err := x.client.Start(ctx); err != nil {
		abandon()
		return nil, err
	}
	go x.run(ctx)
	return x, nil
}

// Handle queues the turn that a decision closes, and waits if the queue is full.
func (x *Exporter) Handle(ctx context.Context, d events.Decision) error {
	if d.Kind != events.Close {
		return nil
	}
	timeline, err := x.timeline(ctx, d.Key())
	if err != nil {
		if ctx.Err() != nil || events.AsError(err).Code.Retryable() {
			return err
		}
		x.log.Warn("cannot export a turn", zap.String("session", d.Session), zap.String("turn", d.Turn), zap.Error(err))
		return nil
	}
	select {
	case x.queue <- spansOf(timeline, &d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close exports what is queued, until ctx ends. Handle may no longer be running.
func (x *Exporter) Close(ctx context.Context) {
	close(x.queue)
	select {
	case <-x.done:
	case <-ctx.Done():
	}
	x.abandon()
	<-x.done
}

func (x *Exporter) timeline(ctx context.Context, key events.Key) (*projector.Timeline, error) {
	log, err := projector.ReadLog(ctx, key, x.read)
	if err != nil {
		return nil, err
	}
	return projector.BuildTimeline(log)
}

func (x *Exporter) run(ctx context.Context) {
	defer close(x.done)
	for spans := range x.queue {
		for len(x.queue) > 0 && len(spans) < maxBatchSpans {
			spans = append(spans, <-x.queue...)
		}
		for batch := range slices.Chunk(spans, maxBatchSpans) {
			x.upload(ctx, batch)
		}
	}
}

func (x *Exporter) upload(ctx context.Context, spans []*trace.Span) {
	err := x.client.UploadTraces(ctx, []*trace.ResourceSpans{{
		Resource: x.resource,
		ScopeSpans: []*trace.ScopeSpans{{
			Scope: &common.InstrumentationScope{Name: "turnkeeper", Version: version.Number}, Spans: spans,
		}},
	}})
	dropped := rejectedSpans(err, len(spans))
	x.dropped.Add(float64(dropped))
	x.exported.Add(float64(len(spans) - dropped))
	if err != nil {
		x.log.Warn("the OTLP collector complained of spans", zap.Int("sent", len(spans)), zap.Int("dropped", dropped), zap.Error(err))
	}
}

// rejectedSpans says how many of the spans that were sent an upload's error is
// about. A partial success has its own count, which may be none. The client's
// type for it is internal, so its field can only be read by name.
func rejectedSpans(err error, sent int) int {
	if err == nil {
		return 0
	}
	var typed interface{ ErrorType() string }
	if errors.As(err, &typed) && reflect.TypeOf(typed).Kind() == reflect.Struct {
		if count := reflect.ValueOf(typed).FieldByName("RejectedItems"); count.CanInt() {
			return int(min(max(count.Int(), 0), int64(sent)))
		}
	}
	return sent
}
