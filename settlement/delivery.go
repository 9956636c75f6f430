package settlement

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// answerAfterStaleReply delivers what the model wrote after seeing results that
// its earlier final could not know.
func answerAfterStaleReply(s *step) bool {
	return s.Reply != nil && s.deliverNewerThan(s.Reply.Origin())
}

func (s *step) deliverNewerThan(reply *projector.Send) bool {
	if s.Mode != events.ModeAutomatic || reply.Own() || reply.Attempt != s.Latest || s.Latest.Response == nil || !s.KnowsMore(s.Latest.Response, reply.Response) || !s.ending().ok() {
		return false
	}
	if class, text := s.Closing(); class != projector.Visible || s.AlreadySent(text) != nil {
		return false
	}
	why, evidence := s.staleness(reply, "reply")
	d := because(events.Deliver, events.ReasonClosingText,
		fmt.Sprintf("The model learned more after its reply at event %d, so its closing text is to be sent too.", reply.Start), reply.Start, evidence)
	d.WhyNot = "not closed: " + why
	return s.reopen() && s.deliverTextOf(s.Latest.Response, d)
}

func replyDelivered(s *step) bool {
	switch {
	case s.Reply == nil:
		return false
	case s.Reply.Promoted != "":
		return s.closeAnswered(cmp.Or(s.Reply.Promoted, events.ReasonAlreadySent))
	default:
		return s.closeAnswered(events.ReasonFinal)
	}
}

// missingPart sends what the user lacks of the answer, and no more.
func missingPart(s *step) bool {
	gap, _ := s.Missing()
	if !gap.Resendable() {
		return false
	}
	d := because(events.Deliver, events.ReasonRest,
		fmt.Sprintf("Only some of the answer begun at event %d was sent, so the rest is to follow.", gap.Announcer.Start), gap.Announcer.Start)
	d.TextFrom, d.TextOffset = gap.TextFrom, gap.TextOffset
	if gap.Failed == nil {
		return s.askToSend(d)
	}
	return s.resend(gap.Failed, d)
}

func noticeDelivered(s *step) bool {
	notice := s.Channel.IdleNotice
	return notice != nil && (s.deliverUnsent() || s.closeNotified(notice.Start, notice.End))
}

func noticeFailed(s *step) bool {
	switch notice := s.Channel.FailedNotice; {
	case notice == nil:
		return false
	case s.NoticeDelivered():
		return s.closeNotified(notice.End)
	case !notice.Retryable:
		return s.closeUndeliverable(notice, "the failure is not retryable")
	default:
		return s.deliverUnsent() || s.resend(notice, events.Decision{Kind: events.Fallback})
	}
}

// answerRefused tries a notice, which may pass where a text was refused for its size or markup.
func answerRefused(s *step) bool {
	send := s.RefusedAnswer()
	switch {
	case send == nil:
		return false
	case s.deliverUnsent():
		return true
	case s.Expect() == events.ExpectOptional || s.NoticeDelivered():
		return s.closeUndeliverable(send, "the failure is not retryable, or its text is not known")
	}
	d := because(events.Fallback, events.ReasonUndeliverable,
		fmt.Sprintf("The answer at event %d cannot be delivered whole, so the user is to get a short notice.", send.Start), send.Start, send.End)
	d.WhyNot = "not resent: the failure is not retryable, or its text is not known"
	return s.askToSend(d)
}

// resend asks for d in place of a send that failed for now, while the policy allows.
func (s *step) resend(failed *projector.Send, d events.Decision) bool {
	if why := s.resendsSpent(); why != "" {
		return s.closeUndeliverable(failed, why)
	}
	d.Reason, d.Attempt, d.Send, d.Evidence = events.ReasonResend, failed.AttemptID(), failed.ID, []int{failed.Start, failed.End}
	d.Explanation = fmt.Sprintf("The send at event %d failed for now, so it is to be tried again.", failed.Start)
	return s.askToSend(d)
}

func (s *step) resendsSpent() string {
	switch o, p := s.Channel.Outage, s.Policy; {
	case o == nil:
		return ""
	case o.Failures >= p.MaxSends:
		return fmt.Sprintf("max_sends (%d) is spent", p.MaxSends)
	case p.ResendLimit > 0 && !o.Since.IsZero() && o.Last.Sub(o.Since) >= time.Duration(p.ResendLimit):
		return fmt.Sprintf("the channel has failed for %s, which is resend_limit", brief(p.ResendLimit))
	default:
		return ""
	}
}

func (s *step) closeUndeliverable(failed *projector.Send, why string) bool {
	d := because(events.Close, events.ReasonUndeliverable,
		fmt.Sprintf("The send at event %d failed, and the user cannot be reached.", failed.Start), failed.Start, failed.End)
	d.WhyNot = "not resent: " + why
	return s.closeWith(events.OutcomeUnanswered, d)
}

// deliverUnsent comes before every way of giving up: an answer outranks an apology.
func (s *step) deliverUnsent() bool {
	if s.Unsent == 0 || s.resendsSpent() != "" {
		return false
	}
	d := because(events.Deliver, events.ReasonUnsent, fmt.Sprintf("The answer written at event %d has yet to be sent.", s.Unsent), s.Unsent)
	d.TextFrom, d.WhyNot = s.Unsent, "no notice yet: an answer outranks an apology"
	return s.askToSend(d)
}

func (s *step) deliverTextOf(r *projector.Response, d events.Decision) bool {
	d.TextFrom, d.Evidence = r.End, append(d.Evidence, r.End, s.Latest.End)
	return s.askToSend(d)
}

// Pauses before a resend.
const (
	firstBackoff = 2 * time.Second
	maxBackoff   = time.Minute
	maxDoublings = 5 // enough to pass maxBackoff
)

// askToSend adds to a decision when the channel will take it, and the draft that it can take over.
func (s *step) askToSend(d events.Decision) bool {
	if o := s.Channel.Outage; o != nil {
		after := o.Until
		if !o.Last.IsZero() && d.Reason == events.ReasonResend {
			after = later(after, o.Last.Add(min(firstBackoff<<min(max(o.Failures-1, 0), maxDoublings), maxBackoff)))
		}
		if after.After(s.Now) {
			d.After = after
		}
	}
	if d.Kind == events.Deliver && d.TextOffset == 0 {
		d.Replaces = s.lastDraft()
	}
	return s.decide(d)
}

func (s *step) lastDraft() string {
	for _, draft := range slices.Backward(s.StandingDrafts()) {
		if draft.Delivered() {
			return draft.ID
		}
	}
	return ""
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
