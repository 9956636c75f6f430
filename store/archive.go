package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

// listTries bounds how often the volumes are listed again because one of them
// was replaced meanwhile.
const listTries = 4

// errReplaced means that a volume that was listed has since been deleted.
var errReplaced = errors.New("the archive is being rewritten")

// archive finds commits among a shelf's volumes. The volumes describe themselves,
// so there is no catalogue that could be lost or disagree with them.
type archive struct {
	shelf     Shelf
	partition int
	blocks    *lru.Cache[blockKey, block]

	table atomic.Pointer[table]
	// outdated is true if the table may name generations that still have erased turns.
	outdated atomic.Bool
}

// table is one listing of the shelf.
type table struct {
	// volumes holds the current generation of each, oldest first.
	volumes []*volume
	// replaced holds the generations before those.
	replaced []VolumeID
	// unfinished holds the copies that are yet to replace theirs.
	unfinished []VolumeID
	// end is the last commit archived.
	end uint64
}

type volume struct {
	VolumeID
	// described is nil until a commit of the volume is wanted.
	described atomic.Pointer[description]
}

// description is a volume's [Contents], sorted out.
type description struct {
	blocks              []Label
	last, bytes         uint64
	full, moved, copied bool
}

func (d *description) note(l Label) {
	switch l.Kind {
	case labelBlock:
		d.blocks = append(d.blocks, l)
	case labelFull:
		d.full = true
	case labelMoved:
		d.moved = true
	case labelCopied:
		d.copied = true
	default:
	}
}

// end returns the last commit of a volume, or the one before it if it is empty.
func (d *description) end(v VolumeID) uint64 {
	if len(d.blocks) == 0 {
		return v.From - 1
	}
	return d.blocks[len(d.blocks)-1].To
}

// Archived returns the last commit that the archive was seen to hold.
func (l *Log) Archived() uint64 {
	if t := l.archive.table.Load(); t != nil {
		return t.end
	}
	return 0
}

// Rewritten tells the log that another process has erased turns, so that it does
// not go on reading them from its cache.
func (l *Log) Rewritten() { l.archive.outdated.Store(true) }

// known returns the last listing, which may be old.
func (a *archive) known(ctx context.Context) (*table, error) {
	if t := a.table.Load(); t != nil {
		return t, nil
	}
	return a.refresh(ctx)
}

// refresh lists the shelf.
func (a *archive) refresh(ctx context.Context) (t *table, err error) {
	outdated := a.outdated.Swap(false)
	for range listTries {
		if t, err = a.list(ctx); !errors.Is(err, errReplaced) {
			break
		}
	}
	if err != nil {
		a.outdated.CompareAndSwap(false, outdated)
		return nil, fmt.Errorf("list the archive: %w", err)
	}
	a.table.Store(t)
	return t, nil
}

func (a *archive) list(ctx context.Context) (*table, error) {
	ids, err := a.shelf.List(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(ids, func(a, b VolumeID) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Generation, b.Generation))
	})
	t := new(table)
	for _, id := range ids {
		v, n := a.recall(id), len(t.volumes)
		if n == 0 || t.volumes[n-1].From != id.From {
			t.volumes = append(t.volumes, v)
			continue
		}
		// Only its own marker makes a copy count, so a stale answer errs towards
		// keeping the generation before.
		d, err := a.describe(ctx, v)
		if err != nil {
			return nil, err
		}
		if d.copied {
			t.replaced, t.volumes[n-1] = append(t.replaced, t.volumes[n-1].VolumeID), v
		} else {
			t.unfinished = append(t.unfinished, id)
		}
	}
	if n := len(t.volumes); n > 0 {
		d, err := a.describe(ctx, t.volumes[n-1])
		if err != nil {
			return nil, err
		}
		t.end = d.end(t.volumes[n-1].VolumeID)
	}
	return t, nil
}

// recall keeps the description of a volume that can no longer change.
func (a *archive) recall(id VolumeID) *volume {
	if t := a.table.Load(); t != nil {
		if v := t.holding(id.From); v != nil && v.VolumeID == id {
			if d := v.described.Load(); d != nil && d.full && (d.copied || id.Generation == 0) {
				return v
			}
		}
	}
	return &volume{VolumeID: id}
}

func (a *archive) describe(ctx context.Context, v *volume) (*description, error) {
	if d := v.described.Load(); d != nil {
		return d, nil
	}
	contents, err := a.shelf.Describe(ctx, v.VolumeID)
	if errors.Is(err, ErrMissing) {
		return nil, errReplaced
	} else if err != nil {
		return nil, fmt.Errorf("describe volume %v: %w", v.VolumeID, err)
	}
	d := &description{last: contents.Last, bytes: contents.Bytes}
	slices.SortFunc(contents.Labels, func(a, b Label) int { return cmp.Compare(a.Position, b.Position) })
	for _, l := range contents.Labels {
		d.note(l)
	}
	v.described.Store(d)
	return d, nil
}

// holding returns the volume where a commit belongs, or nil.
func (t *table) holding(seq uint64) *volume {
	i := sort.Search(len(t.volumes), func(i int) bool { return t.volumes[i].From > seq })
	if i == 0 {
		return nil
	}
	return t.volumes[i-1]
}

// before returns the last commit before the next volume that begins after seq.
func (t *table) before(seq uint64) uint64 {
	if i := slices.IndexFunc(t.volumes, func(v *volume) bool { return v.From > seq }); i >= 0 {
		return t.volumes[i].From - 1
	}
	return t.end
}

// peek returns a commit if the last listing leads to it. It proves nothing.
func (a *archive) peek(ctx context.Context, seq uint64) *Commit {
	t := a.table.Load()
	if t == nil || seq > t.end || a.outdated.Load() {
		return nil
	}
	c, _, _ := a.read(ctx, t, seq, false)
	return c
}

// find lists the shelf and reads a commit. If that is missing or corrupt, so are
// those up to lostTo.
func (a *archive) find(ctx context.Context, seq uint64) (c *Commit, lostTo uint64, err error) {
	t, err := a.refresh(ctx)
	if err != nil {
		return nil, 0, err
	}
	for range listTries {
		if c, lostTo, err = a.read(ctx, t, seq, true); err == nil || seq > t.end {
			break
		}
		// A failure stands only if its volume is still the current one.
		tried, failure := t.holding(seq), err
		if t, err = a.refresh(ctx); err != nil {
			return nil, 0, err
		}
		if now := t.holding(seq); tried == nil || now != nil && now.VolumeID == tried.VolumeID {
			return nil, lostTo, failure
		}
		err = errReplaced
	}
	return c, lostTo, err
}

func (a *archive) read(ctx context.Context, t *table, seq uint64, sure bool) (c *Commit, lostTo uint64, err error) {
	v := t.holding(seq)
	if v == nil || seq > t.end {
		return nil, t.before(seq), ErrMissing
	}
	d, err := a.describe(ctx, v)
	if err != nil {
		return nil, 0, err
	}
	i := sort.Search(len(d.blocks), func(i int) bool { return d.blocks[i].To >= seq })
	switch {
	case i == len(d.blocks):
		return nil, t.before(seq), ErrMissing
	case d.blocks[i].From > seq:
		return nil, d.blocks[i].From - 1, ErrMissing
	}
	b, err := a.block(ctx, v.VolumeID, d.blocks[i], sure)
	if err != nil {
		return nil, d.blocks[i].To, err
	}
	if c = b.commit(seq); c == nil {
		return nil, seq, ErrMissing
	}
	return c, 0, nil
}

func (a *archive) block(ctx context.Context, v VolumeID, label Label, sure bool) (block, error) {
	key := blockKey{a.partition, v, label.Position}
	if b, ok := a.blocks.Get(key); ok {
		return b, nil
	}
	data, err := a.shelf.Get(ctx, v, label.Position, sure)
	if err != nil {
		return nil, err
	}
	b, size, err := decodeBlock(label, data)
	if err == nil && size <= maxCachedBlock {
		a.blocks.Add(key, b)
	}
	return b, err
}
