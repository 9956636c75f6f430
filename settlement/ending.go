package settlement

import (
	"fmt"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// unseenSteer costs no budget: the user has asked something new.
func unseenSteer(s *step) bool {
	return s.UnseenSteer() && !s.Latest.YieldedToWait && (!s.ending().failed() || s.Latest.End < s.Steered) && s.runAgain(because(events.Continue, events.ReasonSteered,
		fmt.Sprintf("The model has not answered the message that it was given at event %d, so it is to go on.", s.Steered), s.Steered))
}

func endedByTool(s *step) bool {
	role, ok := s.lastCall()
	return ok && role == projector.TerminalTool && s.close(events.OutcomeSilent, events.ReasonTerminalTool,
		"A tool ended the turn, so no text is owed.", s.Latest.Endings(s.Latest.Response, role)...)
}

// yieldOver costs no budget: the attempt paused, and nothing went wrong.
func yieldOver(s *step) bool {
	return s.Latest.YieldedToWait &&
		s.runAgain(because(events.Continue, events.ReasonResumed, "What the attempt yielded for is over, so the model is to go on."))
}

func closingTextAlreadySent(s *step) bool {
	_, text := s.Closing()
	earlier := s.AlreadySent(text)
	if earlier == nil || s.Partial(earlier) {
		return false
	}
	s.markSend(events.MarkPromote, earlier, events.ReasonAlreadySent)
	d := because(events.Close, events.ReasonAlreadySent,
		fmt.Sprintf("The closing text repeats what was sent at event %d, so that message is the reply.", earlier.Start),
		earlier.Start, earlier.End, s.Latest.Response.End)
	d.WhyNot = "not delivered: the user would get the same text twice"
	return s.closeWith(events.OutcomeDelivered, d)
}

func closingText(s *step) bool {
	if !s.hasVisibleText() || !s.Speaks(s.Latest) {
		return false
	}
	d := because(events.Deliver, events.ReasonClosingText, "The model's closing text is the answer, and has yet to be sent.")
	if s.Latest.Stopped(events.StopLength) {
		d = because(events.Deliver, events.ReasonTruncated, "The model ran out of room, and what it wrote is better than no answer.")
	}
	if s.Channel.LastNonFinal != nil {
		d.WhyNot = "not promoted: the closing text says something other than the progress"
	}
	return s.deliverTextOf(s.Latest.Response, d)
}

// answerBesideHousekeeping finds the answer of a model that updated its plan as
// it wrote, and so had nothing left to say.
func answerBesideHousekeeping(s *step) bool {
	if class, _ := s.Closing(); !s.Speaks(s.Latest) || !s.stoppedCleanly() || class == projector.Silent && s.mayStaySilent() {
		return false
	}
	r := s.AnswerBesideHousekeeping()
	return r != nil && s.AlreadySent(r.Text) == nil && s.deliverTextOf(r, because(events.Deliver, events.ReasonUnsent,
		fmt.Sprintf("The model wrote its answer at event %d and learned nothing after it, so that text is to be sent.", r.End)))
}

// earlierAnswer sends what the model wrote before a further call of it came to
// nothing, unless it has since learned more and a finalizer could say that.
func earlierAnswer(s *step) bool {
	progress := s.Channel.LastNonFinal
	return (s.News.Position < s.Unsent || progress != nil && s.Fresh(progress)) && s.deliverUnsent()
}

func (s *step) mayStaySilent() bool {
	return s.Expect() == events.ExpectOptional || s.Policy.HonorSilence
}

// trailingProgress makes the last progress message the reply. The model wrote
// it knowing every other result, so a finalizer could only repeat it.
func trailingProgress(s *step) bool {
	send := s.Channel.LastNonFinal
	if send == nil {
		return false
	}
	if obstacle, _ := s.promotionObstacle(send); obstacle != "" {
		return false
	}
	reason, name := events.ReasonProgressLast, "progress"
	if !send.IsProgress() {
		reason, name = events.ReasonUnmarkedLast, "message"
	}
	if s.answerInDoubt() {
		s.decide(because(events.Alert, events.ReasonSendUnknown, "Nobody knows whether the answer to an earlier message arrived."))
	}
	s.markSend(events.MarkPromote, send, reason)
	d := because(events.Close, reason,
		fmt.Sprintf("The model learned nothing after its %s at event %d and then stopped, so that is the reply.", name, send.Start),
		send.Start, send.End, s.Latest.Response.End)
	d.WhyNot = "not finalized: a finalizer could only repeat it"
	return s.closeWith(events.OutcomeDelivered, d)
}

// promotionObstacle says what keeps a non-final send from being the reply, and
// the event that shows it. It is empty if nothing does.
func (s *step) promotionObstacle(send *projector.Send) (why string, evidence int) {
	name := "message"
	if send.IsProgress() {
		name = "progress"
	}
	switch gap, _ := s.Missing(); {
	case !s.Fresh(send):
		return s.staleness(send, name)
	case !s.stoppedCleanly():
		return "the model did not come to a stop by itself", s.Latest.End
	case s.Latest.Purpose == events.PurposeFinalizer:
		return "this attempt is a finalizer", s.Latest.Start
	case send.IsProgress() && s.hasVisibleText():
		return "the model had more to say in its closing text", s.Latest.Response.End
	case send.IsProgress() && gap.Failed != nil && !s.Outdated(gap.Failed):
		return "progress does not stand in for an answer that failed", gap.Failed.End
	case send.IsProgress() && !s.Policy.PromoteProgress:
		return "the policy has promote_progress off", 0
	default:
		return "", 0
	}
}

func (s *step) stoppedCleanly() bool { return s.ending().ok() && s.Latest.Stopped(events.StopStop) }

func reactionAsReply(s *step) bool {
	class, _ := s.Closing()
	if class == projector.Visible || !s.stoppedCleanly() {
		return false
	}
	reaction := s.Channel.FinalReaction
	if (reaction == nil || !s.Fresh(reaction)) && class == projector.Silent {
		reaction = s.Channel.UnmarkedReaction
	}
	return reaction != nil && s.Fresh(reaction) && s.close(events.OutcomeSilent, events.ReasonReaction,
		fmt.Sprintf("The model answered with the reaction at event %d, so no text is owed.", reaction.Start),
		reaction.Start, reaction.End, s.Latest.Response.End)
}

func endedEarly(s *step) bool {
	a := s.Latest
	looped := a.Cancel != nil && a.Cancel.Reason == events.ReasonLooping
	return (a.Status == events.StatusYielded || a.Unfinished()) && !looped &&
		s.recover(because(events.Continue, events.ReasonEndedEarly, "The attempt ended before the model was done, so the model is to go on."))
}

func nothingOwed(s *step) bool {
	if gap, _ := s.Missing(); s.Expect() == events.ExpectOptional && gap.Failed != nil {
		return s.closeUndeliverable(gap.Failed, "the failure is not retryable")
	}
	if s.Expect() == events.ExpectOptional {
		return s.close(events.OutcomeSilent, events.ReasonNotOwed, "A reply was optional, and the model sent none.", 1, s.Latest.End)
	}
	class, _ := s.Closing()
	return class == projector.Silent && s.Policy.HonorSilence && s.close(events.OutcomeSilent, events.ReasonNotOwed,
		"The model chose to say nothing, and the policy honors that.", s.Latest.Response.End)
}

func privateAnswer(s *step) bool {
	if !s.hasVisibleText() {
		return false
	}
	d := because(events.Continue, events.ReasonTextNotSent, "The model answered in text that stays private, so it is to send that with the message tool.")
	d.WhyNot = "not delivered: the turn is tool_only, so its closing text is private"
	return s.recover(d)
}

func (s *step) hasSomethingToSay() bool {
	return s.DoneWork() || s.hasVisibleText() || s.Spent.Finalizers > 0
}

func workWithoutAnswer(s *step) bool {
	return s.hasSomethingToSay() &&
		s.recover(because(events.Finalize, events.ReasonNoAnswer, "The user has not been told how the work ended, so the model is to write an answer."))
}

func nothingAtAll(s *step) bool {
	if s.hasSomethingToSay() {
		return false
	}
	d := because(events.Retry, events.ReasonEmpty, "The model did nothing and gave no answer, so the input is to run again.")
	d.WhyNot = "not finalized: there is no work to report"
	if class, _ := s.Closing(); class == projector.Silent {
		d.WhyNot = "not silent: a reply is required, and the policy has honor_silence off"
	}
	if s.Steered != 0 { // Running the first input again would lose the later one.
		d.Kind, d.Explanation = events.Continue, "The model did nothing and gave no answer, so it is to be called again."
	}
	return s.recover(d)
}

// privateFailure spares a group an apology from a bot that speaks there only
// when the model chooses to.
func privateFailure(s *step) bool {
	if s.Mode != events.ModeToolOnly || s.Chat != events.ChatGroup {
		return false
	}
	if s.deliverUnsent() {
		return true
	}
	d := because(events.Close, events.ReasonNoAnswer, "The model gave no answer, and in a tool-only group only the operator is told.", 1, s.Latest.End)
	d.WhyNot = s.whyNotAskedAgain()
	return s.closeWith(events.OutcomeUnanswered, d)
}

func noAnswer(s *step) bool {
	d := because(events.Fallback, events.ReasonNoAnswer, "The model gave no answer, so the user is to get a notice.", s.Latest.End)
	d.WhyNot = s.whyNotAskedAgain()
	return s.fallBack(d)
}

func (s *step) hasVisibleText() bool {
	class, _ := s.Closing()
	return class == projector.Visible
}
