package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
)

const (
	leaseTimeout = time.Second
	// listenFirst is how long a new instance listens before it takes anything.
	listenFirst = 50 * time.Millisecond
	// freeFor is how long a partition waits for the instance whose turn it is.
	freeFor = time.Second
)

// balance takes and gives up partitions until they are spread evenly.
//
// A lease is a key in NATS KV that names its holder, and is written only when it
// changes hands. Announcements keep it alive. So a KV election never ends one,
// and no two clocks are compared.
func (m *Member) balance(ctx context.Context) {
	select {
	case <-time.After(listenFirst):
	case <-ctx.Done():
	}
	freeSince := map[int]time.Time{}
	for ctx.Err() == nil {
		wanted, released := m.plan(freeSince)
		if released {
			m.announce()
		}
		var taking errgroup.Group
		for _, n := range wanted {
			taking.Go(func() error { return m.take(ctx, n) })
		}
		if err := taking.Wait(); err != nil {
			m.c.Log.Debug("a lease was not taken", zap.Error(err))
		}
		select {
		case <-m.wake:
		case <-ctx.Done():
		}
	}
}

func (m *Member) rebalance() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// plan returns the partitions that this instance should take, and gives up one
// if it has too many.
func (m *Member) plan(freeSince map[int]time.Time) (wanted []int, released bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.leaving || !m.c.Conn.IsConnected() {
		return nil, false
	}
	loads := map[string]int{m.id: len(m.held)}
	for id, other := range m.peers {
		switch {
		case time.Since(other.seen) > silentAfter:
			delete(m.peers, id)
			m.c.Host.PeersChanged()
		case !other.Leaving:
			loads[id] = len(other.Held)
		}
	}
	// Instances that see the same announcements work out the same moves.
	ids := slices.Sorted(maps.Keys(loads))
	byLoad := func(a, b string) int { return loads[a] - loads[b] }
	for n := range m.c.Partitions {
		_, mine := m.held[n]
		if mine || m.ownerLocked(n) != "" {
			delete(freeSince, n)
			continue
		}
		if freeSince[n].IsZero() {
			freeSince[n] = time.Now()
		}
		idlest := slices.MinFunc(ids, byLoad)
		loads[idlest]++
		if (idlest == m.id || time.Since(freeSince[n]) > freeFor) && m.c.Host.CanOwn(n) {
			wanted = append(wanted, n)
		}
	}
	released = len(freeSince) == 0 && slices.MaxFunc(ids, byLoad) == m.id && len(m.held) > loads[slices.MinFunc(ids, byLoad)]+1
	if released {
		m.release(slices.Max(slices.Collect(maps.Keys(m.held))), "another instance has less to do")
	}
	return wanted, released
}

// take writes this instance into a lease whose holder is gone or has given it up.
func (m *Member) take(ctx context.Context, n int) error {
	key := "lease." + strconv.Itoa(n)
	get, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	var revision uint64
	lease, err := m.c.Leases.Get(get, key)
	switch {
	case err == nil:
		held, err := m.stillHolds(ctx, string(lease.Value()), n)
		if held || err != nil {
			return err
		}
		revision = lease.Revision()
	case !errors.Is(err, jetstream.ErrKeyNotFound):
		return err
	}

	put, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	if revision == 0 {
		revision, err = m.c.Leases.Create(put, key, []byte(m.id))
	} else {
		revision, err = m.c.Leases.Update(put, key, []byte(m.id), revision)
	}
	if err != nil {
		return err
	}
	m.mu.Lock()
	if !m.leaving {
		m.held[n] = revision
		m.c.Host.SetOwned(n, true)
		m.c.Log.Info("owning the partition", zap.Int("partition", n))
	}
	m.mu.Unlock()
	m.announce()
	return nil
}

// release is called with the lock held.
func (m *Member) release(n int, why string) {
	delete(m.held, n)
	m.c.Host.SetOwned(n, false)
	m.c.Log.Info("giving up the partition", zap.Int("partition", n), zap.String("why", why))
}
