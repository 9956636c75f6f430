package settlement

import (
	"fmt"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// A rule reports whether it applied. One that applies has decided, or waits.
type rule func(*step) bool

// deliveryRules ask where the reply is. They need no attempt.
var deliveryRules = []rule{
	answerAfterStaleReply,
	replyDelivered,
	replyPending,
	noticeDelivered,
	ownSendFailed,
	runtimeToAct,
}

// endingRules ask what the latest attempt left. The last always applies.
var endingRules = []rule{
	endedByTool,
	yieldedToWait,
	failedWithoutEffects,
	failedWithEffects,
	failedForGood,
	closingTextAlreadySent,
	closingText,
	trailingProgress,
	reactionAsReply,
	endedEarly,
	nothingOwed,
	privateAnswer,
	workWithoutAnswer,
	nothingAtAll,
	privateFailure,
	noAnswer,
}

// settle runs on an open turn with no attempt running and no send in flight
// that matters. The first rule that applies wins.
func (s *step) settle() {
	if !s.first(deliveryRules) && s.Latest != nil {
		s.first(endingRules)
	}
}

func (s *step) first(rules []rule) bool {
	for _, applies := range rules {
		if applies(s) {
			return true
		}
	}
	return false
}

// answerAfterStaleReply delivers what the model wrote after seeing results that
// its earlier final could not know.
func answerAfterStaleReply(s *step) bool {
	r := s.Reply
	if s.Mode != events.ModeAutomatic || r == nil || r.Own() || r.Attempt != s.Latest || s.Fresh(r.Send) || !s.ending().ok() {
		return false
	}
	if class, text := s.Closing(); class != projector.Visible || s.AlreadySent(text) != nil {
		return false
	}
	why, evidence := s.staleness(r.Send, "reply")
	d := because(events.Deliver, events.ReasonClosingText,
		fmt.Sprintf("The model learned more after its reply at event %d, so its closing text is to be sent too.", r.Start), r.Start, evidence)
	d.WhyNot = "not closed: " + why
	s.mark(events.Mark{Kind: events.MarkReopen})
	return s.deliverClosingText(d)
}

func replyDelivered(s *step) bool {
	switch {
	case s.Reply == nil:
		return false
	case s.Reply.Promoted != "":
		return s.closeAnswered(events.ReasonAlreadySent)
	default:
		return s.closeAnswered(events.ReasonFinal)
	}
}

func replyPending(s *step) bool { return s.Delivery() == events.DeliveryPending }

func noticeDelivered(s *step) bool {
	return s.IdleNotice != nil && s.closeNotified(s.IdleNotice.Start, s.IdleNotice.End)
}

// Pauses before a resend.
const (
	firstBackoff = 2 * time.Second
	maxBackoff   = time.Minute
	maxDoublings = 5 // enough to pass maxBackoff
)

func ownSendFailed(s *step) bool {
	failed := s.IdleFailure
	if failed == nil {
		return false
	}
	if !failed.Retryable || s.OwnFailures >= s.Policy.MaxSends {
		d := because(events.Close, events.ReasonUndeliverable,
			fmt.Sprintf("The send at event %d failed, and the user cannot be reached.", failed.Start), failed.Start, failed.End)
		d.WhyNot = "not resent: the failure is not retryable"
		if failed.Retryable {
			d.WhyNot = fmt.Sprintf("not resent: max_sends (%d) is spent", s.Policy.MaxSends)
		}
		return s.closeWith(events.OutcomeUnanswered, d)
	}

	pause := min(firstBackoff<<min(s.OwnFailures-1, maxDoublings), maxBackoff)
	d := because(events.Deliver, events.ReasonResend,
		fmt.Sprintf("The send at event %d failed for now, so it is to be tried again in %s.", failed.Start, pause), failed.Start, failed.End)
	d.Send, d.After = failed.ID, s.Now.Add(pause)
	switch {
	case failed.IsNotice():
		return s.fallBack(d)
	case failed.Text != "":
		d.TextFrom = failed.Start
	case s.Awaited != nil:
		d.TextFrom = s.Awaited.TextFrom
	}
	s.decide(d)
	return true
}

func runtimeToAct(s *step) bool { return s.Awaited != nil || s.WillRetry }

func endedByTool(s *step) bool {
	role, ok := s.terminalCall()
	return ok && role == projector.TerminalTool && s.close(events.OutcomeSilent, events.ReasonTerminalTool,
		"A tool ended the turn, so no text is owed.", s.Latest.Endings(s.Latest.Response, role)...)
}

// yieldedToWait costs no budget: the attempt paused, and nothing went wrong.
func yieldedToWait(s *step) bool {
	if !s.Latest.YieldedToWait {
		return false
	}
	return s.Waiting() || s.runAgain(because(events.Continue, events.ReasonResumed, "What the attempt yielded for is over, so the model is to go on."))
}

func failedWithoutEffects(s *step) bool {
	end := s.ending()
	return end.failed() && end.retryable && !s.HadEffects() &&
		s.recover(because(events.Retry, events.ReasonFailed, "The attempt failed before it had any effect, so the input can safely run again."))
}

func failedWithEffects(s *step) bool {
	if end := s.ending(); !end.failed() || !end.retryable || !s.HadEffects() {
		return false
	}
	d := because(events.Continue, events.ReasonInterrupted, "The attempt failed part way, so the model is to go on from where it was.")
	d.WhyNot = "not retried: the turn has had effects, which a retry would repeat"
	return s.recover(d)
}

// failedForGood comes before the rules that promote: progress never hides a failure.
func failedForGood(s *step) bool {
	return s.ending().failed() && s.giveUp("The attempt failed", s.whyNotRecovered(), s.Latest.End)
}

func closingTextAlreadySent(s *step) bool {
	_, text := s.Closing()
	earlier := s.AlreadySent(text)
	if earlier == nil {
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
	if !s.hasVisibleText() || s.Mode != events.ModeAutomatic && s.Latest.Purpose != events.PurposeFinalizer {
		return false
	}
	d := because(events.Deliver, events.ReasonClosingText, "The model's closing text is the answer, and has yet to be sent.")
	if s.Latest.Stopped(events.StopLength) {
		d = because(events.Deliver, events.ReasonTruncated, "The model ran out of room, and what it wrote is better than no answer.")
	}
	if s.LastNonFinal != nil {
		d.WhyNot = "not promoted: the closing text says something other than the progress"
	}
	return s.deliverClosingText(d)
}

// trailingProgress makes the last progress message the reply. The model wrote
// it knowing every other result, so a finalizer could only repeat it.
func trailingProgress(s *step) bool {
	send := s.LastNonFinal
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
	switch {
	case !s.Fresh(send):
		return s.staleness(send, name)
	case !s.stoppedCleanly():
		return "the model did not come to a stop by itself", s.Latest.End
	case s.Latest.Purpose == events.PurposeFinalizer:
		return "this attempt is a finalizer", s.Latest.Start
	case send.IsProgress() && s.hasVisibleText():
		return "the model had more to say in its closing text", s.Latest.Response.End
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
	reaction := s.FinalReaction
	if (reaction == nil || !s.Fresh(reaction)) && class == projector.Silent {
		reaction = s.UnmarkedReaction
	}
	return reaction != nil && s.Fresh(reaction) && s.close(events.OutcomeSilent, events.ReasonReaction,
		fmt.Sprintf("The model answered with the reaction at event %d, so no text is owed.", reaction.Start),
		reaction.Start, reaction.End, s.Latest.Response.End)
}

func endedEarly(s *step) bool {
	return (s.Latest.Status == events.StatusYielded || s.Latest.Unfinished()) &&
		s.recover(because(events.Continue, events.ReasonEndedEarly, "The attempt ended before the model was done, so the model is to go on."))
}

func nothingOwed(s *step) bool {
	if s.Expect == events.ExpectOptional {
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
	return s.recover(d)
}

// privateFailure spares a group an apology from a bot that speaks there only
// when the model chooses to.
func privateFailure(s *step) bool {
	if s.Mode != events.ModeToolOnly || s.Chat != events.ChatGroup {
		return false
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
