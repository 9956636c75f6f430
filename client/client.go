package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
)

// Errors that the client makes itself. The service's are [*events.Error].
var (
	ErrClosed     = errors.New("the Turnkeeper client is closed")
	ErrBufferFull = errors.New("the buffer of events waiting for Turnkeeper is full")
	// ErrStale means that a decision was withdrawn, or that another worker took it.
	ErrStale = errors.New("the decision is no longer pending")
)

// Options configure a [Client]. The zero value works.
type Options struct {
	// Runtime names this runtime. Turns that the client starts carry the name,
	// and the client handles the decisions of turns that carry it.
	Runtime string
	// Subjects is the service's subject prefix, if it is not the default.
	Subjects events.Subjects
	// Owns is for a runtime whose turns each live in one process. If it is set
	// the client shares no queue group: it handles every decision of the turns
	// for which Owns is true, and no others. It must not block.
	Owns func(events.Key) bool
	// ClaimTimeout is how long a send waits for a verdict before it goes out
	// without one. The default is one second.
	ClaimTimeout time.Duration
	// MaxBuffered bounds the bytes of events that await an answer. The default
	// is 64 MiB. From three quarters of it new turns are dropped whole, which
	// leaves room for those under way to end.
	MaxBuffered int
	// SweepEvery is the time between reads of the pending decisions, which find
	// those that a restart of the service kept from being published. The default
	// is five seconds.
	SweepEvery time.Duration
	// OnError gets what no caller waits for: a [*DroppedError], a handler's
	// error, the start of an outage. It may be called from several goroutines at
	// once and must not block. The default writes to [slog.Default].
	OnError func(error)
}

// remembered is how many turns, decisions or drafts each of a client's caches holds.
const remembered = 1 << 15

func newCache[K comparable, V any]() *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](remembered) // It refuses only a size below one.
	return cache
}

// Client is one runtime's link to Turnkeeper. It is safe for concurrent use.
type Client struct {
	link    *link
	opts    Options
	running runningAttempts
	worker  worker
	outage  outage
	// ofBot is true for a Bot's client, and is set before Handle.
	ofBot bool

	// ctx ends when Close has waited long enough. tasks counts every goroutine.
	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
	// jobs hands work to the spare goroutines. It is closed with the client.
	jobs  chan func()
	spare atomic.Int32

	mu         sync.Mutex
	queues     map[string]*queue                 // by session; only those with events
	buffered   int                               // bytes in all queues
	shed       *lru.Cache[events.Key, struct{}]  // turns that were dropped whole
	ownReplies *lru.Cache[events.Key, *ownReply] // by turn
	dispatcher *dispatcher                       // nil until Handle
	busy       int                               // queues and handlers at work
	idle       chan struct{}                     // made by Close; closed when busy falls to zero
	closed     bool
}

// New returns a client on conn, which the caller closes after the client. The
// service need not be up yet. Make conn with nats.MaxReconnects(-1), so that it
// outlasts any outage.
func New(conn *nats.Conn, opts Options) *Client {
	opts.Subjects = cmp.Or(opts.Subjects, events.DefaultSubjects)
	opts.ClaimTimeout = cmp.Or(opts.ClaimTimeout, time.Second)
	opts.MaxBuffered = cmp.Or(opts.MaxBuffered, 64<<20)
	opts.SweepEvery = cmp.Or(opts.SweepEvery, 5*time.Second)
	if opts.OnError == nil {
		opts.OnError = func(err error) { slog.Warn("turnkeeper client", "error", err) }
	}
	c := &Client{opts: opts, jobs: make(chan func()), queues: map[string]*queue{}, shed: newCache[events.Key, struct{}]()}
	c.ownReplies = newCache[events.Key, *ownReply]()
	c.outage.grace = min(opts.ClaimTimeout, time.Second)
	c.ctx, c.stop = context.WithCancel(context.Background())
	c.link = newLink(c.ctx, conn, &c.tasks)
	return c
}

// Close stops listening for decisions, and waits until every event is answered
// and every handler has returned. If ctx ends first it cancels the handlers,
// drops what is left and says so; other workers then take over its turns.
// It must not be called from a handler.
func (c *Client) Close(ctx context.Context) error {
	if d := c.listener(); d != nil {
		d.stopListening()
	}
	c.mu.Lock()
	if c.idle == nil {
		c.idle = make(chan struct{})
		c.closeIfIdle()
	}
	idle := c.idle
	c.mu.Unlock()

	select {
	case <-idle:
	case <-ctx.Done():
	}

	c.mu.Lock()
	c.markClosed()
	busy, unsent := c.busy, 0
	for _, q := range c.queues {
		unsent += len(q.items)
	}
	c.mu.Unlock()
	c.stop()
	c.tasks.Wait()
	c.leave()
	if busy > 0 {
		return fmt.Errorf("close with work left and %d events unanswered: %w", unsent, ctx.Err())
	}
	return nil
}

// work runs f as something that Close waits for. The caller holds c.mu and has
// seen that the client is open.
func (c *Client) work(f func()) {
	c.busy++
	select {
	case c.jobs <- f:
	default:
		c.tasks.Go(func() { c.runJobs(f) })
	}
}

// spareGoroutines is how many goroutines may wait for another job. Reuse saves
// growing a new stack for each request.
const spareGoroutines = 128

func (c *Client) runJobs(job func()) {
	for {
		job()
		c.mu.Lock()
		c.busy--
		c.closeIfIdle()
		c.mu.Unlock()
		if c.spare.Add(1) > spareGoroutines {
			c.spare.Add(-1)
			return
		}
		next, open := <-c.jobs
		c.spare.Add(-1)
		if !open {
			return
		}
		job = next
	}
}

// spawn is work for a caller without the lock. It reports whether the client was open.
func (c *Client) spawn(f func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.work(f)
	}
	return !c.closed
}

func (c *Client) closeIfIdle() {
	if c.idle != nil && c.busy == 0 && !c.closed {
		c.markClosed()
		close(c.idle)
	}
}

func (c *Client) markClosed() {
	if !c.closed {
		c.closed = true
		close(c.jobs)
	}
}

func (c *Client) listener() *dispatcher {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dispatcher
}
