package partition

import (
	"context"

	"github.com/turnkeeper/turnkeeper/internal/index"
)

// maxCacheSize bounds the records behind the cached turns.
const maxCacheSize = 16 << 20

// Dirty counts the turns that wait for the next [Partition.Flush].
func (p *Partition) Dirty() int { return len(p.dirty) }

// Indexed returns the last commit that the index holds.
func (p *Partition) Indexed() uint64 { return p.indexed.Seq }

// Stale reports whether the index lacks anything.
func (p *Partition) Stale() bool { return len(p.dirty) > 0 || p.indexed != p.checkpoint() }

func (p *Partition) checkpoint() index.Checkpoint {
	return index.Checkpoint{Log: p.c.Log.ID, Seq: p.seq, Sum: p.sum, Floor: p.horizon.Floor}
}

// Flush returns what the index lacks. The caller writes it, from any goroutine,
// and calls [Partition.Flushed] before it flushes again.
func (p *Partition) Flush(ctx context.Context) (*index.Batch, error) {
	b := &index.Batch{Partition: p.c.Log.Partition, Checkpoint: p.checkpoint(), Rows: make([]index.Row, 0, len(p.dirty))}
	b.Tombstones, b.Forget = p.deletions.tombstones, p.deletions.forgotten > 0
	// The commits that were dropped unseen may have held a forget.
	b.Forget = b.Forget || p.indexed.Seq > 0 && p.indexed.Seq+1 < p.horizon.Floor && p.indexed.Floor < p.horizon.Floor
	for _, t := range p.dirty {
		if t.dropped {
			continue
		}
		if err := p.load(ctx, t); err != nil {
			return nil, err
		}
		row := index.Row{Ref: t.Ref}
		if !t.Damaged {
			row.View = t.state.View()
		}
		b.Rows = append(b.Rows, row)
	}
	for _, t := range p.dirty {
		t.dirty, t.flushing = false, true
	}
	p.flushing, p.dirty, p.offered = p.dirty, nil, b.Checkpoint
	p.deletions.offered = len(b.Tombstones)
	return b, nil
}

// Flushed takes the result of writing the last batch. Only now may its turns
// leave memory: before, one of them would have looked new.
func (p *Partition) Flushed(err error) {
	if err == nil {
		p.indexed = p.offered
		p.deletions.indexed()
	}
	for _, t := range p.flushing {
		if t.flushing = false; err != nil && !t.dirty {
			t.dirty, p.dirty = true, append(p.dirty, t)
		}
		p.rest(t)
	}
	p.flushing = nil
	p.evict()
}

// rest puts a turn at the front of the cache, if nothing else keeps it in memory.
func (p *Partition) rest(t *turn) {
	p.uncache(t)
	switch {
	case t.dirty || t.flushing || t.dropped:
	case !t.Live:
		t.cached, t.cachedSize = p.cache.PushFront(t), t.size
		p.cacheSize += t.size
	case t.state != nil && len(t.workers) == 0:
		// The loss of a worker comes unannounced, and needs all its turns at once.
		t.waiting = p.waiting.PushFront(t)
	}
}

func (p *Partition) uncache(t *turn) {
	if t.cached != nil {
		p.cache.Remove(t.cached)
		t.cached, p.cacheSize = nil, p.cacheSize-t.cachedSize
	}
	if t.waiting != nil {
		p.waiting.Remove(t.waiting)
		t.waiting = nil
	}
}

// evict spares the newest turn whatever its size, or one that is larger than
// the cache would be read again for each of its late events.
func (p *Partition) evict() {
	for len(p.draft.entries) == 0 && (p.cache.Len() > p.c.Cached || p.cache.Len() > 1 && p.cacheSize > maxCacheSize) {
		t, _ := p.cache.Back().Value.(*turn)
		p.uncache(t)
		delete(p.turns, t.Key)
	}
	for len(p.draft.entries) == 0 && p.waiting.Len() > p.c.Resident {
		t, _ := p.waiting.Back().Value.(*turn)
		p.uncache(t)
		t.state = nil
	}
}
