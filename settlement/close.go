package settlement

import (
	"fmt"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// closeWith ends the turn. An input that the model never saw gets a turn of its
// own first, unless the user stopped this one.
func (s *step) closeWith(outcome events.Outcome, d events.Decision) bool {
	if outcome != events.OutcomeCancelled {
		for _, in := range s.Unconsumed() {
			s.requeueUnseen(in)
		}
	}
	for a := range s.Attempts {
		if a != s.Latest && a.Running() && a.Cancel == nil {
			s.countAsEnded(a, events.StatusAborted, "")
		}
	}
	if d.Outcome = outcome; s.Closure != nil {
		return s.revise(d)
	}
	return s.decide(d)
}

// revise ends a revival. A turn has one close, so bad news reaches the operator
// as an alert. A report that did not arrive takes nothing from the reply before it.
func (s *step) revise(closing events.Decision) bool {
	was := s.Closure
	if closing.NeedsOperator() && (closing.Outcome != was.Outcome || closing.Reason != was.Reason) {
		alert := closing
		alert.Kind, alert.Outcome = events.Alert, ""
		s.decide(alert)
	}
	if s.Reporting && (closing.Outcome != events.OutcomeDelivered || was.Outcome == events.OutcomeDelivered) {
		closing.Outcome, closing.Reason = was.Outcome, was.Reason
	}
	return s.mark(events.Mark{Kind: events.MarkOutcome, Outcome: closing.Outcome, Reason: closing.Reason})
}

func (s *step) close(outcome events.Outcome, reason events.Reason, explanation string, evidence ...int) bool {
	return s.closeWith(outcome, because(events.Close, reason, explanation, evidence...))
}

// closeAtOnce ends the turn without settling it. A reply that is out still counts.
func (s *step) closeAtOnce(outcome events.Outcome, reason events.Reason, explanation string) bool {
	if s.Reply != nil {
		return s.closeAnswered(events.ReasonFinal)
	}
	return s.close(outcome, reason, explanation)
}

func (s *step) closeAnswered(reason events.Reason) bool {
	r := s.Reply
	explanation := fmt.Sprintf("The reply at event %d reached the user.", r.Start)
	if r.Promoted != "" {
		explanation = fmt.Sprintf("The answer repeats the text sent at event %d, so that message is the reply.", r.Start)
	}
	return s.close(events.OutcomeDelivered, reason, explanation, r.Start, r.End)
}

// closeNotified also tells the operator if the notice hides a lost answer, or may itself be lost.
func (s *step) closeNotified(evidence ...int) bool {
	switch gap, lost := s.Missing(); {
	case lost:
		s.decide(because(events.Alert, events.ReasonUndeliverable,
			fmt.Sprintf("The answer at event %d could not be delivered, and the user got a notice instead.", gap.Announcer.Start), gap.Announcer.Start))
	case !s.NoticeCertain() || s.answerInDoubt():
		s.decide(because(events.Alert, events.ReasonSendUnknown, "There is no answer, and nobody knows whether all that was sent arrived.", evidence...))
	}
	return s.close(events.OutcomeNotified, events.ReasonNotice, "There is no answer, and a notice has told the user so.", evidence...)
}

func (s *step) answerInDoubt() bool {
	return slices.ContainsFunc(slices.Collect(s.Parts), (*projector.Send).Unsure)
}

func inputAfterClose(s *step) bool {
	in := s.newInput()
	return in != nil && !s.Open() && s.Outcome() != events.OutcomeCancelled && s.requeueUnseen(in)
}

func (s *step) requeueUnseen(in *projector.Input) bool {
	return s.requeue(in, events.ReasonUnconsumed,
		fmt.Sprintf("The model never saw the message added at event %d, so it needs a turn of its own.", in.Start))
}

func (s *step) requeue(in *projector.Input, reason events.Reason, explanation string) bool {
	d := because(events.Requeue, reason, explanation, in.Start)
	d.Input = in.ID
	return s.decide(d)
}

// strandedDraft takes down previews, unless one may be all that the user has of an answer.
func strandedDraft(s *step) bool {
	drafts := s.StandingDrafts()
	if len(drafts) == 0 || s.Open() || s.Reply == nil && s.Stopped == 0 && s.answerLost() {
		return false
	}
	for _, draft := range drafts {
		d := because(events.Retract, events.ReasonAbandoned,
			fmt.Sprintf("Nothing took over the draft at event %d, so it is to be taken down.", draft.Start), draft.Start, s.Closure.Position)
		d.Attempt, d.Send = draft.AttemptID(), draft.ID
		s.decide(d)
	}
	return true
}

// answerLost reports whether an answer was written and not delivered, or died with its worker.
func (s *step) answerLost() bool {
	_, gap := s.Missing()
	return gap || s.PendingFinal() != nil || s.Unsent != 0 || slices.ContainsFunc(slices.Collect(s.Attempts), (*projector.Attempt).Died)
}

// workEnded keeps the promise to report back.
func workEnded(s *step) bool {
	work := s.UnseenWork()
	if len(work) == 0 || s.Outcome() != events.OutcomeDelivered || s.Stopped != 0 {
		return false
	}
	d := because(events.FollowUp, events.ReasonWorkEnded,
		"Work that was open at the reply has ended, so the model is to be woken, and may report on it.", s.Closure.Position)
	d.Work, d.SentFrom = latest(append(s.OpenCalls(), work...)), s.toldSoFar()
	return s.decide(d)
}
