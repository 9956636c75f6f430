package projector

import (
	"cmp"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// Send is one message: the model's, through the message tool, or the runtime's own.
type Send struct {
	ID string
	// Attempt and Response are nil for an own send.
	Attempt  *Attempt
	Response *Response
	Kind     events.Kind
	To       events.To
	// Final is true for an answer, false for progress and nil for an unmarked send.
	Final   *bool
	Text    string
	Started time.Time
	Ending
	Retryable bool
	// Suppressed is why it was not to be sent. Such a send is finished, and has
	// no Status unless it was delivered anyway.
	Suppressed events.Reason
	// StallAlerted is true once the silence after it has been alerted.
	StallAlerted bool

	// round is the delivery round that it was judged in.
	round int
}

// Send returns a tool send or, with no attempt, an own send. It may be nil.
func (t *Turn) Send(attempt, id string) *Send {
	if attempt == "" {
		return t.ownSends.get(id)
	}
	if a := t.attempts.get(attempt); a != nil {
		return a.sends.get(id)
	}
	return nil
}

// AttemptID is empty for an own send.
func (s *Send) AttemptID() string {
	if s.Own() {
		return ""
	}
	return s.Attempt.ID
}

// Own reports whether the runtime made the send, not the model.
func (s *Send) Own() bool { return s.Attempt == nil }

// IsText reports whether it is a text to the source.
func (s *Send) IsText() bool { return s.To == events.ToSource && s.Kind == events.KindText }

// IsNotice reports whether it is a notice to the source.
func (s *Send) IsNotice() bool { return s.To == events.ToSource && s.Kind == events.KindNotice }

// IsFinal reports whether it is a text to the source with final:true.
func (s *Send) IsFinal() bool { return s.IsText() && s.Final != nil && *s.Final }

// IsProgress reports whether it has final:false.
func (s *Send) IsProgress() bool { return s.Final != nil && !*s.Final }

// Delivered reports whether it is known to have arrived.
func (s *Send) Delivered() bool { return s.Status == events.StatusDelivered }

// Unsure reports whether it finished without anyone knowing that all of it arrived.
func (s *Send) Unsure() bool {
	return s.Status == events.StatusUnknown || s.Status == events.StatusPartial
}

// stands reports whether the send has reached someone, or still may.
func (s *Send) stands() bool { return s.Open() || s.Delivered() || s.Unsure() }

// takes reports whether a send.finished with this status says anything new.
func (s *Send) takes(status events.Status) bool {
	return s.Open() || status == events.StatusDelivered && !s.Delivered() || status == events.StatusFailed && s.Unsure()
}

func (s *Send) role() Role {
	switch {
	case s.To != events.ToSource || !s.Delivered() && s.Suppressed == "":
		return Ordinary
	case s.IsFinal():
		return FinalSend
	default:
		return Neutral
	}
}

func (t *Turn) applySend(e *events.Event) {
	if s := t.Send(e.Attempt, e.Send); s != nil {
		t.finishSend(s, e.Status, e.Retryable)
		return
	}
	s := &Send{
		ID: e.Send, Kind: cmp.Or(e.Kind, events.KindText), To: cmp.Or(e.To, events.ToSource),
		Final: e.Final, Text: e.Text, Started: t.Now,
	}
	s.Start = t.position
	if e.Attempt == "" {
		t.ownSends.add(s.ID, s)
	} else {
		s.Attempt = t.mentionAttempt(e)
		s.Response = t.addCall(s.Attempt, e.Response)
		s.Attempt.sends.add(s.ID, s)
	}
	if s.Text != "" {
		t.texts = append(t.texts, positionedText{t.position, s.Text, false})
	}
	// A new send is judged against the turn as it was. So it counts for nothing
	// more, and an ending that came with it waits, until its verdict follows.
	t.delivery.unjudged = s
	t.delivery.heldStatus, t.delivery.heldRetryable = e.Status, e.Retryable
}

// judge folds the verdict on a new send: a reason suppresses it.
func (t *Turn) judge(s *Send, suppressed events.Reason) {
	d := &t.delivery
	d.unjudged, s.round = nil, d.round
	if s.Suppressed = suppressed; suppressed == "" {
		t.admit(s)
	} else {
		s.finish(t.position, "")
	}
	t.tallySend(s, +1)

	switch {
	case d.heldStatus != "" && s.takes(d.heldStatus):
		t.finishSend(s, d.heldStatus, d.heldRetryable)
	case suppressed == "":
		t.stir(s.Attempt)
	case !s.Own():
		s.Attempt.LastSend = s
		t.stir(s.Attempt)
	}
}

// admit starts an allowed send. An own final or a notice carries out the
// deliver or fallback that asked for one.
func (t *Turn) admit(s *Send) {
	t.delivery.inFlight = append(t.delivery.inFlight, s)
	if s.IsFinal() {
		t.delivery.pendingFinals = append(t.delivery.pendingFinals, s)
	}
	if d := t.Awaited; d != nil && (d.Kind == events.Deliver && s.Own() && s.IsFinal() || d.Kind == events.Fallback && s.IsNotice()) {
		t.settle(d)
	}
}

func (t *Turn) finishSend(s *Send, status events.Status, retryable bool) {
	if !s.takes(status) || status == "" {
		return
	}
	t.tallySend(s, -1)
	s.finish(t.position, status)
	s.Retryable = retryable
	t.tallySend(s, +1)

	t.settleWhere(func(d *events.Decision) bool {
		return d.Kind == events.Reconcile && d.Send == s.ID && d.Attempt == s.AttemptID()
	})
	t.noteEnding(s)
	if !s.Own() {
		s.Attempt.LastSend = s
		if !s.Delivered() || s.To != events.ToSource || s.Kind == events.KindReaction && s.IsProgress() {
			t.hear(News{Type: events.SendFinished, Status: status})
		}
	}
	t.stir(s.Attempt)
}

// tallySend adds a send to every count that it belongs in, or with -1 takes it
// out before it changes.
func (t *Turn) tallySend(s *Send, n int) {
	if !s.Own() {
		s.Response.Calls[s.role()] += n
		if s.Open() {
			s.Attempt.OpenSends += n
		}
		if s.stands() {
			t.work.effects += n
		}
	}
	switch {
	case s.IsNotice() && s.Open():
		t.delivery.noticesInFlight += n
	case s.IsNotice() && s.stands():
		t.delivery.noticesDelivered += n
	}
}
