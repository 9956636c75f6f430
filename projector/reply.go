package projector

import (
	"cmp"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// Reply is the turn's answer, all of which has reached the user. Its Send is the first part.
type Reply struct {
	*Send
	// Promoted is why a rule made it the reply. It is empty for a delivered final.
	Promoted events.Reason
	// Overtaken is the position of the first news after a promotion.
	Overtaken int
}

// part is one message of the answer in hand. Most answers have one. Others come
// as numbered parts, as several finals of one response, or as pieces of a text.
type part struct {
	// send is the last to carry it, or nil while it is only announced.
	send *Send
	// announcer is the first send of its numbering, and number its place in that.
	announcer *Send
	number    int
	// dropped is true if it is only announced, and its sender has stopped.
	dropped bool
}

func (p part) delivered() bool { return p.send != nil && p.send.Delivered() }
func (p part) pending() bool   { return p.send != nil && (p.send.Open() || p.send.Unsure()) }
func (p part) free() bool      { return p.send == nil || p.send.Failed() }

func (p part) source() int { return cmp.Or(p.send, p.announcer).source }

func (p part) expected() bool {
	return p.send == nil && !p.dropped && (p.announcer.Own() || p.announcer.Attempt.Running())
}

func (p part) missing() bool { return p.free() && !p.expected() }

// Delivery says whether the reply has reached the user.
func (t *Turn) Delivery() events.Delivery {
	switch {
	case t.Reply != nil:
		return events.DeliveryDelivered
	case t.PendingFinal() != nil || t.ExpectsPart() != nil && !t.finishingOld():
		return events.DeliveryPending
	default:
		return events.DeliveryMissing
	}
}

// finishingOld reports whether the answer in hand is outdated. What is
// begun is finished, unless a newer answer comes first, but it is not the reply.
func (t *Turn) finishingOld() bool {
	return len(t.delivery.parts) > 0 && t.Outdated(t.delivery.parts[0].announcer)
}

// PendingFinal returns the first part of the reply that is in flight, unknown or partial, or nil.
func (t *Turn) PendingFinal() *Send {
	if i := slices.IndexFunc(t.delivery.parts, part.pending); i >= 0 && !t.finishingOld() {
		return t.delivery.parts[i].send
	}
	return nil
}

// ExpectsPart returns the send that announced a part which has yet to be claimed, or nil.
func (t *Turn) ExpectsPart() *Send {
	if i := slices.IndexFunc(t.delivery.parts, part.expected); i >= 0 {
		return t.delivery.parts[i].announcer
	}
	return nil
}

// Parts yields the sends that carry the answer in hand.
func (t *Turn) Parts(yield func(*Send) bool) {
	for _, p := range t.delivery.parts {
		if p.send != nil && !yield(p.send) {
			return
		}
	}
}

// AnswerUnderWay reports whether the latest input's answer has arrived, is going out, or is about to.
func (t *Turn) AnswerUnderWay() bool {
	return t.Delivery() != events.DeliveryMissing || t.Awaits(events.Deliver) && t.writtenAt(t.Awaited.TextFrom) > t.Steered
}

// IsPart reports whether a send carries some of the answer in hand.
func (t *Turn) IsPart(s *Send) bool {
	return t.partWhere(func(other *Send) bool { return other == s }) >= 0
}

// Partial reports whether a send carries some of an answer that the user lacks the rest of.
func (t *Turn) Partial(s *Send) bool { return t.Reply == nil && t.IsPart(s) && !t.Outdated(s) }

// Outdated reports whether a final was written before the model saw the latest
// input, before the report under way, or before a correction. It may go out, but
// it is not the reply.
func (t *Turn) Outdated(s *Send) bool {
	return s.written < max(t.Steered, t.delivery.reportFrom) || s.Start < t.delivery.reopened
}

// FillsPart reports whether a new final is a numbered part that the answer still lacks.
func (t *Turn) FillsPart(s *Send) bool { return t.slotFor(s) >= 0 }

// HasSibling reports whether a new final's response made some of the answer in hand.
func (t *Turn) HasSibling(s *Send) bool {
	sibling := func(other *Send) bool { return other.Origin().Response == s.Response }
	return !s.Own() && (t.Reply != nil && sibling(t.Reply.Send) || t.partWhere(sibling) >= 0)
}

// IsNewPiece reports whether an own final is more of the text that the runtime
// has begun to send: a piece of it that the user does not have, and is not getting.
func (t *Turn) IsNewPiece(s *Send) bool {
	var sent []string
	begun := false
	for other := range t.Parts {
		if other.source == s.source && other.Parts == 0 {
			if begun = true; !other.Failed() {
				sent = append(sent, other.Text)
			} else if Normalize(other.Text) == Normalize(s.Text) {
				return false
			}
		}
	}
	return begun && s.Own() && s.Parts == 0 && s.source != 0 && isNewPiece(s.Text, t.textAt(s.source), sent)
}

func (t *Turn) partWhere(match func(*Send) bool) int {
	return slices.IndexFunc(t.delivery.parts, func(p part) bool { return p.send != nil && match(p.send) })
}

func (t *Turn) slotFor(s *Send) int {
	if t.finishingOld() != t.Outdated(s) {
		return -1
	}
	return slices.IndexFunc(t.delivery.parts, func(p part) bool {
		return s.Parts > 1 && p.free() && p.number == s.Part && p.announcer.Parts == s.Parts && !p.ofAnotherAnswerThan(s)
	})
}

// ofAnotherAnswerThan tells apart two answers that are numbered alike: by the
// decisions that they carry out, or else by a text that is known to differ.
func (p part) ofAnotherAnswerThan(s *Send) bool {
	if mine, theirs := p.announcer.Carries, s.Carries; mine != nil && theirs != nil && !s.resends() && mine.TextFrom != theirs.TextFrom {
		return true
	}
	return p.send != nil && p.send.Text != s.Text && (s.Part == 1 && !s.resends() || !s.Own() && p.send.Response == s.Response)
}

// place finds a final its part in the answer. One that has none begins a new answer.
func (t *Turn) place(s *Send, piece bool) {
	d := &t.delivery
	if t.Outdated(s) && !t.finishingOld() && (len(d.parts) > 0 || s.Start < d.reopened) {
		return
	}
	from, to, slot := t.resentBy(s)
	switch {
	case t.finishingOld() && !t.Outdated(s):
		t.beginAnswer(s)
	case slot >= 0:
		s.origin = cmp.Or(d.parts[slot].send, d.parts[slot].announcer).Origin()
		s.source, d.parts[slot].send = d.parts[slot].announcer.source, s
	case from < to:
		s.origin = cmp.Or(d.parts[from].send, d.parts[from].announcer).Origin()
		s.source = cmp.Or(d.parts[from].source(), s.source)
		d.parts = slices.Replace(d.parts, from, to, partsOf(s)...)
	case piece || t.HasSibling(s):
		d.parts = slices.DeleteFunc(d.parts, func(p part) bool { return p.send == nil && p.announcer.Parts == 0 })
		d.parts = append(d.parts, partsOf(s)...)
	default:
		t.beginAnswer(s)
	}
	t.Reply = nil
	t.reviewReply()
}

// resentBy returns the missing parts that a final stands for: a range that it
// replaces, or else one numbered slot that it fills.
func (t *Turn) resentBy(s *Send) (from, to, slot int) {
	parts := t.delivery.parts
	first := slices.IndexFunc(parts, part.missing)
	resend := first >= 0 && s.resends()
	if resend && s.Part <= 1 && (parts[first].send == nil || parts[first].send.Start != s.Carries.TextFrom) {
		return first, t.endOfSource(first), -1
	}
	if slot = t.slotFor(s); slot >= 0 {
		return 0, 0, slot
	}
	same := t.partWhere(func(other *Send) bool { return other.Failed() && Normalize(other.Text) == Normalize(s.Text) })
	switch {
	case same >= 0:
		return same, same + 1, -1
	case resend:
		return first, first + 1, -1
	default:
		return 0, 0, -1
	}
}

// resends reports whether the send takes up a deliver of what the answer in hand lacks.
func (s *Send) resends() bool {
	return isPending(s.Carries) && (s.Carries.Reason == events.ReasonResend || s.Carries.Reason == events.ReasonRest)
}

func partsOf(s *Send) []part {
	parts := make([]part, max(s.Parts, 1))
	for i := range parts {
		parts[i] = part{announcer: s, number: i + 1}
	}
	parts[min(max(s.Part, 1), len(parts))-1].send = s
	return parts
}

// beginAnswer keeps an answer that failed for now as unsent, in case the new one fails too.
func (t *Turn) beginAnswer(s *Send) {
	displaced, _ := t.Missing()
	if s.source == t.Unsent || !t.Outdated(s) && (s.Own() || t.Unsent < t.Steered) {
		t.Unsent = 0
	}
	if displaced.Resendable() && len(t.delivery.parts) == 1 && !t.finishingOld() {
		t.Unsent = displaced.TextFrom
	}
	t.delivery.parts = partsOf(s)
}

// reviewReply sets or drops the reply after a part has changed.
func (t *Turn) reviewReply() {
	parts := t.delivery.parts
	switch {
	case len(parts) == 0:
	case slices.ContainsFunc(parts, func(p part) bool { return !p.delivered() }):
		t.Reply = nil
	case t.finishingOld():
		if t.writtenAt(t.Unsent) <= parts[0].send.written {
			t.Unsent = 0
		}
	case t.Reply == nil:
		t.setReply(&Reply{Send: parts[0].send})
	}
}

func (t *Turn) setReply(r *Reply) {
	t.Reply, t.Unsent = r, 0
	if r.Own() && r.source == 0 { // The runtime wrote it, so no response shows what it knew.
		t.noteSeen(r.written)
	}
	if len(t.delivery.parts) > 1 {
		t.delivery.inParts = r.Send
	}
	if !t.Awaits(events.FollowUp) {
		t.withdrawAwaited()
	}
}

func (t *Turn) promote(s *Send, why events.Reason) {
	s.written = max(s.written, t.Steered)
	t.delivery.parts = []part{{send: s, announcer: s}}
	t.setReply(&Reply{Send: s, Promoted: why})
}

// expectRest keeps a place for what follows an unnumbered piece, where the next
// piece could not claim one: its sender may stop at a doubt, and a newer reply
// may close the turn on an outdated answer.
func (t *Turn) expectRest(s *Send) {
	d := &t.delivery
	atRisk := s.Unsure() || s.Delivered() && s.Carries != nil && t.Outdated(s)
	if n := len(d.parts); atRisk && s.Parts == 0 && d.parts[n-1].send == s {
		d.parts = append(d.parts, part{announcer: s, dropped: true})
		if position, _ := t.restFrom(n); position == 0 || isBlank(s.Text) {
			d.parts = d.parts[:n]
		}
	}
}

// dropParts notes that whoever was sending the answer's parts has stopped.
func (t *Turn) dropParts() {
	for i := range t.delivery.parts {
		t.delivery.parts[i].dropped = true
	}
}

// reopen drops the reply and stops counting every final judged so far.
func (t *Turn) reopen() {
	t.Reply, t.delivery.parts, t.delivery.reopened = nil, nil, t.position
	t.resolveWhere(func(d *events.Decision) bool { return d.Kind == events.Reconcile })
}

// restoreReply goes back to the reply that the user had, when no later one came.
func (t *Turn) restoreReply() {
	d := &t.delivery
	if d.former != nil {
		if !t.finishingOld() {
			d.parts = d.formerParts
		}
		t.Reply, d.former, d.reportFrom, d.reopened = &Reply{Send: d.former.Send, Promoted: d.former.Promoted}, nil, 0, 0
		t.reviewReply()
	} else if d.lastFinal != nil && d.reportFrom == 0 { // Log format 1 took any one final for the whole reply.
		t.Reply, d.parts = &Reply{Send: d.lastFinal}, nil
	}
}
