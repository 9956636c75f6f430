package projector

import "github.com/turnkeeper/turnkeeper/events"

// Input is a user message that joined a running turn.
type Input struct {
	ID string
	// End is where it was consumed or requeued.
	Start, End int

	requeue *events.Decision
}

// Unconsumed returns the inputs that neither the model nor another turn has taken.
func (t *Turn) Unconsumed() []*Input {
	var left []*Input
	for in := range t.inputs.all {
		if in.End == 0 {
			left = append(left, in)
		}
	}
	return left
}

func (t *Turn) applyInput(e *events.Event) {
	in := t.inputs.get(e.Input)
	if in == nil {
		in = &Input{ID: e.Input, Start: t.position}
		t.inputs.add(in.ID, in)
	}
	if e.Type == events.InputAdded {
		return
	}
	in.End = t.position
	t.settle(in.requeue)
	if e.Type != events.InputConsumed {
		return
	}
	t.work.effects++
	t.hear(News{Type: e.Type})
	if t.Open() {
		// Nothing said before the model saw this input can be the answer to it.
		t.reopen()
		t.forgetTexts()
		t.Expect = events.ExpectRequired
	}
}
