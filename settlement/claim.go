package settlement

import (
	"cmp"
	"fmt"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// judge gives a send its verdict at its first mention.
func (s *step) judge() {
	if s.send.Start == s.Len() && (s.send.To != events.ToSource || !s.first(s.book.claims)) {
		s.allow()
	}
}

func wrongAddress(s *step) bool {
	return s.Elsewhere(s.event.Address) && s.suppress(events.ReasonWrongAddress, "The send is for another address than the one that the input came from.", 1)
}

// lostSender still takes the texts of parts that were never tried, so that they can be sent.
func lostSender(s *step) bool {
	a := s.attempt
	return a != nil && a.Lost == events.ReasonWorkerLost && s.event.Status != events.StatusFailed &&
		s.suppress(events.ReasonWorkerLost, "The attempt's worker was taken for lost, and the turn has gone on without it.", a.End)
}

func staleSend(s *step) bool {
	n := s.event.Decision
	return n != 0 && s.send.Own() && !s.Authorized(s.send) && s.suppress(events.ReasonStale,
		fmt.Sprintf("Decision %d is not waiting for this send: another worker has taken it, or it no longer stands.", n))
}

// noticeAfterAnswer stops an apology for an answer that the user has, may have, or is about to get.
func noticeAfterAnswer(s *step) bool {
	switch {
	case !s.send.IsNotice():
		return false
	case s.Reply != nil, s.Open() && s.Delivery() == events.DeliveryPending:
		return s.suppressAsAnswered("a notice would be false", "")
	case s.Open() && (s.Awaits(events.Deliver) || s.Resendable() || s.Unsent > s.Steered):
		return s.suppress(events.ReasonDeliveryPending, "An answer is waiting to go out, so a notice would be false.", s.Unsent)
	default:
		return false
	}
}

func noticeNotDue(s *step) bool {
	notDue := func(why string, evidence int) bool {
		return s.suppress(events.ReasonNoNoticeDue, "No notice is due, because "+why+".", evidence)
	}
	switch {
	case !s.send.IsNotice():
		return false
	case s.NoticeStands():
		return notDue("another has gone out or is on its way", 0)
	case s.Outcome() == events.OutcomeSilent:
		return notDue("the turn owed no text", s.Closure.Position)
	case s.Outcome() == events.OutcomeUnanswered && s.Closure.Reason == events.ReasonNoAnswer:
		return notDue("in a tool-only group the lack of an answer stays private", s.Closure.Position)
	case s.Awaits(events.Fallback) || !s.Open():
		return false
	case s.WillRetry:
		return notDue("the runtime said that it will try again", s.Latest.End)
	case s.Queued():
		return notDue("the turn is waiting behind another", 0)
	default:
		return false
	}
}

func sendAfterStop(s *step) bool {
	return !s.send.IsNotice() && s.Stopped != 0 &&
		s.suppress(events.ReasonTurnCancelled, "The user stopped this turn, so nothing more is to be sent.", s.Stopped)
}

// silenceKept stops the runtime from posting what the model chose not to say.
func silenceKept(s *step) bool {
	if !s.send.Own() || !s.send.IsFinal() && !s.send.IsDraft() || s.send.Part > 1 {
		return false
	}
	if class, _ := projector.Classify(s.send.Text, s.Expect()); class == projector.Silent {
		return s.suppress(events.ReasonStaySilent, "The text is the model's way of saying nothing, and is not for the user.")
	}
	return s.Outcome() == events.OutcomeSilent && !s.NewsAfterClose() &&
		s.suppress(events.ReasonStaySilent, "The turn closed with no text owed, and nothing has happened since.", s.Closure.Position)
}

func lateDraft(s *step) bool {
	why, evidence := s.nothingLeft(true)
	return s.send.IsDraft() && why != "" && s.suppress(events.ReasonTurnClosed, "This draft is needless, because "+why+".", evidence)
}

// nextPart comes before sameText, since two parts of one answer can be alike.
func nextPart(s *step) bool {
	switch {
	case !s.send.IsFinal():
		return false
	case s.FillsPart(s.send):
		return s.allow()
	default:
		return s.send.Carries == nil && s.IsNewPiece(s.send) && s.markSend(events.MarkAllow, s.send, events.ReasonPiece)
	}
}

// sameText stops a repeat. If the repeat was meant as the answer, then the user
// has had the answer already. The runtime's own status lines may repeat.
func sameText(s *step) bool {
	send := s.send
	if !send.IsText() || send.Own() && send.IsProgress() {
		return false
	}
	earlier := s.AlreadySent(send.Text)
	if earlier == nil {
		return s.sameTextInFlight()
	}
	// Some of an answer does not stand for the whole.
	partial := s.Partial(earlier)
	if send.Parts > 1 && (!partial || send.Carries != nil) || partial && send.Carries != nil {
		return false
	}
	if send.IsFinal() && s.Reply == nil && !partial && !s.Outdated(send) && !s.HasSibling(send) {
		s.markSend(events.MarkPromote, earlier, events.ReasonAlreadySent)
	} else if send.Carries != nil {
		return false
	}
	return s.suppress(events.ReasonAlreadySent, fmt.Sprintf("The user already has this text from event %d.", earlier.Start), earlier.Start, earlier.End)
}

// sameTextInFlight spares a final whose twin is not one, since that may yet fail and would not be resent.
func (s *step) sameTextInFlight() bool {
	send := s.send
	twin := s.InFlight(func(other *projector.Send) bool {
		return other.IsText() && (other.IsFinal() || !send.IsFinal()) && projector.Normalize(other.Text) == projector.Normalize(send.Text)
	})
	return twin != nil && projector.Normalize(send.Text) != "" && send.Parts <= 1 && send.Carries == nil &&
		s.suppress(events.ReasonDeliveryPending, fmt.Sprintf("This text is already on its way from event %d.", twin.Start), twin.Start)
}

// outdatedFinal lets the answer to an earlier input go out, while the turn goes on for the latest.
func outdatedFinal(s *step) bool {
	return s.send.IsFinal() && s.Outdated(s.send) && (s.Reply == nil || s.send.Part > 1) && s.allow()
}

// restOfRefused keeps the user from getting the second half of an answer alone.
func restOfRefused(s *step) bool {
	if !s.send.IsFinal() || s.send.Own() || s.send.Response.ID == "" || s.HasSibling(s.send) {
		return false
	}
	first := s.send.Response.Refused
	return first != nil && s.suppress(first.Suppressed,
		fmt.Sprintf("The same response's final at event %d was refused, and this is the rest of it.", first.Start), first.Start)
}

// report lets a promised report through, whoever woke the model.
func report(s *step) bool {
	switch {
	case !s.send.IsFinal() || s.Reply == nil || s.Outdated(s.send):
		return false
	case !s.send.Own() && s.send.Response.Start < s.Reply.Start: // It was written before the reply.
		return false
	case s.ReportDue():
		return s.revive(events.ReasonWorkEnded) && s.allow()
	default:
		return s.Reply.Overtaken != 0 && s.reopen() && s.allow()
	}
}

// firstFinal holds on a closed turn and for an old attempt too: a late answer beats none.
// The rest of an answer goes out even while another part of it is in doubt.
func firstFinal(s *step) bool {
	asked := s.send.Carries != nil && s.send.Carries.Pending
	return s.send.IsFinal() && (s.Delivery() == events.DeliveryMissing || asked) && s.allow()
}

// siblingFinal lets one response answer in several messages.
func siblingFinal(s *step) bool {
	return s.send.IsFinal() && s.Open() && s.HasSibling(s.send) && s.allow()
}

// correction lets the model put right an answer that its later work made stale.
func correction(s *step) bool {
	a := s.attempt
	if !s.send.IsFinal() || !s.Open() || !s.Running() || a != s.Latest || a.Release != nil {
		return false
	}
	earlier := s.PendingFinal()
	if s.Reply != nil {
		earlier = s.Reply.Send
	}
	return earlier != nil && !earlier.Own() && earlier.IsFinal() && !earlier.Open() && earlier.Attempt == a && s.KnowsMore(s.send.Response, earlier.Response) && s.reopen() && s.allow()
}

func secondFinal(s *step) bool {
	return s.send.IsFinal() && s.suppressAsAnswered("this would be a second one", s.whyNotAllowed(s.send))
}

func (s *step) suppressAsAnswered(consequence, whyNot string) bool {
	reason, state, answer := events.ReasonDeliveryPending, "may have arrived", cmp.Or(s.PendingFinal(), s.ExpectsPart())
	if s.Reply != nil {
		reason, state, answer = events.ReasonAlreadyDelivered, "was delivered", s.Reply.Send
	}
	d := because(events.Suppress, reason, fmt.Sprintf("The reply at event %d %s, so %s.", answer.Start, state, consequence), answer.Start, answer.End)
	d.WhyNot = whyNot
	return s.suppressWith(d)
}

func (s *step) reopen() bool { return s.mark(events.Mark{Kind: events.MarkReopen}) }

func (s *step) allow() bool { return s.markSend(events.MarkAllow, s.send, "") }

func (s *step) suppress(reason events.Reason, explanation string, evidence ...int) bool {
	return s.suppressWith(because(events.Suppress, reason, explanation, evidence...))
}

// suppressWith issues no decision for a send that was reported only once
// finished: it is too late to ask anything of the runtime.
func (s *step) suppressWith(d events.Decision) bool {
	if s.event.Type == events.SendFinished {
		return s.markSend(events.MarkUnclaimed, s.send, d.Reason)
	}
	d.Attempt, d.Send = s.send.AttemptID(), s.send.ID
	return s.decide(d)
}
