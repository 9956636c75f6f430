package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/turnkeeper/turnkeeper/events"
)

const (
	// ScrubBytes is how much padding gets a commit out of the stream's files. NATS
	// keeps the bytes of purged messages until the last one of their file is
	// purged too, and a file holds at most 8 MiB.
	ScrubBytes = 9 << 20
	// MaxPadding is the most that one commit takes.
	MaxPadding = 128 << 10
)

// noise does not compress, so that it also fills the files that replicate the stream.
var noise = sync.OnceValue(func() []byte {
	b := make([]byte, MaxPadding)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // It never fails.
	return b
})

func padding(size int) []byte {
	if size == 0 {
		return nil
	}
	return noise()[:size]
}

// Tombstone deletes a turn. It outlives the turn, so it does not hold its name.
type Tombstone struct {
	// Range spans the turn's commits.
	Range
	Digest uint64
}

// Digest stands for a turn's name.
func Digest(key events.Key) uint64 {
	sum := sha256.Sum256(appendField(appendField(make([]byte, 0, 128), key.Session), key.Turn))
	return binary.BigEndian.Uint64(sum[:])
}

// Deleted is a set of turns, by digest.
type Deleted map[uint64]Range

// Add puts the turns of some tombstones in the set.
func (d Deleted) Add(tombstones []Tombstone) Deleted {
	for _, t := range tombstones {
		if r, again := d[t.Digest]; again {
			t.Range = Range{min(r.From, t.From), max(r.To, t.To)}
		}
		d[t.Digest] = t.Range
	}
	return d
}

// Has reports whether the turn that has a name in a commit is in the set. A later
// turn of the same name is not.
func (d Deleted) Has(key events.Key, seq uint64) bool {
	if len(d) == 0 {
		return false
	}
	r := d[Digest(key)]
	return r.From <= seq && seq <= r.To
}

// Erasure is the work of taking deleted turns off the disk.
type Erasure struct {
	// Last is the last commit that holds any of them.
	Last uint64

	horizon Horizon
	deleted Deleted
	spans   Ranges
}

// Erasure reads the tombstones of the turns that a horizon has yet to erase.
func (l *Log) Erasure(ctx context.Context, h Horizon) (*Erasure, error) {
	var tombstones []Tombstone
	for c, err := range l.Fetch(ctx, slices.DeleteFunc(slices.Clone(h.Erasing), h.Lost.Contains)) {
		if err != nil {
			return nil, err
		}
		tombstones = append(tombstones, c.Tombstones...)
	}
	slices.SortFunc(tombstones, func(a, b Tombstone) int { return cmp.Compare(a.From, b.From) })
	e := &Erasure{horizon: h, deleted: Deleted{}.Add(tombstones)}
	for _, t := range tombstones {
		if len(e.spans) == 0 || t.From > e.Last+1 {
			e.spans = append(e.spans, t.Range)
		}
		e.Last = max(e.Last, t.To)
		e.spans[len(e.spans)-1].To = e.Last
	}
	return e, nil
}

func (e *Erasure) touches(r Range) bool {
	return slices.ContainsFunc(e.spans, func(s Range) bool { return s.From <= r.To && r.From <= s.To })
}

// excuses reports whether the log has agreed to go on without a block.
func (e *Erasure) excuses(block Label) bool {
	return block.To < e.horizon.Floor || e.horizon.Lost.Contains(block.To)
}

func (e *Erasure) takes(c *Commit, entry *Entry) bool {
	return !entry.Erased && (entry.First < e.horizon.Floor || e.deleted.Has(entry.Key, c.Seq))
}

// Erase rewrites the volumes that hold deleted turns. The archive must have
// reached e.Last.
//
// It goes from the newest volume to the oldest, so that a reader, who goes the
// other way, never meets the end of a turn without its start.
func (l *Log) Erase(ctx context.Context, e *Erasure) error {
	t, err := l.archive.refresh(ctx)
	if err == nil && t.end < e.Last && e.Last >= e.horizon.Floor {
		err = fmt.Errorf("commit %d is not archived yet", e.Last)
	}
	if err == nil {
		err = l.eraseVolumes(ctx, t, e)
	}
	if err != nil {
		return fmt.Errorf("erase turns from partition %d: %w", l.Partition, err)
	}
	return nil
}

func (l *Log) eraseVolumes(ctx context.Context, t *table, e *Erasure) error {
	for _, v := range slices.Backward(t.volumes) {
		if !e.touches(Range{v.From, t.before(v.From)}) {
			continue
		}
		// A copy that another run began may have kept turns that were deleted since.
		for {
			holds, err := l.archive.holds(ctx, v, e)
			if err != nil {
				return err
			}
			if !holds {
				break
			}
			out, err := l.archive.rewrite(ctx, v, e)
			if err == nil {
				err = l.Tidy(ctx, e.horizon)
			}
			if err != nil {
				return err
			}
			v = &volume{VolumeID: out.id}
		}
	}
	return l.Tidy(ctx, e.horizon)
}

// holds reports whether a volume has records to erase. A block that cannot be
// read counts, since its bytes are on the disk all the same.
func (a *archive) holds(ctx context.Context, v *volume, e *Erasure) (bool, error) {
	d, err := a.describe(ctx, v)
	if err != nil {
		return false, err
	}
	for _, label := range d.blocks {
		if !e.touches(label.Range) {
			continue
		}
		data, b, err := a.fetch(ctx, v.VolumeID, label)
		switch {
		case isGone(err) && (len(data) > 0 || !e.excuses(label)):
			return true, nil
		case err != nil && !isGone(err):
			return false, err
		}
		for _, c := range b {
			if slices.ContainsFunc(c.Entries, func(entry Entry) bool { return e.takes(c, &entry) }) {
				return true, nil
			}
		}
	}
	return false, nil
}

// fetch reads a block past the cache.
func (a *archive) fetch(ctx context.Context, v VolumeID, label Label) (data []byte, b block, err error) {
	for _, sure := range []bool{false, true} {
		if data, err = a.shelf.Get(ctx, v, label.Position, sure); err == nil {
			b, _, err = decodeBlock(label, data)
		}
		if err == nil {
			break
		}
	}
	return data, b, err
}

// rewrite copies a volume to its next generation, without the deleted turns, and
// returns the writer of that. It goes on from wherever an earlier copy got to.
func (a *archive) rewrite(ctx context.Context, v *volume, e *Erasure) (*volumeWriter, error) {
	old, err := a.writer(ctx, v)
	if err == nil && !old.full && !old.moved {
		err = old.append(ctx, Label{Kind: labelMoved}, nil)
	}
	if err != nil {
		return nil, err
	}
	out, err := a.open(ctx, VolumeID{v.From, v.Generation + 1})
	if err != nil {
		return nil, err
	}
	if out.copied {
		return nil, ErrFenced // Another process has finished it, and this one's listing is old.
	}
	for _, label := range old.blocks {
		if label.To > out.end(out.id) {
			if err := a.copyBlock(ctx, v.VolumeID, label, out, e); err != nil {
				return nil, err
			}
		}
	}
	if old.full && !out.full {
		err = out.append(ctx, Label{Kind: labelFull}, nil)
	}
	if err == nil {
		err = out.append(ctx, Label{Kind: labelCopied}, nil)
	}
	if err == nil && out.full {
		err = a.shelf.Finish(ctx, out.id)
	}
	return out, err
}

// copyBlock leaves a block that cannot be read behind only if its loss has been
// accepted. Until then a backup or another replica may have it.
func (a *archive) copyBlock(ctx context.Context, from VolumeID, label Label, out *volumeWriter, e *Erasure) error {
	data, b, err := a.fetch(ctx, from, label)
	switch {
	case isGone(err) && e.excuses(label):
		data, err = nil, nil // The label stays, since the next volume begins after it.
	case isGone(err):
		return &LostError{a.partition, label.From}
	case err == nil && e.touches(label.Range):
		var w blockWriter
		for _, c := range b {
			w.add(c, encodeArchived(nil, c, e.takes))
		}
		_, data, err = w.take()
	}
	if err != nil {
		return err
	}
	return out.append(ctx, label, data)
}
