package projector

import "github.com/turnkeeper/turnkeeper/events"

// Input is a user message that joined a running turn.
type Input struct {
	ID string
	// End is where it was consumed or requeued.
	Start, End int
	// Foreign is true if it came from another address than the turn's.
	Foreign bool

	address string
	// read is where the model was given it, if it is foreign.
	read    int
	requeue *events.Decision
}

// Waiting reports whether neither the model nor another turn has been given the input.
func (in *Input) Waiting() bool { return in.End == 0 && in.requeue == nil }

// Input returns the input with that id, or nil.
func (t *Turn) Input(id string) *Input { return t.inputs.get(id) }

// Unconsumed returns the inputs that are waiting.
func (t *Turn) Unconsumed() []*Input {
	var left []*Input
	for in := range t.inputs.all {
		if in.Waiting() {
			left = append(left, in)
		}
	}
	return left
}

// UnseenSteer reports whether the latest attempt was given an input after its last response.
func (t *Turn) UnseenSteer() bool {
	a := t.Latest
	return a != nil && t.Steered > a.Start && (a.Response == nil || a.Response.End != 0 && a.Response.End < t.Steered)
}

// Elsewhere reports whether an address is known to be another than the turn's.
func (t *Turn) Elsewhere(address string) bool {
	return address != "" && t.Address != "" && address != t.Address
}

func (t *Turn) applyInput(e *events.Event) {
	in := t.inputs.get(e.Input)
	if in == nil {
		in = &Input{ID: e.Input, Start: t.position, Foreign: t.Elsewhere(e.Address), address: e.Address}
		t.inputs.add(in.ID, in)
	}
	consumed := e.Type == events.InputConsumed
	// This turn's reply cannot answer a foreign input, even one that its model has read.
	if e.Type == events.InputRequeued || consumed && !in.Foreign {
		in.End = t.position
		t.resolve(in.requeue)
	}
	if consumed && in.Foreign {
		in.read = t.position
	}
	if !consumed || in.Foreign {
		t.noteLife(nil)
		return
	}
	t.work.effects++
	t.learn(News{Type: e.Type})
	if t.Open() {
		t.steer()
	}
	t.noteLife(t.Latest)
}

// steer makes the turn owe a new answer: nothing said before the model saw the
// input can be the answer to it.
func (t *Turn) steer() {
	if t.Resendable() && !t.finishingOld() {
		t.Unsent = 0 // One answer to the earlier input is enough.
	}
	t.Reply = nil
	t.Steered, t.expect, t.Reporting, t.Spent = t.position, events.ExpectRequired, false, Budgets{}
	d, c := &t.delivery, &t.Channel
	d.told, d.inParts, d.former, d.overruled, d.notices = named[*Send]{}, nil, nil, d.written, nil
	c.LastWord, c.StatusAsked, c.IdleNotice, c.FailedNotice = t.Now, false, nil, nil
	t.resolve(t.Pending(events.StatusLine))
	if t.Latest != nil {
		t.withdrawAwaited()
	}
}
