package partition

import (
	"context"
	"errors"
	"iter"
	"strconv"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/settlement"
	"github.com/turnkeeper/turnkeeper/store"
)

// submit steps a request into the draft, whole or not at all.
func (p *Partition) submit(ctx context.Context, now time.Time, request []events.Event) (events.Answer, error) {
	if err := p.check(ctx, request); err != nil {
		return events.Answer{}, err
	}
	answer := events.Answer{Decisions: []events.Decision{}, Granted: []string{}}
	mark := p.draft.mark()
	var t *turn
	err := guard(func() error {
		for run := range runs(request) {
			if t = p.turns[run[0].Key()]; t == nil {
				t = p.create(run[0].Key())
			}
			if err := p.step(t, run, now); err != nil {
				return err
			}
		}
		if err := p.draft.checkSize(mark, maxDecided); err != nil {
			return err
		}
		for run := range runs(request) {
			t = p.turns[run[0].Key()]
			for i := range run {
				t.state.Answer(&answer, &run[i])
			}
		}
		return nil
	})
	if err == nil {
		return answer, nil
	}
	if p.undo(mark, t); errors.Is(err, events.ErrTooLarge) {
		return events.Answer{}, err
	}
	p.logTurn("request refused, since it broke an invariant of its turn", t, err)
	return events.Answer{}, events.Errorf(events.ErrInternal, "nothing was stored, because of a fault in Turnkeeper: %v", err)
}

// runs yields each stretch of a request that is of one turn.
func runs(request []events.Event) iter.Seq[[]events.Event] {
	return func(yield func([]events.Event) bool) {
		start := 0
		for i := range request {
			if i+1 == len(request) || request[i+1].Turn != request[i].Turn {
				if !yield(request[start : i+1]) {
					return
				}
				start = i + 1
			}
		}
	}
}

// step decides on events of one turn, and adds them to the draft as one entry.
func (p *Partition) step(t *turn, run []events.Event, now time.Time) (err error) {
	d := &p.draft
	start := len(d.records)
	t.state.Salt = p.salt(t)
	for i := range run {
		run[i].At = now
		if d.records, err = settlement.Step(t.state, &run[i], p.c.Policies, d.records); err != nil {
			return err
		}
	}
	if len(d.records) == start {
		return nil
	}
	return p.add(t, d.records[start:], false)
}

// salt tells a turn's decision ids from those of a deleted turn of the same name,
// which a runtime may remember and would drop as repeats.
func (p *Partition) salt(t *turn) string {
	if p.horizon.Deleted == 0 && p.horizon.Floor <= 1 {
		return ""
	}
	first := p.seq + 1
	if len(t.Commits) > 0 {
		first = t.Commits[0]
	}
	return "\x00" + strconv.FormatUint(first, 10)
}

// check loads a request's turns and finds any reason to refuse it.
func (p *Partition) check(ctx context.Context, request []events.Event) error {
	// lengths holds how long each turn will be by the event in hand.
	lengths := map[string]int{}
	n := 0
	for run := range runs(request) {
		length, seen := lengths[run[0].Turn]
		t := p.turns[run[0].Key()]
		if !seen {
			var err *events.Error
			if t, err = p.open(ctx, run[0].Key()); err != nil {
				return err.InEvent(n + 1)
			}
			if t != nil {
				length = t.state.Len()
			}
		}
		for i := range run {
			e := &run[i]
			n++
			switch {
			case length == 0 && e.Type != events.TurnStarted:
				return settlement.UnknownTurn(e.Key()).InEvent(n)
			case length == 0:
				if _, err := p.c.Policies.For(e.Policy); err != nil {
					return events.AsError(err).InEvent(n)
				}
			case length+len(request) > events.MaxTurnEvents && t != nil && repeats(t, e):
				continue
			case length >= events.MaxTurnEvents && !e.IsClaim() && !ends(e.Type):
				return events.Errorf(events.ErrTurnFull, "turn %q has reached the limit of %d events, and now takes only claims and endings",
					e.Turn, events.MaxTurnEvents).InEvent(n)
			}
			length++
		}
		lengths[run[0].Turn] = length
	}
	return nil
}

// open returns a turn with its state, or nil if there is none.
func (p *Partition) open(ctx context.Context, key events.Key) (*turn, *events.Error) {
	t, err := p.find(key)
	if t != nil && t.state == nil {
		// One turn that this release cannot read need not stop the others.
		if err = p.load(ctx, t); err != nil && !errors.Is(err, store.ErrVersion) {
			p.draft.err = err
		} else {
			p.rest(t)
		}
	}
	switch {
	case err != nil:
		return nil, Unavailable(err)
	case t != nil && t.Damaged:
		return nil, Damaged(key)
	}
	return t, nil
}

func repeats(t *turn, e *events.Event) bool {
	_, repeat := t.state.Repeats(e)
	return repeat
}

func ends(t events.Type) bool {
	switch t {
	case events.TurnCancelled, events.AttemptEnded, events.ResponseEnded, events.ToolFinished, events.SendFinished,
		events.WaitEnded, events.InputConsumed, events.InputRequeued:
		return true
	default:
		return false
	}
}
