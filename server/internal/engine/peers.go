package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
)

const (
	beatEvery = 250 * time.Millisecond
	// silentAfter is how long a lease outlives its holder's last heartbeat.
	silentAfter = 3 * time.Second
)

// peers is one instance's view of the others. It need not be right: a mistake
// costs a fenced commit or a request sent again, and never a wrong answer.
type peers struct {
	engine *Engine
	id     string
	subs   []*nats.Subscription
	wake   chan struct{}
	stop   context.CancelFunc
	loops  sync.WaitGroup

	mu sync.Mutex
	// held maps each partition that this instance owns to its lease's revision.
	held    map[int]uint64
	leaving bool
	others  map[string]peer

	calls calls
}

// heartbeat is what an instance says of itself.
type heartbeat struct {
	ID      string         `json:"id"`
	Held    map[int]uint64 `json:"held"`
	Leaving bool           `json:"leaving,omitzero"`
}

type peer struct {
	heartbeat
	heard time.Time
}

func newPeers(e *Engine) (*peers, error) {
	p := &peers{
		engine: e, id: uuid.NewString(), wake: make(chan struct{}, 1),
		held: map[int]uint64{}, others: map[string]peer{}, calls: calls{waiting: map[uint64]call{}},
	}
	for subject, handle := range map[string]nats.MsgHandler{
		p.subject("all", "beat"):    p.hear,
		p.subject(p.id, "ping"):     func(m *nats.Msg) { p.beat(m.Reply) },
		p.subject(p.id, "job.*"):    p.serve,
		p.subject(p.id, "answer.*"): p.answered,
	} {
		sub, err := e.c.Conn.Subscribe(subject, handle)
		if err != nil {
			p.unsubscribe()
			return nil, fmt.Errorf("listen for other instances: %w", err)
		}
		p.subs = append(p.subs, sub)
	}
	return p, nil
}

func (p *peers) subject(id, name string) string {
	return string(p.engine.c.Subjects) + ".peer." + id + "." + name
}

// start runs two loops, so that a slow lease does not silence the heartbeat.
func (p *peers) start() {
	var ctx context.Context
	ctx, p.stop = context.WithCancel(context.Background())
	p.loops.Go(func() {
		for p.announce(); sleep(ctx, beatEvery); p.announce() {
			p.calls.expire(time.Now().Add(-forwardWait))
			nudge(p.wake)
		}
	})
	p.loops.Go(func() { p.balance(ctx) })
}

// close gives up every partition at once, and waits for forwarded requests.
func (p *peers) close(ctx context.Context) {
	p.mu.Lock()
	p.leaving = true
	clear(p.held)
	p.mu.Unlock()
	p.announce()
	for p.calls.len() > 0 && sleep(ctx, 10*time.Millisecond) {
		continue
	}
	p.stop()
	p.loops.Wait()
	p.unsubscribe()
	p.calls.close()
	_ = p.engine.c.Conn.FlushTimeout(time.Second) // Unheard, this instance is replaced a little later.
}

func (p *peers) unsubscribe() {
	for _, sub := range p.subs {
		_ = sub.Unsubscribe() // It fails only on a closed connection.
	}
}

func (p *peers) announce() { p.beat(p.subject("all", "beat")) }

// beat publishes under the lock, so that heartbeats leave in the order of their news.
func (p *peers) beat(subject string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if data, err := events.Marshal(heartbeat{p.id, p.held, p.leaving}); err == nil && p.engine.c.Conn.IsConnected() {
		_ = p.engine.c.Conn.Publish(subject, data) // Another follows soon.
	}
}

func (p *peers) hear(m *nats.Msg) {
	var b heartbeat
	if events.Unmarshal(m.Data, &b) != nil || b.ID == p.id {
		return
	}
	p.mu.Lock()
	before, known := p.others[b.ID]
	p.others[b.ID] = peer{b, time.Now()}
	for n, revision := range b.Held {
		if mine, ok := p.held[n]; ok && mine < revision {
			p.release(n, "another instance took its lease")
		}
	}
	p.mu.Unlock()
	if !known {
		p.announce()
	}
	if !known || b.Leaving != before.Leaving || !maps.Equal(b.Held, before.Held) {
		nudge(p.wake)
		p.engine.advanced.raise()
	}
}

// owner returns the other instance with the newest lease on a partition, if any.
func (p *peers) owner(n int) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.holder(n)
}

func (p *peers) holder(n int) (id string) {
	var newest uint64
	for _, other := range p.others {
		if other.Held[n] > newest && time.Since(other.heard) < silentAfter {
			id, newest = other.ID, other.Held[n]
		}
	}
	return id
}

// stillHolds asks an instance directly. Silence may be this one's own fault, as
// after a pause, and at the start it has heard nobody yet.
func (p *peers) stillHolds(ctx context.Context, id string, n int) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	reply, err := p.engine.c.Conn.RequestWithContext(ctx, p.subject(id, "ping"), nil)
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var b heartbeat
	err = events.Unmarshal(reply.Data, &b)
	return b.Held[n] != 0, err
}
