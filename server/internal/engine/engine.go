// Package engine runs the log's partitions. It gives each a goroutine, a queue
// and a clock, and answers queries.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/index"
	"github.com/turnkeeper/turnkeeper/server/internal/cluster"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
	"github.com/turnkeeper/turnkeeper/settlement"
	"github.com/turnkeeper/turnkeeper/store"
)

// Config sets up an engine. Conn and Dir are required.
type Config struct {
	Conn     *nats.Conn
	Subjects events.Subjects
	// Partitions and Replicas default to what is stored, or else 1.
	Partitions, Replicas int
	// Domain is the JetStream domain, if the log is in one.
	Domain string
	// Dir holds the index.
	Dir string
	// Shared means that other instances may use the same log.
	Shared   bool
	Policies *settlement.Policies
	// Retain, if set, is how long a turn is kept after its last record.
	Retain time.Duration
	// AcceptDamage reads the whole log at the start, and records that whatever is
	// missing from it is lost for good.
	AcceptDamage bool
	// Subscribed, if set, spares the publishing of events that nobody would get.
	Subscribed func(subject string) bool
	// WorkerTimeout defaults to [events.DefaultWorkerTimeout].
	WorkerTimeout time.Duration
	Log           *zap.Logger
	Observer      Observer
}

// Observer hears of each commit that this instance writes, before its answers
// go out. It must be quick.
type Observer interface{ Committed(Commit) }

// Commit describes a commit. Its records are valid only during the call.
type Commit struct {
	partition.Report
	Partition int
	// Took is how long the log needed to store it.
	Took time.Duration
}

// Stats is a snapshot of an engine's load.
type Stats struct {
	// OpenTurns counts the turns with timers in the partitions that it owns.
	OpenTurns int
	// Queued counts requests, and IndexLag commits.
	Queued, IndexLag  int
	Owned, Partitions int
}

// Engine is safe for concurrent use. Once it has started, every error that it
// returns is an [*events.Error].
type Engine struct {
	c       Config
	clock   *clock
	store   *store.Store
	index   *index.Index
	runners []*runner
	// peers is nil unless the log is shared.
	peers   *cluster.Member
	wakeups *wakeups
	readers readerLimits
	// These bound the work that is done beside the runners.
	jobLoads, queryLoads, upkeeps *semaphore.Weighted

	// advanced is raised whenever a runner's status changes.
	advanced signal
	// ctx bounds the runners' work on the log. Close cancels it last.
	ctx   context.Context
	abort context.CancelFunc
	// stopping ends when Close begins.
	stopping context.Context
	stop     context.CancelFunc
	closing  atomic.Bool
	running  sync.WaitGroup
}

var errClosing = events.Errorf(events.ErrUnavailable, "the service is stopping; it is safe to try again")

// Start opens the log and the index, and returns once it can serve.
func Start(ctx context.Context, c Config) (*Engine, error) {
	c.Subjects, c.Log = cmp.Or(c.Subjects, events.DefaultSubjects), cmp.Or(c.Log, zap.NewNop())
	if c.Policies == nil {
		c.Policies = settlement.DefaultPolicies()
	}
	c.WorkerTimeout = cmp.Or(c.WorkerTimeout, events.DefaultWorkerTimeout)
	e := &Engine{c: c, clock: newClock(), readers: newReaderLimits()}
	spare := int64(max(runtime.GOMAXPROCS(0)/2, 1))
	e.jobLoads, e.queryLoads, e.upkeeps = semaphore.NewWeighted(jobLoads), semaphore.NewWeighted(2*spare), semaphore.NewWeighted(spare)
	if err := e.open(ctx); err != nil {
		return nil, err
	}
	e.ctx, e.abort = context.WithCancel(context.Background())
	e.stopping, e.stop = context.WithCancel(e.ctx)
	e.wakeups = newWakeups(e)
	if c.Shared {
		if err := e.join(); err != nil {
			return nil, errors.Join(err, e.Close(ctx))
		}
	}
	for _, r := range e.runners {
		if !c.Shared {
			r.owned.Store(true)
		}
		e.running.Go(r.run)
		e.running.Go(func() { r.keepUp(e.stopping) })
	}
	e.running.Go(e.tidyIndex)
	e.running.Go(e.timeWorkers)
	e.running.Go(func() { e.wakeups.run(e.stopping) })
	// A log that can be read but not written, as on a full disk, still serves queries.
	wait, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	_ = e.advanced.until(wait, func() bool { return e.Ready() == nil })
	if ctx.Err() != nil {
		return nil, errors.Join(ctx.Err(), e.Close(ctx))
	}
	return e, nil
}

// Ready returns nil if every partition can take a request now.
func (e *Engine) Ready() error {
	if e.closing.Load() {
		return errClosing
	}
	if err := e.index.Err(); err != nil {
		return events.Errorf(events.ErrUnavailable, "%v", err)
	}
	for _, r := range e.runners {
		switch s := r.status.Load(); {
		case s.fault != nil:
			return events.Errorf(events.ErrUnavailable, "%v", s.fault)
		case !s.leading && (e.peers == nil || !e.peers.OwnedByPeer(r.log.Partition)):
			return errNoOwner(r.log.Partition)
		}
	}
	return nil
}

// Stats returns the engine's load.
func (e *Engine) Stats() Stats {
	stats := Stats{Partitions: len(e.runners)}
	for _, r := range e.runners {
		s := r.status.Load()
		stats.Queued += r.queue.len()
		stats.IndexLag += int(s.seq - s.indexed)
		if s.leading {
			stats.Owned++
			stats.OpenTurns += s.live
		}
	}
	return stats
}

// Submit queues a request, and takes over its events. It does not block, and
// keeps the order of calls within a session. It calls done once, after the
// commit; done must be quick.
func (e *Engine) Submit(req events.Request, done func(events.Answer, error)) {
	warnings := req.Warnings // A forwarded job waits without its events.
	e.route(req.Session, partition.Job{Events: req.Events, Done: func(r partition.Result, err error) {
		if err == nil {
			r.Answer.Warnings = warnings
		}
		done(r.Answer, err)
	}})
}

// Import stores one session's records as history, without deciding again. What
// is stored already is skipped, so it is safe to repeat.
func (e *Engine) Import(ctx context.Context, records []events.Record) (events.ImportAnswer, error) {
	if len(records) == 0 {
		return events.ImportAnswer{}, nil
	}
	session := records[0].Key().Session
	for _, r := range records {
		if r.Key().Session != session {
			return events.ImportAnswer{}, events.Errorf(events.ErrMixedSessions, "import one session in each request")
		}
	}
	result, err := run(ctx, func(job partition.Job) { e.route(session, job) }, partition.Job{History: records})
	return result.Imported, err
}

func (e *Engine) runnerOf(session string) *runner { return e.runners[e.store.Partition(session)] }

func (e *Engine) route(session string, job partition.Job) {
	if r := e.runnerOf(session); r.owned.Load() || e.closing.Load() {
		r.submit(job)
	} else {
		e.forward(r.log.Partition, job)
	}
}

// Close answers what is queued, brings the index up to date and hands the
// partitions over. If ctx ends first, it gives up on the log.
func (e *Engine) Close(ctx context.Context) error {
	if e.closing.Swap(true) {
		return nil
	}
	defer e.abort()
	defer context.AfterFunc(ctx, e.abort)()
	e.stop()
	e.advanced.raise()
	for _, r := range e.runners {
		r.queue.close()
	}
	if e.peers != nil {
		// The next owner need not wait for this one's index.
		_ = e.advanced.until(ctx, func() bool { return e.Stats().Owned == 0 })
		e.peers.Leave(ctx)
	}
	e.running.Wait()
	if err := e.index.Close(); err != nil {
		return events.AsError(fmt.Errorf("close the index: %w", err))
	}
	return nil
}
