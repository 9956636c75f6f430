package projector

import (
	"cmp"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
)

func (t *Turn) applySend(e *events.Event) {
	if s := t.Send(e.Attempt, e.Send); s != nil {
		t.finishSend(s, endingOf(e))
		return
	}
	s := &Send{
		ID: e.Send, Kind: e.Kind, To: cmp.Or(e.To, events.ToSource), Final: e.Final, Text: e.Text,
		Part: e.Part, Parts: e.Parts, Started: t.Now, worker: e.Worker, written: t.position,
	}
	s.Start = t.position
	if e.Attempt == "" {
		t.ownSends.add(s.ID, s)
	} else {
		s.Attempt = t.mentionAttempt(e)
		s.Attempt.sends.add(s.ID, s)
		s.worker = cmp.Or(s.worker, s.Attempt.Worker)
	}
	if s.Attempt != nil && !s.IsDraft() {
		s.Response = t.addCall(s.Attempt, e.Response)
		s.Response.sends++
		s.Kind, s.written = cmp.Or(s.Kind, events.KindText), cmp.Or(s.Response.End, s.written)
	} else {
		t.identifyOwn(s, e.Decision)
	}
	t.keepText(s.Text, s.written, false)

	// A new send is judged against the turn as it was. So it counts for nothing
	// more, and an ending that came with it waits, until its verdict follows.
	t.delivery.unjudged, t.delivery.replaced = s, t.draftNamed(e.Replaces)
	if e.Status != "" {
		t.delivery.heldEnding = new(endingOf(e))
	}
}

// identifyOwn works out which decision an own send carries out, and for a final,
// which answer it was taken from.
func (t *Turn) identifyOwn(s *Send, number int) {
	d := &t.delivery
	if 0 < number && number <= len(t.decisions) {
		s.Carries = t.decisions[number-1]
		s.takeDefaults(s.Carries.Kind)
	}
	s.Kind = cmp.Or(s.Kind, events.KindText)
	switch {
	case number != 0:
	case s.IsFinal() && t.quotesOverruled(s.Text):
		s.source, s.written = d.overruled, d.overruled
		if !t.Awaits(events.Deliver) || t.Awaited.TextFrom != d.overruled || t.skipsAhead(s) {
			return
		}
		s.Carries = t.Awaited
	case s.IsFinal() && t.Awaits(events.Deliver) && !t.skipsAhead(s), s.IsNotice() && t.Awaits(events.Fallback):
		s.Carries = t.Awaited
	case s.IsText() && !s.IsFinal():
		s.Carries = t.Pending(events.StatusLine)
	}
	switch {
	case !s.IsFinal():
	case s.Carries != nil && s.Carries.TextFrom != 0:
		s.source, s.written = s.Carries.TextFrom, t.writtenAt(s.Carries.TextFrom)
	case len(d.parts) > 0 && t.Unsent == 0:
		if last := d.parts[len(d.parts)-1].announcer; !t.finishingOld() {
			s.source = last.source
		}
	default:
		s.source = t.Unsent
	}
}

// takeDefaults fills in what a send leaves out from the decision that it names.
func (s *Send) takeDefaults(kind events.DecisionKind) {
	if kind == events.Fallback {
		s.Kind = cmp.Or(s.Kind, events.KindNotice)
	} else if s.Final == nil {
		s.Final = new(kind == events.Deliver)
	}
}

// skipsAhead reports whether an unnumbered final is a later piece of the answer
// than the one that the pending deliver asks for again.
func (t *Turn) skipsAhead(s *Send) bool {
	gap, found := t.Missing()
	if !found || s.Parts > 1 || gap.Announcer.source == 0 {
		return false
	}
	piece := bare(s.Text)
	return !strings.HasPrefix(bare(t.Decision(t.Awaited.Number).Text), piece) && strings.Contains(bare(t.textAt(gap.Announcer.source)), piece)
}

// quotesOverruled reports whether a text is from the answer that the latest input overruled.
func (t *Turn) quotesOverruled(text string) bool {
	d := &t.delivery
	if d.overruled == 0 || isBlank(text) {
		return false
	}
	quotes := func(position int) bool { return strings.Contains(Normalize(t.textAt(position)), Normalize(text)) }
	return quotes(d.overruled) && (d.written == d.overruled || !quotes(d.written))
}

// Authorized reports whether the decision that a send names is waiting for it.
// The later parts of a deliver go with its first.
func (t *Turn) Authorized(s *Send) bool {
	switch d := s.Carries; {
	case d == nil:
		return false
	case d.Kind == events.Deliver:
		return s.IsFinal() && (d.Pending || s.Part > 1 && (t.FillsPart(s) || d == t.delivery.carried && t.Outdated(s)))
	case d.Kind == events.Fallback:
		return s.IsNotice() && d.Pending
	default:
		return d.Kind == events.StatusLine && d.Pending && s.IsText() && !s.IsFinal()
	}
}

// verdict is what settlement said of a new send.
type verdict struct {
	// suppressed is why it is not to be sent, if it is not.
	suppressed events.Reason
	// piece is true if it was allowed as more of the answer in hand.
	piece bool
}

func (t *Turn) judge(s *Send, v verdict) {
	d := &t.delivery
	held, replaced := d.heldEnding, d.replaced
	d.unjudged, d.heldEnding, d.replaced = nil, nil, nil
	if replaced != nil && !replaced.replaced() {
		replaced.replacedBy = s
	}
	if s.IsDraft() {
		d.drafts = append(d.drafts, s)
	} else if s.IsNotice() {
		d.notices = append(d.notices, s)
	}
	if s.Suppressed = v.suppressed; v.suppressed == "" {
		t.admit(s, v.piece, held == nil || held.status != events.StatusFailed || s.Part <= 1)
	} else {
		t.refuse(s)
	}
	t.tallySend(s, +1)

	switch {
	case held != nil && s.takes(held.status):
		t.finishSend(s, *held)
	case !s.Own():
		t.noteLife(s.Attempt)
	case v.suppressed == "":
		t.noteOwnSend(s)
	}
}

// admit starts an allowed send. If it is being tried, it takes up its decision,
// and an answer takes the place of any other recovery.
func (t *Turn) admit(s *Send, piece, tried bool) {
	d := &t.delivery
	d.inFlight = append(d.inFlight, s)
	if !s.Own() {
		s.Attempt.Repeats = 0
	}
	answers := s.IsFinal() && !t.Outdated(s)
	if s.IsFinal() && (tried || t.FillsPart(s)) {
		t.place(s, piece)
	}
	if !tried {
		return
	}
	if isPending(s.Carries) && s.Carries.Kind == events.Deliver {
		d.carried = s.Carries
	}
	if answers && !t.Awaits(events.FollowUp) || s.Carries != nil && s.Carries == t.Awaited || t.IsPart(s) && t.Awaits(events.Deliver) {
		t.withdrawAwaited()
	}
	if answers || s.IsStatusLine() {
		t.resolve(t.Pending(events.StatusLine))
	}
}

func (t *Turn) refuse(s *Send) {
	s.finish(t.position, "")
	if s.Suppressed == events.ReasonWrongAddress {
		if s.IsFinal() && s.Parts <= 1 && !s.Own() && !isBlank(s.Text) {
			t.noteAnswer(s.Start)
		}
		s.To = events.ToOther
	}
	if a := s.Attempt; !s.Own() {
		if a.LastSend == nil || a.LastSend.Response != s.Response {
			a.Repeats++
		}
		a.LastSend = s
		if s.IsFinal() && s.Suppressed != events.ReasonAlreadySent {
			s.Response.Refused = s
		}
	}
}

// noteOwnSend restarts the quiet time, unless the send is a status line. That
// says nothing of the attempt, and must not put off the timers that watch it.
func (t *Turn) noteOwnSend(s *Send) {
	if !s.IsStatusLine() {
		t.noteLife(s.Attempt)
	}
}
