// Package api offers the engine over NATS and HTTP. Both carry the same JSON
// and the same errors, and both refuse work past a bound instead of queueing it.
package api

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/page"
)

// Engine is what the API serves. Its errors are [*events.Error].
type Engine interface {
	// Submit does not block, and calls done once.
	Submit(req events.Request, done func(events.Answer, error))
	Import(context.Context, []events.Record) (events.ImportAnswer, error)
	Forget(context.Context, events.ForgetRequest) (events.ForgetAnswer, error)
	Turn(context.Context, events.Key) (events.Turn, error)
	Log(context.Context, events.LogQuery) (events.LogPage, error)
	Turns(context.Context, events.TurnsQuery) (events.TurnsPage, error)
	Counts(context.Context, events.CountsQuery) (events.Counts, error)
	Pending(context.Context, events.PendingQuery) (events.DecisionsPage, error)
	StreamLines(ctx context.Context, q events.StreamQuery, maxBytes int) (page.Lines, error)
	Feed(context.Context, events.FeedQuery) (events.DecisionsPage, error)
	Heartbeat(events.Heartbeat) (events.HeartbeatAnswer, error)
	Ready() error
}

// Bounds on the work in progress, over both transports together.
const (
	maxQueries = 256
	// maxFollowers counts stream queries apart, since they spend their time waiting.
	maxFollowers = 1024
	// Feeds and lists of the pending are each counted apart again, so that no crowd
	// of readers keeps a runtime from its decisions.
	maxFeeds     = 4096
	maxBodyBytes = 32 << 20
	// queryLimit is how long a query or an import may take. It outlasts the longest wait.
	queryLimit = events.MaxStreamWait + 15*time.Second
)

var (
	errOverloaded = events.Errorf(events.ErrOverloaded, "the service has more requests than it can take; send this one again shortly")
	errStopping   = events.Errorf(events.ErrUnavailable, "the service is stopping; send the request again")
	errTimedOut   = events.Errorf(events.ErrUnavailable, "the request ran out of time; send it again, or ask for less")
)

// API holds what the two transports share.
type API struct {
	engine  Engine
	log     *zap.Logger
	metrics *requestMetrics

	queries, followers, feeds, pending allowance
	bodyBytes                          uploads
	// parsing holds a value for each large HTTP body that is being parsed.
	parsing chan struct{}

	// stopping ends the queries that wait, so that a drain need not.
	stopping context.Context
	stop     context.CancelFunc
}

// New returns an API that registers its metrics with registry.
func New(engine Engine, registry prometheus.Registerer, log *zap.Logger) *API {
	a := &API{engine: engine, log: log, metrics: newRequestMetrics(registry)}
	a.queries.limit, a.followers.limit, a.bodyBytes.limit = maxQueries, maxFollowers, maxBodyBytes
	a.feeds.limit, a.pending.limit = maxFeeds, maxQueries
	a.parsing = make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1))
	a.stopping, a.stop = context.WithCancel(context.Background())
	return a
}

// BeginDrain fails the readiness check and ends every stream. Other requests
// are still served.
func (a *API) BeginDrain() { a.stop() }

func (a *API) ready() error {
	if a.stopping.Err() != nil {
		return errStopping
	}
	return a.engine.Ready()
}

// refusal returns err as the caller will see it, and logs it if the fault is ours.
func (a *API) refusal(err error) *events.Error {
	if err == nil {
		return nil
	}
	refusal := events.AsError(err)
	if refusal.Code != events.ErrInternal {
		return refusal
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return errTimedOut
	}
	a.log.Error("request failed", zap.Error(err))
	return refusal
}

// allowance bounds how much of something is in use at once.
type allowance struct {
	limit int64
	used  atomic.Int64
}

func (a *allowance) take(n int64) bool {
	if a.used.Add(n) > a.limit {
		a.used.Add(-n)
		return false
	}
	return true
}

func (a *allowance) give(n int64) { a.used.Add(-n) }

var emptyAnswer, _ = events.Marshal(events.Answer{})

// encodeAnswer spares most requests the encoder: few cause or claim anything.
func encodeAnswer(answer *events.Answer) ([]byte, error) {
	if len(answer.Decisions)+len(answer.Granted)+len(answer.Warnings) == 0 {
		return emptyAnswer, nil
	}
	return events.Marshal(*answer)
}
