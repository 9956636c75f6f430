package projector

import (
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// Reply is the send that counts as the turn's answer.
type Reply struct {
	*Send
	// Promoted is why a rule made it the reply. It is empty for a delivered final.
	Promoted events.Reason
	// Overtaken is the position of the first news after a promotion.
	Overtaken int
}

// delivery is what has gone to the user, or is on its way.
type delivery struct {
	// round counts reopenings. Only a final of this round can be the reply by itself.
	round int
	// pendingFinals are those of this round that are in flight, unknown or partial.
	pendingFinals []*Send
	// inFlight is in order of start. Only its first is sure to be still open.
	inFlight []*Send

	noticesInFlight, noticesDelivered int
	posts                             int

	// told maps each text delivered to the source, in its compared form, to the
	// send. It leaves out sends started before toldFrom.
	told     named[*Send]
	toldFrom int

	unjudged      *Send
	heldStatus    events.Status
	heldRetryable bool
}

// Delivery says whether the reply has reached the user.
func (t *Turn) Delivery() events.Delivery {
	switch {
	case t.Reply != nil:
		return events.DeliveryDelivered
	case len(t.delivery.pendingFinals) > 0:
		return events.DeliveryPending
	default:
		return events.DeliveryMissing
	}
}

// PendingFinals returns the finals that may yet become the reply, or a part of it.
func (t *Turn) PendingFinals() []*Send { return t.delivery.pendingFinals }

// OldestInFlight returns the send that has been open longest, or nil.
func (t *Turn) OldestInFlight() *Send {
	if len(t.delivery.inFlight) == 0 {
		return nil
	}
	return t.delivery.inFlight[0]
}

// Sending reports whether a send is in flight whose result bears on settlement:
// a tool send of the latest attempt, a pending final or a notice.
func (t *Turn) Sending() bool {
	return t.Latest != nil && t.Latest.OpenSends > 0 || t.delivery.noticesInFlight > 0 ||
		slices.ContainsFunc(t.delivery.pendingFinals, (*Send).Open)
}

// NoticeDelivered reports whether a notice arrived, or must be taken to have.
func (t *Turn) NoticeDelivered() bool { return t.delivery.noticesDelivered > 0 }

// NoticeStands reports whether some notice has neither failed nor been suppressed.
func (t *Turn) NoticeStands() bool { return t.NoticeDelivered() || t.delivery.noticesInFlight > 0 }

// AlreadySent returns the send that delivered the same text to the source, or nil.
func (t *Turn) AlreadySent(text string) *Send {
	if len(t.delivery.told.list) == 0 {
		return nil
	}
	return t.delivery.told.get(Normalize(text))
}

// Told returns the sends whose texts the user has been told, each text once, in
// order of delivery.
func (t *Turn) Told() []*Send { return slices.Collect(t.delivery.told.all) }

// noteEnding draws what follows from a send's new status.
func (t *Turn) noteEnding(s *Send) {
	d := &t.delivery
	for len(d.inFlight) > 0 && !d.inFlight[0].Open() {
		d.inFlight = d.inFlight[1:]
	}
	if i := slices.Index(d.pendingFinals, s); i >= 0 && !s.Unsure() {
		d.pendingFinals = slices.Delete(d.pendingFinals, i, i+1)
	}
	if s.IsNotice() && s.stands() && !t.Running() {
		t.IdleNotice = s
	}
	switch s.Status {
	case events.StatusDelivered:
		t.noteDelivered(s)
	case events.StatusFailed:
		t.noteFailed(s)
	default:
	}
}

func (t *Turn) noteDelivered(s *Send) {
	if t.IdleFailure == s {
		t.IdleFailure = nil
	}
	switch {
	case s.IsNotice():
		t.delivery.posts++
	case s.IsText():
		t.delivery.posts++
		t.noteText(s)
	case s.To == events.ToSource && !s.Own() && !s.IsProgress():
		freshest := &t.UnmarkedReaction
		if s.Final != nil {
			freshest = &t.FinalReaction
		}
		if *freshest == nil || s.Response.Start > (*freshest).Response.Start {
			*freshest = s
		}
	}
}

func (t *Turn) noteText(s *Send) {
	d := &t.delivery
	t.findInDelivery(s)
	if text := Normalize(s.Text); text != "" && s.Start > d.toldFrom && d.told.get(text) == nil {
		d.told.add(text, s)
	}
	switch {
	case s.IsFinal():
		if t.Reply == nil && s.round == d.round {
			t.Reply = &Reply{Send: s}
		}
	case !s.Own() && (t.LastNonFinal == nil || s.Start > t.LastNonFinal.Start):
		t.LastNonFinal = s
	}
}

func (t *Turn) noteFailed(s *Send) {
	if t.IdleNotice == s {
		t.IdleNotice = nil
	}
	if !s.Own() {
		return
	}
	t.OwnFailures++
	// An answer that failed matters more than an apology that did.
	answerFailed := t.IdleFailure != nil && t.IdleFailure.IsFinal()
	if !t.Running() && (s.IsFinal() && s.round == t.delivery.round || s.IsNotice() && !answerFailed) {
		t.IdleFailure = s
	}
}

// reopen drops the reply and stops counting every final judged so far.
func (t *Turn) reopen() {
	t.Reply, t.delivery.pendingFinals = nil, nil
	t.delivery.round++
	if t.IdleFailure != nil && t.IdleFailure.IsFinal() {
		t.IdleFailure = nil
	}
	t.settleWhere(func(d *events.Decision) bool { return d.Kind == events.Reconcile })
}

func (t *Turn) forgetTexts() {
	t.delivery.told, t.delivery.toldFrom = named[*Send]{}, t.position
}
