package partition

import (
	"container/heap"
	"context"
	"errors"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/index"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// NextTimer returns when [Partition.Fire] next has work, if ever.
func (p *Partition) NextTimer() (time.Time, bool) {
	if len(p.losses) > 0 {
		return p.losses[0].turn.Written, true
	}
	if len(p.timers) == 0 {
		return time.Time{}, false
	}
	return p.timers[0].due(), true
}

// Upcoming returns up to limit turns whose timers are due by a time, and that
// [Partition.Fire] would have to read from the log. A caller that does not want to
// wait for that has [Job.Load] read them, and gives the job to [Partition.Adopt].
func (p *Partition) Upcoming(by time.Time, limit int) (refs []index.Ref) {
	var visit func(slot int)
	visit = func(slot int) {
		if slot >= len(p.timers) || len(refs) == limit || p.timers[slot].due().After(by) {
			return
		}
		if t := p.timers[slot]; t.state == nil {
			refs = append(refs, t.Ref)
		}
		visit(2*slot + 1)
		visit(2*slot + 2)
	}
	visit(0)
	return refs
}

// Adopt gives turns the state that a job has read for them, unless they have
// changed since. They keep it until their next record.
func (p *Partition) Adopt(job *Job) {
	for key, l := range job.loaded {
		if t := p.turns[key]; t != nil && t.state == nil && !t.Damaged && l.damage == nil && l.isAllOf(t) {
			t.state, t.size = l.state, l.size
		}
	}
}

// Fire adds to the draft the losses of workers, and a tick for each turn whose
// deadline has passed, until the draft is full.
func (p *Partition) Fire(ctx context.Context, now time.Time) {
	p.fireLosses(ctx, now)
	for len(p.timers) > 0 && !p.timers[0].due().After(now) && !p.Full() {
		// The commit schedules the turn again.
		t, _ := heap.Pop(&p.timers).(*turn)
		if err := p.load(ctx, t); err != nil {
			p.draft.err = err
			return
		}
		if t.Damaged {
			continue
		}
		mark := p.draft.mark()
		if err := guard(func() error { return p.tick(t, now) }); err != nil {
			p.logTurn("turn's timers are stopped until its next event", t, err)
			p.undo(mark, t)
		}
	}
}

func (p *Partition) tick(t *turn, now time.Time) error {
	// A request in this draft may have moved the deadline.
	if deadline, ok := settlement.Deadline(t.state); !ok || deadline.After(now) {
		return nil
	}
	before := p.draft.mark()
	if err := p.step(t, []events.Event{{Type: events.Tick, Session: t.Key.Session, Turn: t.Key.Turn}}, now); err != nil {
		return err
	}
	if len(p.draft.records) < before.records+2 {
		return errors.New("a tick fired no timer")
	}
	p.draft.late = max(p.draft.late, now.Sub(t.due()))
	return p.draft.checkSize(before, maxDecided)
}

// schedule puts a turn in its place among the timers, which only a leader keeps.
func (p *Partition) schedule(t *turn) {
	switch wanted := p.leading && t.Live; {
	case wanted && t.slot == 0:
		heap.Push(&p.timers, t)
	case wanted:
		heap.Fix(&p.timers, t.slot-1)
	case t.slot != 0:
		heap.Remove(&p.timers, t.slot-1)
	}
}

func (t *turn) due() time.Time {
	if t.hold.After(t.deadline) {
		return t.hold
	}
	return t.deadline
}

// timers is a heap of turns, the next one due first.
type timers []*turn

func (h timers) Len() int { return len(h) }

func (h timers) Less(i, j int) bool {
	if order := h[i].due().Compare(h[j].due()); order != 0 {
		return order < 0
	}
	return h[i].ID < h[j].ID
}

func (h timers) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].slot, h[j].slot = i+1, j+1
}

func (h *timers) Push(x any) {
	t, _ := x.(*turn)
	*h = append(*h, t)
	t.slot = len(*h)
}

func (h *timers) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h, t.slot = nil, (*h)[:last], 0
	return t
}
