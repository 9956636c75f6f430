package store

import (
	"context"
	"fmt"
	"slices"
)

const (
	// volumeBytes bounds what NATS reads after a crash, and what erasing one turn copies.
	volumeBytes = 64 << 20
	// volumeBlocks keeps the description of a volume within one message.
	volumeBlocks = 4096
)

// Sizes says, in bytes, how an archive is cut up.
type Sizes struct {
	// Block is measured before compression, and Volume after.
	Block, Volume int
	// Step bounds what one call of [Log.Archive] moves.
	Step int
}

var defaultSizes = Sizes{Block: 256 << 10, Volume: volumeBytes, Step: 16 << 20}

// Archive moves commits from the stream to the archive, and reports whether it
// stopped early to bound its work. It takes those before last, a commit whose
// horizon is h, in whole blocks; and every one up to due, even in a short block.
func (l *Log) Archive(ctx context.Context, h Horizon, last, due uint64) (more bool, err error) {
	if more, err = l.fill(ctx, h, last, due); err == nil {
		err = l.Tidy(ctx, h)
	}
	if err != nil {
		return false, fmt.Errorf("archive partition %d: %w", l.Partition, err)
	}
	return more, nil
}

func (l *Log) fill(ctx context.Context, h Horizon, last, due uint64) (more bool, err error) {
	t, err := l.archive.refresh(ctx)
	if err != nil || last == 0 {
		return false, err
	}
	var (
		out   *volumeWriter
		w     blockWriter
		body  []byte
		moved int
	)
	store := func() (err error) {
		if out == nil {
			out, err = l.openLast(ctx, t, h)
		}
		if err == nil {
			err = out.addBlock(ctx, &w, l.Sizes)
		}
		return err
	}
	expired := func(_ *Commit, e *Entry) bool { return !e.Kept(h) }
	for c, err := range l.Read(ctx, max(t.end+1, h.Floor), last-1, h.Lost) {
		if err != nil {
			return false, err
		}
		body = encodeArchived(body[:0], c, expired)
		if len(w.body) > 0 && len(w.body)+len(body) > l.Sizes.Block {
			moved += len(w.body)
			if err := store(); err != nil || out.full || moved >= l.Sizes.Step {
				return true, err
			}
		}
		w.add(c, body)
	}
	if len(w.body) > 0 && (w.From <= due || len(w.body) >= l.Sizes.Block) {
		return false, store()
	}
	return false, nil
}

// Tidy deletes what a new listing shows to be held twice, or to be below the floor.
// What this process has just written does not count: it may have been paused for
// so long that its volume was replaced.
func (l *Log) Tidy(ctx context.Context, h Horizon) error {
	a := &l.archive
	t, err := a.refresh(ctx)
	if err != nil {
		return err
	}
	doomed := slices.Clone(t.replaced)
	for _, id := range t.unfinished {
		if id.Generation < t.holding(id.From).Generation {
			doomed = append(doomed, id)
		}
	}
	// The last volume stays, since it says where the archive ends.
	for i := 1; i < len(t.volumes) && t.volumes[i].From <= h.Floor; i++ {
		doomed = append(doomed, t.volumes[i-1].VolumeID)
	}
	for _, id := range doomed {
		if err := a.shelf.Delete(ctx, id); err != nil {
			return fmt.Errorf("delete volume %v: %w", id, err)
		}
	}
	if t.end <= l.purged {
		return nil
	}
	if err := l.stream.Purge(ctx, t.end+1); err != nil {
		return fmt.Errorf("purge the stream up to commit %d: %w", t.end, err)
	}
	l.purged = t.end
	return nil
}

// openLast returns a writer for the volume that takes the commits after t.end.
func (l *Log) openLast(ctx context.Context, t *table, h Horizon) (*volumeWriter, error) {
	a := &l.archive
	if len(t.volumes) == 0 {
		return a.openEmpty(ctx, VolumeID{From: 1})
	}
	v := t.volumes[len(t.volumes)-1]
	out, err := a.writer(ctx, v)
	switch {
	case err != nil:
		return nil, err
	case out.full:
		if err := a.shelf.Finish(ctx, out.id); err != nil {
			return nil, fmt.Errorf("finish volume %v: %w", out.id, err)
		}
		return a.openEmpty(ctx, VolumeID{From: t.end + 1})
	case !out.moved:
		return out, nil
	}
	// An erasure was cut short, or is running elsewhere.
	e, err := l.Erasure(ctx, h)
	if err != nil {
		return nil, err
	}
	if out, err = a.rewrite(ctx, v, e); err == nil && out.end(out.id) != t.end {
		err = ErrFenced
	}
	return out, err
}

// volumeWriter appends to a volume, for as long as nobody else has.
type volumeWriter struct {
	archive *archive
	id      VolumeID
	description
}

func (a *archive) writer(ctx context.Context, v *volume) (*volumeWriter, error) {
	d, err := a.describe(ctx, v)
	if err != nil {
		return nil, err
	}
	w := &volumeWriter{a, v.VolumeID, *d}
	w.blocks = slices.Clip(w.blocks)
	if w.last == 0 {
		err = w.append(ctx, Label{Kind: labelOpened}, nil)
	}
	return w, err
}

func (a *archive) open(ctx context.Context, id VolumeID) (*volumeWriter, error) {
	if err := a.shelf.Create(ctx, id); err != nil {
		return nil, fmt.Errorf("create volume %v: %w", id, err)
	}
	return a.writer(ctx, &volume{VolumeID: id})
}

// openEmpty begins a volume, unless another process has got further.
func (a *archive) openEmpty(ctx context.Context, id VolumeID) (*volumeWriter, error) {
	w, err := a.open(ctx, id)
	if err == nil && w.last > 1 {
		err = ErrFenced
	}
	return w, err
}

func (w *volumeWriter) append(ctx context.Context, label Label, data []byte) error {
	label.Position = w.last + 1
	if err := w.archive.shelf.Append(ctx, w.id, label, data); err != nil {
		return fmt.Errorf("append to volume %v: %w", w.id, err)
	}
	w.last, w.bytes = label.Position, w.bytes+uint64(len(data))
	w.note(label)
	return nil
}

// addBlock stores a block, and ends the volume if that fills it. The next one is
// begun only from a new listing, which shows that this one counts.
func (w *volumeWriter) addBlock(ctx context.Context, b *blockWriter, sizes Sizes) error {
	label, data, err := b.take()
	if err == nil {
		err = w.append(ctx, label, data)
	}
	if err == nil && (w.bytes >= uint64(sizes.Volume) || len(w.blocks) >= volumeBlocks) {
		err = w.append(ctx, Label{Kind: labelFull}, nil)
	}
	return err
}
