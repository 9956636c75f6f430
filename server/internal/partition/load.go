package partition

import (
	"context"
	"errors"
	"iter"
	"math"
	"runtime"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/index"
	"github.com/turnkeeper/turnkeeper/projector"
	"github.com/turnkeeper/turnkeeper/store"
)

// ErrDeleted means that a turn was erased while it was being read.
var ErrDeleted = errors.New("the turn has been deleted")

// A Source yields chosen commits, as [store.Log.Fetch] does.
type Source func(ctx context.Context, seqs []uint64) iter.Seq2[*store.Commit, error]

// Loaded is a turn as its commits give it.
type Loaded struct {
	ref   index.Ref
	state *projector.Turn
	// size is the length of the records in state.
	size int
	// damage says why there is no state.
	damage error
	// entries is kept only for an import, which compares records.
	entries []store.Entry
}

// Load reads turns for a job. It touches no partition, so it can run beside one,
// and a long turn holds up nothing but its own session.
func (job *Job) Load(ctx context.Context, source Source, refs []index.Ref) error {
	job.loaded = make(map[events.Key]*Loaded, len(refs))
	for _, ref := range refs {
		l, err := load(ctx, source, ref, job.History != nil)
		if err == nil {
			job.loaded[ref.Key] = l
		} else if !errors.Is(err, ErrDeleted) {
			return err
		}
	}
	return nil
}

// View reads a turn from its commits. It too can run beside a partition.
func View(ctx context.Context, source Source, ref index.Ref) (events.Turn, error) {
	l, err := load(ctx, source, ref, false)
	switch {
	case errors.Is(err, ErrDeleted):
		return events.Turn{}, notFound(ref.Key)
	case err != nil:
		return events.Turn{}, Unavailable(err)
	case l.damage != nil:
		return events.Turn{}, Damaged(ref.Key)
	}
	return l.state.View(), nil
}

func load(ctx context.Context, source Source, ref index.Ref, keepEntries bool) (*Loaded, error) {
	l := &Loaded{ref: ref, state: projector.New(ref.Key)}
	var decoder events.Decoder
	for e, err := range entries(ctx, source, ref) {
		if store.IsLost(err) {
			l.damage = err
			break
		}
		var records []events.Record
		if err == nil {
			records, err = decode(&decoder, e)
		}
		if err != nil {
			return nil, err
		}
		if l.damage = fold(l.state, e, records); l.damage != nil {
			break
		}
		if l.size += len(e.Lines); keepEntries {
			l.entries = append(l.entries, *e)
		}
	}
	return l, nil
}

// entries yields a turn's committed entries. Commits have checksums, so one that
// lacks its entry has had it erased.
func entries(ctx context.Context, source Source, ref index.Ref) iter.Seq2[*store.Entry, error] {
	return func(yield func(*store.Entry, error) bool) {
		holding := 0
		for c, err := range source(ctx, ref.Commits) {
			if err != nil {
				yield(nil, err)
				return
			}
			holds := false
			for i := range c.Entries {
				if e := &c.Entries[i]; e.Key == ref.Key {
					if holds = true; !yield(e, nil) {
						return
					}
				}
			}
			if !holds {
				break
			}
			if holding++; holding%yieldEvery == 0 {
				runtime.Gosched()
			}
		}
		if holding < len(ref.Commits) {
			yield(nil, ErrDeleted)
		}
	}
}

// yieldEvery is how many commits a load folds before it lets other goroutines run.
const yieldEvery = 32

// decode fails only for what a later release wrote, which is not damage.
func decode(d *events.Decoder, e *store.Entry) (records []events.Record, err error) {
	for r, err := range e.Records(d) {
		if err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	return records, nil
}

// fold applies an entry's records. A turn that they do not fit has lost something.
func fold(state *projector.Turn, e *store.Entry, records []events.Record) (damage error) {
	if e.Damaged {
		return events.ErrDamaged
	}
	return guard(func() error {
		for _, r := range records {
			if err := state.Apply(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// Needs returns the turns that a job would have to read from the log. A caller
// that does not want to wait for that has [Job.Load] read them first.
func (p *Partition) Needs(job *Job) (refs []index.Ref) {
	if job.loaded != nil {
		return nil
	}
	var needed map[events.Key]bool
	need := func(key events.Key, position int) {
		// If the index fails, it does so again for the job, which reports it.
		t, _ := p.find(key)
		if t == nil || t.Damaged || len(t.Commits) == 0 || needed[key] || t.state != nil && position > t.state.Len() {
			return
		}
		if needed == nil {
			needed = map[events.Key]bool{}
		}
		needed[key], refs = true, append(refs, t.Ref)
	}
	for run := range runs(job.Events) {
		need(run[0].Key(), math.MaxInt)
	}
	for i, r := range job.History {
		if r.Event != nil && (i == 0 || job.History[i-1].Key() != r.Key()) {
			need(r.Key(), r.Event.Position)
		}
	}
	return refs
}

// load gives a turn its state, unless it is damaged or proves to be.
func (p *Partition) load(ctx context.Context, t *turn) (err error) {
	if t.state != nil || t.Damaged {
		return nil
	}
	l := p.preloaded(t)
	if l == nil || l.state == nil {
		if l, err = load(ctx, p.c.Log.Fetch, t.Ref, false); err != nil {
			return err
		}
	}
	if l.damage != nil {
		p.damage(t, l.damage)
		return nil
	}
	t.state, t.size, l.state = l.state, l.size, nil
	for e := range p.drafted(t) {
		records, err := decode(&p.decoder, e)
		if err != nil {
			t.state = nil
			return err
		}
		p.fold(t, e, records)
	}
	return nil
}

// preloaded returns what the job in hand has read of a turn, if that is still all of it.
func (p *Partition) preloaded(t *turn) *Loaded {
	if l := p.loaded[t.Key]; l != nil && l.isAllOf(t) {
		return l
	}
	return nil
}

func (l *Loaded) isAllOf(t *turn) bool {
	return l.ref.ID == t.ID && len(l.ref.Commits) == len(t.Commits)
}

// drafted yields a turn's entries in the draft.
func (p *Partition) drafted(t *turn) iter.Seq[*store.Entry] {
	return func(yield func(*store.Entry) bool) {
		for i, owner := range p.draft.turns {
			if owner == t && !yield(&p.draft.entries[i]) {
				return
			}
		}
	}
}

// history returns a turn's entries: the committed ones, then those in the draft.
func (p *Partition) history(ctx context.Context, t *turn) (history []store.Entry, err error) {
	l := p.preloaded(t)
	if l == nil {
		if l, err = load(ctx, p.c.Log.Fetch, t.Ref, true); err != nil {
			return nil, Unavailable(err)
		}
	}
	if l.damage != nil {
		return nil, Damaged(t.Key)
	}
	history = slices.Clip(l.entries)
	for e := range p.drafted(t) {
		history = append(history, *e)
	}
	return history, nil
}

// fold applies a logged entry to a turn in memory.
func (p *Partition) fold(t *turn, e *store.Entry, records []events.Record) {
	if t.Damaged {
		return
	}
	t.size += len(e.Lines)
	if damage := fold(t.state, e, records); damage != nil {
		p.damage(t, damage)
	}
}
