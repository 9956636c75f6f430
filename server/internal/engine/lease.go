package engine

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

	"github.com/turnkeeper/turnkeeper/server/internal/partition"
)

const (
	leaseTimeout = time.Second
	// greetFor is how long a new instance listens before it takes anything.
	greetFor = 50 * time.Millisecond
	// freeFor is how long a partition waits for the instance whose turn it is.
	freeFor = time.Second
)

// balance takes and gives up partitions until they are spread evenly.
//
// A lease is a key in NATS KV that names its holder, and is written only when it
// changes hands. Heartbeats keep it alive. So a KV election never ends one, and
// no two clocks are compared.
func (p *peers) balance(ctx context.Context) {
	freeSince := map[int]time.Time{}
	for running := sleep(ctx, greetFor); running; {
		var taking errgroup.Group
		for _, n := range p.plan(freeSince) {
			taking.Go(func() error { return p.take(ctx, n) })
		}
		if err := taking.Wait(); err != nil {
			p.engine.c.Log.Debug("a lease was not taken", zap.Error(err))
		}
		select {
		case <-p.wake:
		case <-ctx.Done():
			running = false
		}
	}
}

// plan gives up what this instance should not hold, and returns what it should take.
func (p *peers) plan(freeSince map[int]time.Time) (take []int) {
	p.mu.Lock()
	held := len(p.held)
	defer func() {
		released := len(p.held) < held
		if p.mu.Unlock(); released {
			p.announce()
		}
	}()
	if p.leaving || !p.engine.c.Conn.IsConnected() {
		return nil
	}
	maps.DeleteFunc(p.others, func(_ string, other peer) bool { return time.Since(other.heard) > silentAfter })
	loads := map[string]int{p.id: held}
	for _, other := range p.others {
		if !other.Leaving {
			loads[other.ID] = len(other.Held)
		}
	}
	// Instances that see the same heartbeats work out the same moves.
	ids := slices.Sorted(maps.Keys(loads))
	byLoad := func(a, b string) int { return loads[a] - loads[b] }
	for n, r := range p.engine.runners {
		_, mine := p.held[n]
		if mine || p.holder(n) != "" {
			delete(freeSince, n)
			continue
		}
		if freeSince[n].IsZero() {
			freeSince[n] = time.Now()
		}
		idlest := slices.MinFunc(ids, byLoad)
		loads[idlest]++
		if (idlest == p.id || time.Since(freeSince[n]) > freeFor) && !errors.Is(r.status.Load().fault, partition.ErrDamage) {
			take = append(take, n)
		}
	}
	if len(freeSince) == 0 && slices.MaxFunc(ids, byLoad) == p.id && held > loads[slices.MinFunc(ids, byLoad)]+1 {
		p.release(slices.Max(slices.Collect(maps.Keys(p.held))), "another instance has less to do")
	}
	return take
}

// take writes this instance into a lease whose holder is gone or has let go.
func (p *peers) take(ctx context.Context, n int) error {
	state, key := p.engine.store.State, "lease."+strconv.Itoa(n)
	get, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	var revision uint64
	switch lease, err := state.Get(get, key); {
	case err == nil:
		if held, err := p.stillHolds(ctx, string(lease.Value()), n); held || err != nil {
			return err
		}
		revision = lease.Revision()
	case !errors.Is(err, jetstream.ErrKeyNotFound):
		return err
	}

	put, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	var err error
	if revision == 0 {
		revision, err = state.Create(put, key, []byte(p.id))
	} else {
		revision, err = state.Update(put, key, []byte(p.id), revision)
	}
	if err != nil {
		return err
	}
	p.mu.Lock()
	if !p.leaving {
		p.held[n] = revision
		p.engine.runners[n].own(true)
		p.engine.runners[n].logger.Info("owning the partition")
	}
	p.mu.Unlock()
	p.announce()
	return nil
}

// release is called with the lock held.
func (p *peers) release(n int, why string) {
	delete(p.held, n)
	p.engine.runners[n].own(false)
	p.engine.runners[n].logger.Info("giving up the partition", zap.String("why", why))
}
