// Package cluster shares partitions out among the instances on one NATS, and
// carries requests to their owners.
//
// An instance's view of the others need not be right. A mistake costs a fenced
// commit or a request sent again, and never a wrong answer.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
)

const (
	announceEvery = 250 * time.Millisecond
	// silentAfter is how long a lease outlives its holder's last announcement.
	silentAfter = 3 * time.Second
)

// Config is what an instance joins with. Every field is required.
type Config struct {
	Conn     *nats.Conn
	Subjects events.Subjects
	// Leases holds a key for each partition.
	Leases     jetstream.KeyValue
	Partitions int
	Host       Host
	// Broadcasts holds the handler of each topic of [Member.Broadcast].
	Broadcasts map[string]func(data []byte)
	Log        *zap.Logger
}

// Host runs this instance's partitions. Its methods must be quick. Only Serve
// may call the [Member].
type Host interface {
	// CanOwn reports whether the host is fit to write a partition.
	CanOwn(partition int) bool
	// SetOwned says that this instance has gained or lost a partition's lease.
	SetOwned(partition int, owned bool)
	// PeersChanged says that another instance came, went or changed its partitions.
	PeersChanged()
	// Serve runs a forwarded request, and calls reply once. If reply fails because
	// the answer is too large, it may be called again with a smaller one.
	Serve(partition int, request []byte, reply func(answer []byte) error)
}

// Member is one instance's part in the cluster. It is safe for concurrent use.
type Member struct {
	c     Config
	id    string
	subs  []*nats.Subscription
	wake  chan struct{}
	stop  context.CancelFunc
	loops sync.WaitGroup

	mu sync.Mutex
	// held maps each partition that this instance owns to its lease's revision.
	held    map[int]uint64
	leaving bool
	peers   map[string]peer

	calls calls
}

// announcement is what an instance says of itself.
type announcement struct {
	ID      string         `json:"id"`
	Held    map[int]uint64 `json:"held"`
	Leaving bool           `json:"leaving,omitzero"`
}

type peer struct {
	announcement
	seen time.Time
}

// Join makes this instance known to the others, and starts taking its share.
func Join(c Config) (*Member, error) {
	m := &Member{
		c: c, id: uuid.NewString(), wake: make(chan struct{}, 1),
		held: map[int]uint64{}, peers: map[string]peer{}, calls: calls{waiting: map[uint64]call{}},
	}
	if err := m.subscribe(); err != nil {
		m.unsubscribe()
		return nil, fmt.Errorf("listen for other instances: %w", err)
	}
	var ctx context.Context
	ctx, m.stop = context.WithCancel(context.Background())
	// There are two loops, so that a slow lease does not hold up the announcements.
	m.loops.Go(func() { m.keepAnnouncing(ctx) })
	m.loops.Go(func() { m.balance(ctx) })
	return m, nil
}

func (m *Member) subscribe() error {
	handlers := map[string]nats.MsgHandler{
		m.subject("all", "beat"):    m.notePeer,
		m.subject(m.id, "ping"):     func(msg *nats.Msg) { m.announceOn(msg.Reply) },
		m.subject(m.id, "job.*"):    m.serve,
		m.subject(m.id, "answer.*"): m.answered,
	}
	for topic, handle := range m.c.Broadcasts {
		handlers[m.subject("all", topic)] = func(msg *nats.Msg) { handle(msg.Data) }
	}
	for subject, handle := range handlers {
		sub, err := m.c.Conn.Subscribe(subject, handle)
		if err != nil {
			return err
		}
		m.subs = append(m.subs, sub)
	}
	return nil
}

func (m *Member) unsubscribe() {
	for _, sub := range m.subs {
		_ = sub.Unsubscribe() // It fails only on a closed connection.
	}
}

func (m *Member) subject(id, name string) string {
	return string(m.c.Subjects) + ".peer." + id + "." + name
}

// Broadcast sends data at most once to every instance, this one included.
func (m *Member) Broadcast(topic string, data []byte) error {
	if !m.c.Conn.IsConnected() {
		return nats.ErrDisconnected
	}
	return m.c.Conn.Publish(m.subject("all", topic), data)
}

// Leave gives up every partition at once, and waits for forwarded requests.
func (m *Member) Leave(ctx context.Context) {
	m.mu.Lock()
	m.leaving = true
	clear(m.held)
	m.mu.Unlock()
	m.announce()
	m.calls.drain(ctx)
	m.stop()
	m.loops.Wait()
	m.unsubscribe()
	_ = m.c.Conn.FlushTimeout(time.Second) // If this fails, the instance is replaced a little later.
}

func (m *Member) keepAnnouncing(ctx context.Context) {
	ticker := time.NewTicker(announceEvery)
	defer ticker.Stop()
	for {
		m.announce()
		select {
		case <-ticker.C:
			m.calls.expire(time.Now().Add(-forwardWait))
			m.rebalance()
		case <-ctx.Done():
			return
		}
	}
}

func (m *Member) announce() { m.announceOn(m.subject("all", "beat")) }

// announceOn publishes under the lock, so that announcements leave in order.
func (m *Member) announceOn(subject string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	data, err := events.Marshal(announcement{m.id, m.held, m.leaving})
	if err == nil && m.c.Conn.IsConnected() {
		_ = m.c.Conn.Publish(subject, data) // Another follows soon.
	}
}

func (m *Member) notePeer(msg *nats.Msg) {
	var said announcement
	err := events.Unmarshal(msg.Data, &said)
	if err != nil || said.ID == m.id {
		return
	}
	m.mu.Lock()
	before, known := m.peers[said.ID]
	m.peers[said.ID] = peer{said, time.Now()}
	for n, revision := range said.Held {
		if mine, ok := m.held[n]; ok && mine < revision {
			m.release(n, "another instance took its lease")
		}
	}
	m.mu.Unlock()
	if !known {
		m.announce()
	}
	if !known || said.Leaving != before.Leaving || !maps.Equal(said.Held, before.Held) {
		m.rebalance()
		m.c.Host.PeersChanged()
	}
}

// OwnedByPeer reports whether another instance holds a partition's lease.
func (m *Member) OwnedByPeer(partition int) bool { return m.owner(partition) != "" }

// owner returns the other instance with the newest lease on a partition, if any.
func (m *Member) owner(n int) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ownerLocked(n)
}

func (m *Member) ownerLocked(n int) (id string) {
	var newest uint64
	for _, other := range m.peers {
		if other.Held[n] > newest && time.Since(other.seen) < silentAfter {
			id, newest = other.ID, other.Held[n]
		}
	}
	return id
}

// stillHolds asks an instance directly. Silence may be this one's own fault, as
// after a pause, and at the start it knows of nobody yet.
func (m *Member) stillHolds(ctx context.Context, id string, n int) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	reply, err := m.c.Conn.RequestWithContext(ctx, m.subject(id, "ping"), nil)
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var said announcement
	err = events.Unmarshal(reply.Data, &said)
	return said.Held[n] != 0, err
}
