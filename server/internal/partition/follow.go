package partition

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/index"
	"github.com/turnkeeper/turnkeeper/projector"
	"github.com/turnkeeper/turnkeeper/store"
)

// These bound one call of [Partition.Follow].
const (
	followBytes = 8 << 20
	followTurns = 4096
)

// ErrDamage means that commits are gone, and nobody has agreed to go on without
// them. A turn that they held would look new, and could be answered twice.
var ErrDamage = errors.New("the log is damaged")

func damageError(cause error) error {
	return fmt.Errorf("%w: %w; run turnkeeper verify, then restore a backup or start once with --accept-damage", ErrDamage, cause)
}

// Open resumes from the index's checkpoint, reading only the commits of live
// turns. The partition then follows.
func Open(ctx context.Context, c Config) (*Partition, error) {
	p := &Partition{c: c, turns: map[events.Key]*turn{}, workers: map[string]int{}}
	head, _, err := c.Log.Head(ctx)
	if err != nil {
		return nil, err
	}
	if p.indexed, err = c.Index.Checkpoint(c.Log.Partition); err != nil {
		return nil, err
	}
	if err := p.checkIndex(ctx, head); err != nil {
		return nil, err
	}
	p.seq, p.sum = p.indexed.Seq, p.indexed.Sum
	p.setHorizon(head.Horizon)
	return p, p.loadLive(ctx)
}

// checkIndex compares the checkpoint with the log. An index that has seen more
// than the log holds is the only witness of a cut tail.
func (p *Partition) checkIndex(ctx context.Context, head *store.Commit) error {
	at := p.indexed
	if seen := max(at.Seq, at.Witnessed); seen > head.Seq {
		return damageError(fmt.Errorf("partition %d ends at commit %d but the index has seen commit %d, so its tail was cut or an older copy restored",
			p.c.Log.Partition, head.Seq, seen))
	}
	if at.Seq < head.Floor {
		return nil
	}
	switch c, err := p.c.Log.Get(ctx, at.Seq); {
	case err == nil && c.Sum == at.Sum:
		return nil
	case store.IsLost(err) && !head.Lost.Contains(at.Seq):
		if dropped, err := p.belowFloor(ctx, at.Seq); dropped || err != nil {
			return err
		}
		return damageError(err)
	case err != nil && !store.IsLost(err):
		return err
	}
	p.c.Logger.Warn("rebuilding the index, which does not match the log")
	p.indexed = index.Checkpoint{}
	return p.c.Index.Reset(p.c.Log.Partition)
}

// belowFloor reports whether retention has dropped a commit by now.
func (p *Partition) belowFloor(ctx context.Context, seq uint64) (bool, error) {
	head, _, err := p.c.Log.Head(ctx)
	return err == nil && seq < head.Floor, err
}

// loadLive reads each commit that live turns need once, however many share it.
func (p *Partition) loadLive(ctx context.Context) error {
	refs, err := p.c.Index.Live(ctx, p.c.Log.Partition)
	if err != nil {
		return err
	}
	var seqs []uint64
	for _, ref := range refs {
		if ref.ID.First() >= p.horizon.Floor {
			p.turns[ref.Key] = &turn{Ref: ref, state: projector.New(ref.Key)}
			p.live++
			seqs = append(seqs, ref.Commits...)
		}
	}
	slices.Sort(seqs)
	lost := map[uint64]error{}
	// read counts the commits of each turn that have been folded.
	read := make(map[*turn]int, len(p.turns))
	for c, err := range p.c.Log.Fetch(ctx, slices.Compact(seqs)) {
		if gone, ok := errors.AsType[*store.LostError](err); ok {
			lost[gone.Seq] = err
			continue
		}
		if err == nil {
			err = p.foldLive(c, read)
		}
		if err != nil {
			return err
		}
	}
	for _, ref := range refs {
		t := p.turns[ref.Key]
		if t == nil || t.Damaged {
			continue
		}
		switch i := slices.IndexFunc(t.Commits, func(seq uint64) bool { return lost[seq] != nil }); {
		case i >= 0:
			p.damage(t, lost[t.Commits[i]])
		case read[t] < len(t.Commits):
			p.drop(t) // It has been erased, and its tombstone is still to come.
		default:
			p.refresh(t)
			p.rest(t)
		}
	}
	p.evict()
	return nil
}

// foldLive gives each live turn its entries of a commit, if that is its next.
func (p *Partition) foldLive(c *store.Commit, read map[*turn]int) error {
	for i := range c.Entries {
		e := &c.Entries[i]
		t := p.turns[e.Key]
		if t == nil {
			continue
		}
		if n := read[t]; n < len(t.Commits) && t.Commits[n] == c.Seq {
			read[t]++
		}
		if n := read[t]; n > 0 && t.Commits[n-1] == c.Seq {
			records, err := decode(&p.decoder, e)
			if err != nil {
				return err
			}
			p.fold(t, e, records)
		}
	}
	return nil
}

// Follow folds some of the commits that the partition has not seen, and reports
// whether it reached the end of the log.
func (p *Partition) Follow(ctx context.Context) (atEnd bool, err error) {
	if last, err := p.c.Log.Last(ctx); err != nil || last == p.seq {
		return err == nil, err
	}
	head, last, err := p.c.Log.Head(ctx)
	switch {
	case err != nil:
		return false, err
	case head.Seq < last:
		return false, damageError(&store.LostError{Partition: p.c.Log.Partition, Seq: last})
	case last < p.seq:
		return false, damageError(fmt.Errorf("partition %d has shrunk from %d commits to %d", p.c.Log.Partition, p.seq, last))
	}
	p.setHorizon(head.Horizon)
	size := 0
	for c, err := range p.c.Log.Read(ctx, max(p.seq+1, head.Floor), last, head.Lost) {
		if store.IsLost(err) {
			return false, damageError(err)
		}
		if err == nil && c.Seq > p.seq+1 && !head.Lost.Contains(c.Seq-1) && c.Seq != head.Floor {
			return false, nil // The floor has risen meanwhile, and the next call starts from it.
		}
		if err == nil {
			err = p.apply(ctx, c)
		}
		if err != nil {
			return false, err
		}
		if size += c.Size; size > followBytes || len(p.dirty) > followTurns {
			break
		}
	}
	return p.seq == last, nil
}

// apply folds a commit, whole or not at all.
func (p *Partition) apply(ctx context.Context, c *store.Commit) error {
	records := make([][]events.Record, len(c.Entries))
	for i := range c.Entries {
		e := &c.Entries[i]
		if !e.Kept(p.horizon) {
			continue
		}
		err := p.prepare(ctx, c, e)
		if err == nil {
			records[i], err = decode(&p.decoder, e)
		}
		if err != nil {
			return err
		}
	}
	for i := range c.Entries {
		if e := &c.Entries[i]; e.Kept(p.horizon) {
			t := p.turns[e.Key]
			if t == nil {
				t = p.create(e.Key)
			}
			p.fold(t, e, records[i])
			p.committed(t, c, i)
		}
	}
	p.bury(c)
	p.seq, p.sum = c.Seq, c.Sum
	p.c.Sink.Folded(c)
	return nil
}

// prepare brings the turn of an entry into memory, if it began earlier.
func (p *Partition) prepare(ctx context.Context, c *store.Commit, e *store.Entry) error {
	t, err := p.find(e.Key)
	switch {
	case err != nil || e.Damaged:
		return err
	case t != nil:
		return p.load(ctx, t)
	case e.First == c.Seq:
		return nil
	}
	// Its start is gone. Unless retention has just taken it, the turn proves damaged.
	dropped, err := p.belowFloor(ctx, e.First)
	if dropped {
		return ErrDeleted
	}
	return err
}
