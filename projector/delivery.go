package projector

import (
	"cmp"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// Channel is what the chat has taken and refused.
type Channel struct {
	// LastWord is when the user last heard from the bot, or began to wait for it.
	LastWord time.Time
	// StatusAsked is true once a status line has been asked for since the latest input.
	StatusAsked bool

	// LastNonFinal is, of the non-final text tool sends delivered to the source,
	// the last one started.
	LastNonFinal *Send
	// FinalReaction and UnmarkedReaction are the freshest of each kind that the
	// model delivered to the source.
	FinalReaction, UnmarkedReaction *Send
	// IdleNotice was delivered, and FailedNotice failed, with no attempt running
	// and none started since. A new recovery answers a failure.
	IdleNotice, FailedNotice *Send

	// Outage is nil until a send has failed.
	Outage *Outage
}

// Outage is what is known of a channel's failures.
type Outage struct {
	// Failures counts the runtime's own finals and notices that failed.
	Failures int
	// Since is the first of those after the last success, and Last the latest failure of any final or notice.
	Since, Last time.Time
	// Until is the latest time that the channel has asked senders to wait for.
	Until time.Time
}

// delivery is what has gone to the user, or is on its way.
type delivery struct {
	// parts make up the answer in hand. No final from before reopened is among them.
	parts    []part
	reopened int
	// reportFrom is where the latest report began, and former the reply before it.
	reportFrom  int
	former      *Reply
	formerParts []part
	// inParts is the first send of the last answer that arrived in several.
	inParts *Send
	// lastFinal is the last final to be delivered.
	lastFinal *Send

	// written is the position of the model's last answer text, and overruled that
	// of the last one before the latest input or report.
	written, overruled int
	// carried is the last deliver that a send took up.
	carried *events.Decision

	inFlight []*Send // in order of start
	// notices leaves out those from before the latest input or report.
	drafts, notices []*Send
	// lastText is the last text to the source that finished, status lines aside.
	lastText *Send

	posts int

	// told maps each text delivered to the source, in its compared form, to the
	// send. It is emptied at each new input.
	told named[*Send]

	// unjudged is a new send until its verdict, with the draft that it names and
	// the ending that came with it.
	unjudged, replaced *Send
	heldEnding         *sendEnding
}

// OldestInFlight returns the send that has been open longest, or nil.
func (t *Turn) OldestInFlight() *Send {
	if len(t.delivery.inFlight) == 0 {
		return nil
	}
	return t.delivery.inFlight[0]
}

// InFlight returns the first open send that matches, or nil.
func (t *Turn) InFlight(match func(*Send) bool) *Send {
	if i := slices.IndexFunc(t.delivery.inFlight, match); i >= 0 {
		return t.delivery.inFlight[i]
	}
	return nil
}

// sending reports whether a send is under way whose result bears on settlement:
// a tool send of the latest attempt, a final, the next part of one, or a notice.
func (t *Turn) sending() bool {
	return t.Latest != nil && t.Latest.OpenSends > 0 || t.ExpectsPart() != nil ||
		t.InFlight(func(s *Send) bool { return s.IsFinal() || s.IsNotice() }) != nil
}

// NoticeDelivered reports whether a notice arrived, or must be taken to have.
func (t *Turn) NoticeDelivered() bool {
	return slices.ContainsFunc(t.delivery.notices, func(s *Send) bool { return s.Delivered() || s.Unsure() })
}

// NoticeCertain reports whether a notice is known to have arrived.
func (t *Turn) NoticeCertain() bool {
	return slices.ContainsFunc(t.delivery.notices, (*Send).Delivered)
}

// NoticeStands reports whether some notice has neither failed nor been suppressed.
func (t *Turn) NoticeStands() bool { return slices.ContainsFunc(t.delivery.notices, (*Send).stands) }

// AlreadySent returns the send that delivered the same text to the source, or nil.
func (t *Turn) AlreadySent(text string) *Send {
	d := &t.delivery
	if len(d.told.list) == 0 || isBlank(text) {
		return nil
	}
	text = Normalize(text)
	s := d.told.get(text)
	if s == nil && d.inParts != nil && Normalize(t.textAt(d.inParts.source)) == text {
		s = d.inParts
	}
	if s == nil || !s.Delivered() || s.Start < t.Steered {
		return nil
	}
	return s
}

// Told returns the sends whose texts the user has been told, each text once, in
// order of delivery.
func (t *Turn) Told() []*Send {
	return slices.DeleteFunc(slices.Collect(t.delivery.told.all), (*Send).Failed)
}

// noteEnding draws what follows from a send's new status.
func (t *Turn) noteEnding(s *Send, was events.Status) {
	d := &t.delivery
	if i := slices.Index(d.inFlight, s); i >= 0 {
		d.inFlight = slices.Delete(d.inFlight, i, i+1)
	}
	if s.To != events.ToSource {
		return
	}
	if t.isIdleNotice(s) && s.stands() {
		t.Channel.IdleNotice = s
	}
	if s.IsText() && !s.IsStatusLine() {
		d.lastText = s
		t.noteQuestion(s)
	}
	switch {
	case s.Delivered():
		t.noteDelivered(s)
	case s.Failed():
		t.noteFailed(s, was)
	}
	if t.IsPart(s) {
		if !s.Delivered() {
			t.dropParts()
		}
		t.expectRest(s)
		t.reviewReply()
	}
}

// isIdleNotice reports whether a send is a notice that speaks for the turn as it is now.
func (t *Turn) isIdleNotice(s *Send) bool {
	return s.IsNotice() && !t.Running() && slices.Contains(t.delivery.notices, s) && (t.Latest == nil || s.Start > t.Latest.Since)
}

func (t *Turn) noteDelivered(s *Send) {
	c := &t.Channel
	c.LastWord = t.Now
	t.resolve(t.Pending(events.StatusLine))
	if c.FailedNotice == s {
		c.FailedNotice = nil
	}
	if c.Outage != nil && (s.IsFinal() || s.IsNotice()) {
		c.Outage.Since, c.Outage.Last = time.Time{}, time.Time{}
	}
	switch {
	case s.IsNotice():
		t.delivery.posts++
	case s.IsText():
		t.delivery.posts++
		t.noteText(s)
	case s.Kind == events.KindReaction && !s.Own() && !s.IsProgress():
		freshest := &c.UnmarkedReaction
		if s.Final != nil {
			freshest = &c.FinalReaction
		}
		if *freshest == nil || s.Response.Start > (*freshest).Response.Start {
			*freshest = s
		}
	}
}

func (t *Turn) noteText(s *Send) {
	d := &t.delivery
	if text := Normalize(s.Text); text != "" && t.AlreadySent(text) == nil {
		d.told.set(text, s)
	}
	switch {
	case s.IsFinal():
		d.lastFinal = s
		if t.Reply == nil && !t.Outdated(s) && !t.IsPart(s) { // It went out unasked, or arrived after all.
			t.place(s, false)
		}
	case !s.Own():
		if last := t.Channel.LastNonFinal; last == nil || s.Start > last.Start {
			t.Channel.LastNonFinal = s
		}
		// An unmarked text may be the model's way round a final that it saw fail.
		if gap, _ := t.Missing(); !s.IsProgress() && gap.Failed != nil && gap.Failed.End < s.Response.Start {
			d.parts = nil
		}
	}
}

func (t *Turn) noteFailed(s *Send, was events.Status) {
	c := &t.Channel
	if was == events.StatusDelivered && (s.IsText() || s.IsNotice()) {
		t.delivery.posts--
	}
	if c.IdleNotice == s {
		c.IdleNotice = nil
	}
	if c.LastNonFinal == s {
		c.LastNonFinal = nil
	}
	switch {
	case t.isIdleNotice(s) && s.Own():
		c.FailedNotice = s
	case t.IsPart(s) && was != "":
		// Either was decided without knowing of this gap.
		t.withdraw(events.Deliver)
		t.withdraw(events.Fallback)
	}
}

// noteOutage counts a failure. Of the parts that one failure stopped, only the first counts.
func (t *Turn) noteOutage(s *Send, wait time.Duration) {
	if t.Channel.Outage == nil {
		t.Channel.Outage = new(Outage)
	}
	o := t.Channel.Outage
	if until := t.Now.Add(wait); wait > 0 && until.After(o.Until) {
		o.Until = until
	}
	if !s.IsFinal() && !s.IsNotice() || s.skipped() {
		return
	}
	if o.Last = t.Now; s.Own() {
		o.Failures, o.Since = o.Failures+1, cmp.Or(o.Since, t.Now)
	}
}
