package projector

import (
	"cmp"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// Send is one message: the model's, through the message tool, or the runtime's own.
type Send struct {
	ID string
	// Attempt is the one that it names, if any. Response is nil for an own send.
	Attempt  *Attempt
	Response *Response
	Kind     events.Kind
	To       events.To
	// Final is true for an answer, false for progress and nil for an unmarked send.
	Final       *bool
	Text        string
	Part, Parts int
	Started     time.Time
	Ending
	// Carries is the decision that it names or, naming none, would carry out.
	Carries *events.Decision
	// Suppressed is why it was not to be sent. Such a send is finished, and has
	// no Status unless it was delivered anyway.
	Suppressed events.Reason
	Retryable  bool
	// StallAlerted is true once the silence after it has been alerted.
	StallAlerted bool

	worker string
	// written is where its text was written, as far as the log shows. For an own
	// final, source is the position of the answer that it was taken from.
	written, source int
	// origin is the send whose failure it makes good.
	origin *Send

	// These are a draft's.
	receipt    string
	replacedBy *Send
	retract    *events.Decision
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

// AttemptID is empty if the send names no attempt.
func (s *Send) AttemptID() string {
	if s.Attempt == nil {
		return ""
	}
	return s.Attempt.ID
}

// Own reports whether the runtime made the send, not the model. A draft is always the runtime's.
func (s *Send) Own() bool { return s.Response == nil }

// Origin returns the send that first tried to carry this one's text.
func (s *Send) Origin() *Send { return cmp.Or(s.origin, s) }

// IsText reports whether it is a text to the source.
func (s *Send) IsText() bool { return s.To == events.ToSource && s.Kind == events.KindText }

// IsNotice reports whether it is a notice to the source.
func (s *Send) IsNotice() bool { return s.To == events.ToSource && s.Kind == events.KindNotice }

// IsDraft reports whether it is a streaming preview.
func (s *Send) IsDraft() bool { return s.Kind == events.KindDraft }

// IsFinal reports whether it is a text to the source with final:true.
func (s *Send) IsFinal() bool { return s.IsText() && s.Final != nil && *s.Final }

// IsProgress reports whether it has final:false.
func (s *Send) IsProgress() bool { return s.Final != nil && !*s.Final }

// IsStatusLine reports whether it carries out a status decision.
func (s *Send) IsStatusLine() bool { return s.Carries != nil && s.Carries.Kind == events.StatusLine }

// Delivered reports whether it is known to have arrived.
func (s *Send) Delivered() bool { return s.Status == events.StatusDelivered }

// Failed reports whether it is known that the user does not have it.
func (s *Send) Failed() bool {
	return s.Status == events.StatusFailed || s.Status == events.StatusBounced || s.Status == events.StatusRetracted
}

// Unsure reports whether it finished without anyone knowing that all of it arrived.
func (s *Send) Unsure() bool {
	return s.Status == events.StatusUnknown || s.Status == events.StatusPartial
}

// stands reports whether the send has reached someone, or still may.
func (s *Send) stands() bool { return s.Open() || s.Delivered() || s.Unsure() }

// skipped reports whether it is a later part that was reported failed without a try.
func (s *Send) skipped() bool {
	return s.Part > 1 && s.Status == events.StatusFailed && s.End == s.Start
}

// takes reports whether a send.finished with this status says anything new. A
// failure after a delivery does not, so that repeating a request stays safe.
func (s *Send) takes(status events.Status) bool {
	switch {
	case s.Open():
		return true
	case s.Status == events.StatusBounced:
		return false
	case s.Status == events.StatusRetracted: // A paused worker can post a draft after it was given up.
		return status == events.StatusDelivered && !s.ever(status)
	case status == events.StatusBounced || status == events.StatusRetracted:
		return s.stands()
	default:
		return status == events.StatusDelivered && !s.Delivered() || status == events.StatusFailed && s.Unsure()
	}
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

// sendEnding is what a send.finished says.
type sendEnding struct {
	status    events.Status
	retryable bool
	wait      time.Duration
	receipt   string
}

func endingOf(e *events.Event) sendEnding {
	return sendEnding{e.Status, e.Retryable || e.RetryAfter > 0, time.Duration(e.RetryAfter * float64(time.Second)), e.Receipt}
}

func (t *Turn) finishSend(s *Send, e sendEnding) {
	if !s.takes(e.status) || e.status == "" {
		return
	}
	was := s.Status
	t.tallySend(s, -1)
	s.finish(t.position, e.status)
	s.Retryable = e.retryable || s.skipped()
	t.tallySend(s, +1)
	if s.IsDraft() {
		s.receipt = cmp.Or(e.receipt, s.receipt)
	}
	if was == events.StatusRetracted {
		s.retract = nil
	}

	t.resolveWhere(func(d *events.Decision) bool {
		return (d.Kind == events.Reconcile || d.Kind == events.Retract && s.Failed()) && d.Send == s.ID && d.Attempt == s.AttemptID()
	})
	if s.Delivered() {
		t.findInDelivery(s)
	} else if s.Failed() && s.To == events.ToSource && !s.IsDraft() || e.wait > 0 {
		t.noteOutage(s, e.wait)
	}
	t.noteEnding(s, was)
	if s.Own() {
		t.noteOwnSend(s)
		return
	}
	s.Attempt.LastSend = s
	if s.To != events.ToSource || s.Kind == events.KindReaction && s.IsProgress() {
		t.learn(News{Type: events.SendFinished, Status: e.status})
	} else if !s.Delivered() {
		t.noteNews(News{Type: events.SendFinished, Status: e.status})
	}
	t.noteLife(s.Attempt)
}

// tallySend adds a send to every count that it belongs in, or with -1 takes it
// out before it changes.
func (t *Turn) tallySend(s *Send, n int) {
	if s.Own() {
		return
	}
	s.Response.Calls[s.role()] += n
	if s.Open() {
		s.Attempt.OpenSends += n
	}
	if s.stands() {
		t.work.effects += n
	}
}
