package partition

import (
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/store"
)

const (
	// fullDraft closes a draft to further jobs and timers.
	fullDraft = 192 << 10
	// maxAddition is the room that is then left in a message. An entry's head is
	// shorter than its lines, so it at most doubles them.
	maxAddition = store.MaxMessage - 2*fullDraft
	// maxDecided is less than that, so that whatever is decided here can be
	// imported again, with the mark that an import adds.
	maxDecided = events.MaxImportBytes - 16<<10
)

var errTooLarge = events.Errorf(events.ErrTooLarge, "the events and their decisions do not fit in one commit; send them in parts, "+
	"or report input.consumed or input.requeued for the turn's inputs first")

// draft is the next commit.
type draft struct {
	// turns holds the turn of each entry, and lines backs the entries' lines.
	entries []store.Entry
	turns   []*turn
	lines   []byte
	// records holds those of the entries that are not imported.
	records  []events.Record
	imported int
	waiters  []waiter

	upkeep draftUpkeep
	late   time.Duration
	// err is a failure of the log, after which the draft cannot be committed.
	err error
}

// waiter is a job whose answer is ready, and may not go out yet.
type waiter struct {
	done   func(Result, error)
	result Result
	err    error
	upkeep bool
}

// mark is a length of the draft to go back to.
type mark struct{ entries, lines, records int }

func (d *draft) mark() mark { return mark{len(d.entries), len(d.lines), len(d.records)} }

// Full reports whether the draft should be committed before the next job or timer.
func (p *Partition) Full() bool {
	return len(p.draft.lines) >= fullDraft || p.draft.err != nil || p.draft.upkeep.any()
}

// add makes an entry of records that t.state already holds.
func (p *Partition) add(t *turn, records []events.Record, imported bool) (err error) {
	d := &p.draft
	start := len(d.lines)
	for _, r := range records {
		if d.lines, err = r.AppendJSON(d.lines); err != nil {
			return err
		}
		d.lines = append(d.lines, '\n')
	}
	e := store.Entry{Key: t.Key, First: p.seq + 1, Live: t.state.Live(), Imported: imported, Lines: d.lines[start:]}
	if n := len(t.Commits); n > 0 {
		e.First, e.Prev = t.Commits[0], t.Commits[n-1]
	}
	t.size += len(e.Lines)
	d.entries, d.turns = append(d.entries, e), append(d.turns, t)
	return nil
}

// checkSize refuses what was added since a mark if it could sink the commit, and
// with it the other jobs and timers. A request is bounded, but its decisions are
// not: a close requeues every unconsumed input.
func (d *draft) checkSize(m mark, limit int) error {
	if len(d.lines)-m.lines > limit/2 && !store.Fits(d.entries[m.entries:], limit) {
		return errTooLarge
	}
	return nil
}

// undo cuts the draft back. The turns of the entries cut, and any others named,
// lose their state, and are read again from the log and the draft when needed.
func (p *Partition) undo(m mark, others ...*turn) {
	d := &p.draft
	spoiled := append(others, d.turns[m.entries:]...) //nolint:gocritic // others is this call's own.
	d.entries, d.turns, d.lines, d.records = d.entries[:m.entries], d.turns[:m.entries], d.lines[:m.lines], d.records[:m.records]
	for _, t := range spoiled {
		if t.state = nil; len(t.Commits) == 0 {
			delete(p.turns, t.Key)
		}
	}
	// A new turn stays if an earlier job of the draft began it.
	for _, t := range d.turns {
		p.turns[t.Key] = t
	}
}

// answer tells the draft's jobs their results.
func (p *Partition) answer() {
	for _, w := range p.draft.waiters {
		if w.upkeep {
			w.result.End = Position{p.seq, p.horizon}
		}
		w.done(w.result, w.err)
	}
}

func (d *draft) reset() {
	clear(d.entries)
	clear(d.turns)
	clear(d.records)
	clear(d.waiters)
	*d = draft{entries: d.entries[:0], turns: d.turns[:0], lines: d.lines[:0], records: d.records[:0], waiters: d.waiters[:0]}
}
