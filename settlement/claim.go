package settlement

import (
	"fmt"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// claimRules are tried in order on a new send to the source. The first that
// gives a verdict wins, and a send that none speaks of is allowed.
var claimRules = []func(*step, *projector.Send) bool{
	noticeAfterAnswer,
	noticeNotDue,
	sendAfterStop,
	silenceKept,
	sameText,
	firstFinal,
	furtherPart,
	moreToSay,
	secondFinal,
}

func (s *step) judge(send *projector.Send) {
	if send.To == events.ToSource {
		for _, rule := range claimRules {
			if rule(s, send) {
				return
			}
		}
	}
	s.allow(send)
}

// noticeAfterAnswer stops an apology for an answer that the user has, or may have.
func noticeAfterAnswer(s *step, send *projector.Send) bool {
	answered := s.Reply != nil || s.Open() && s.Delivery() == events.DeliveryPending
	return send.IsNotice() && answered && s.suppressAsAnswered(send, "a notice would be false", "")
}

func noticeNotDue(s *step, send *projector.Send) bool {
	if !send.IsNotice() {
		return false
	}
	notDue := func(why string, evidence int) bool {
		return s.suppress(send, because(events.Suppress, events.ReasonNoNoticeDue, "No notice is due, because "+why+".", evidence))
	}
	switch {
	case s.NoticeStands():
		return notDue("another has gone out or is on its way", 0)
	case s.Outcome() == events.OutcomeSilent:
		return notDue("the turn owed no text", s.Close.Cause)
	case s.Outcome() == events.OutcomeUnanswered && s.Close.Reason == events.ReasonNoAnswer:
		return notDue("in a tool-only group the lack of an answer stays private", s.Close.Cause)
	case s.Open() && s.WillRetry:
		return notDue("the runtime said that it will try again", s.Latest.End)
	default:
		return false
	}
}

func sendAfterStop(s *step, send *projector.Send) bool {
	return !send.IsNotice() && s.Outcome() == events.OutcomeCancelled &&
		s.suppress(send, because(events.Suppress, events.ReasonTurnCancelled, "The user stopped this turn, so nothing more is to be sent.", s.Close.Cause))
}

// silenceKept stops the runtime from posting what the model chose not to say.
func silenceKept(s *step, send *projector.Send) bool {
	if !send.Own() || !send.IsFinal() {
		return false
	}
	if class, _ := projector.Classify(send.Text, s.Expect); class == projector.Silent {
		return s.suppress(send, because(events.Suppress, events.ReasonStaySilent, "The text is the model's way of saying nothing, and is not for the user."))
	}
	return s.Outcome() == events.OutcomeSilent && s.NewsAfterClose == 0 &&
		s.suppress(send, because(events.Suppress, events.ReasonStaySilent, "The turn closed with no text owed, and nothing has happened since.", s.Close.Cause))
}

// sameText stops a repeat. If the repeat was meant as the answer, then the user
// has had the answer already.
func sameText(s *step, send *projector.Send) bool {
	if !send.IsText() || send.IsProgress() {
		return false
	}
	earlier := s.AlreadySent(send.Text)
	if earlier == nil {
		return false
	}
	if send.IsFinal() && s.Reply == nil {
		s.markSend(events.MarkPromote, earlier, events.ReasonAlreadySent)
	}
	return s.suppress(send, because(events.Suppress, events.ReasonAlreadySent,
		fmt.Sprintf("The user already has this text from event %d.", earlier.Start), earlier.Start, earlier.End))
}

// firstFinal holds on a closed turn and for an old attempt too: a late answer
// beats none, and a promised report must get through.
func firstFinal(s *step, send *projector.Send) bool {
	switch {
	case !send.IsFinal():
		return false
	case s.Reply != nil && s.Reply.Overtaken != 0:
		s.mark(events.Mark{Kind: events.MarkReopen})
	case s.Delivery() != events.DeliveryMissing:
		return false
	}
	return s.allow(send)
}

// furtherPart lets one response answer in several messages.
func furtherPart(s *step, send *projector.Send) bool {
	if !send.IsFinal() || send.Own() || !s.Open() {
		return false
	}
	sibling := func(other *projector.Send) bool { return other.Response == send.Response }
	return (s.Reply != nil && sibling(s.Reply.Send) || slices.ContainsFunc(s.PendingFinals(), sibling)) && s.allow(send)
}

// moreToSay lets the model correct an answer that its later work made stale.
func moreToSay(s *step, send *projector.Send) bool {
	a := send.Attempt
	if !send.IsFinal() || !s.Open() || !s.Running() || a != s.Latest || a.Release != nil {
		return false
	}
	if s.Reply == nil || !s.Reply.IsFinal() || s.Reply.Attempt != a || s.Fresh(s.Reply.Send) {
		return false
	}
	s.mark(events.Mark{Kind: events.MarkReopen})
	return s.allow(send)
}

func secondFinal(s *step, send *projector.Send) bool {
	return send.IsFinal() && s.suppressAsAnswered(send, "this would be a second one", s.whyNotAllowed(send))
}

func (s *step) suppressAsAnswered(send *projector.Send, consequence, whyNot string) bool {
	reason, state, answer := events.ReasonDeliveryPending, "may have arrived", (*projector.Send)(nil)
	if s.Reply != nil {
		reason, state, answer = events.ReasonAlreadyDelivered, "was delivered", s.Reply.Send
	} else {
		answer = s.PendingFinals()[0]
	}
	d := because(events.Suppress, reason, fmt.Sprintf("The reply at event %d %s, so %s.", answer.Start, state, consequence), answer.Start, answer.End)
	d.WhyNot = whyNot
	return s.suppress(send, d)
}

func (s *step) allow(send *projector.Send) bool {
	s.markSend(events.MarkAllow, send, "")
	return true
}

// suppress issues no decision for a send that was reported only once finished:
// it is too late to ask anything of the runtime.
func (s *step) suppress(send *projector.Send, d events.Decision) bool {
	if s.event.Type == events.SendFinished {
		s.markSend(events.MarkUnclaimed, send, d.Reason)
		return true
	}
	d.Attempt, d.Send = send.AttemptID(), send.ID
	s.decide(d)
	return true
}

// reconcile asks about a final whose fate has just become unsure. It is never
// resent on a guess.
func (s *step) reconcile(send *projector.Send) {
	if !s.Open() || !send.Unsure() || send.End != s.Len() || !slices.Contains(s.PendingFinals(), send) {
		return
	}
	d := because(events.Reconcile, events.ReasonSendUnknown,
		fmt.Sprintf("Nobody knows whether all of the reply at event %d arrived, so the runtime should find out.", send.Start), send.Start)
	d.Attempt, d.Send, d.WhyNot = send.AttemptID(), send.ID, "not resent: it may have arrived, and would then be posted twice"
	s.decide(d)
}
