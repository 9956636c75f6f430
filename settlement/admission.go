package settlement

import (
	"fmt"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// claimsAttempt is false for an attempt that is first heard of at work. It is too late to refuse that.
func (s *step) claimsAttempt() bool { return s.event.Type == events.AttemptStarted }

func staleAttempt(s *step) bool {
	n := s.event.Decision
	return s.claimsAttempt() && n != 0 && !s.AsksForAttempt(n) && s.refuse(events.ReasonStale,
		fmt.Sprintf("Decision %d is not waiting for an attempt: another worker has taken it, or it no longer stands.", n))
}

func needlessAttempt(s *step) bool {
	why, evidence := s.nothingLeft(!s.declaresRerun())
	return why != "" && s.refuse(events.ReasonTurnClosed, "This attempt is needless, because "+why+".", s.Closure.Position, evidence)
}

// nothingLeft says why a closed turn has no use for another attempt, if it has none.
func (s *step) nothingLeft(mayReport bool) (why string, evidence int) {
	switch {
	case s.Open() || mayReport && s.ReportDue():
		return "", 0
	case s.Stopped != 0:
		return "the user stopped the turn", s.Stopped
	case s.Reply != nil:
		return fmt.Sprintf("the turn closed and the user has its reply from event %d", s.Reply.Start), s.Reply.Start
	case s.PendingFinal() != nil:
		return fmt.Sprintf("the turn closed and its reply at event %d may have arrived", s.PendingFinal().Start), s.PendingFinal().Start
	case s.Outcome() == events.OutcomeSilent && !s.NewsAfterClose():
		return "the turn closed with no text owed and nothing has happened since", 0
	default:
		return "", 0
	}
}

// secondStart leaves a healthy run alone when its message is delivered again.
// If that run is in fact dead, the restart timer finds out.
func secondStart(s *step) bool {
	return s.claimsAttempt() && s.Open() && s.Running() && s.refuse(events.ReasonAlreadyRunning,
		fmt.Sprintf("The attempt from event %d is still running, and a turn runs one at a time.", s.Latest.Start), s.Latest.Start)
}

// declaresRerun reports whether the attempt says that it runs the turn's first input.
func (s *step) declaresRerun() bool {
	e := s.event
	return e.Purpose == events.PurposeRetry || e.Input != "" && s.Input(e.Input) == nil
}

// claimsRerun reports whether the runtime, unasked, wants to run the input from the top.
func (s *step) claimsRerun() bool {
	e := s.event
	main := e.Purpose == "" || e.Purpose == events.PurposeMain
	return s.claimsAttempt() && e.Decision == 0 && (s.declaresRerun() || main && !s.HasNewMatter())
}

func rerunAfterAnswer(s *step) bool {
	return s.claimsRerun() && s.AnswerUnderWay() &&
		s.refuse(events.ReasonDeliveryPending, "The input has an answer that is on its way, so it is not to run again.")
}

func rerunAfterWrite(s *step) bool {
	return s.claimsRerun() && s.MayHaveWritten() &&
		s.refuse(events.ReasonWouldRepeat, "Running the input again could repeat a write.")
}

func unaskedBudget(s *step) bool {
	return s.claimsAttempt() && s.Unasked() && !s.affordsUnasked() && s.refuse(events.ReasonTooManyRuns,
		fmt.Sprintf("The runtime has started %d runs by itself, which is all that max_unasked allows.", s.Spent.Unasked))
}

func (s *step) refuse(reason events.Reason, explanation string, evidence ...int) bool {
	d := because(events.Cancel, reason, explanation, evidence...)
	d.Attempt, d.Rule, s.refusal = s.event.Attempt, s.rule, &d
	return true
}

func (s *step) refuseAttempt() {
	if s.refusal == nil {
		return
	}
	s.rule = s.refusal.Rule
	s.decide(*s.refusal)
	if s.refusal.Reason == events.ReasonStale {
		s.countAsEnded(s.attempt, events.StatusAborted, "")
	}
}

// wentOn follows a runtime that only reports. A response that has merely started
// is not enough, since the refusal may still be on its way.
func wentOn(s *step) bool {
	a, e := s.attempt, s.event
	if a == s.Latest || !a.Running() || e.Type == events.AttemptStarted || e.Type == events.ResponseStarted {
		return false
	}
	if why, _ := s.nothingLeft(true); why != "" || s.Open() && s.Delivery() != events.DeliveryMissing {
		return false
	}
	return (a.Refused || a.Cancel == nil) && s.adopt(a)
}

// backToEarlier keeps a run that gave way from costing the turn the one that it displaced.
func backToEarlier(s *step) bool {
	a := s.attempt
	if a != s.Latest || a.End != s.Len() || a.Status == events.StatusOK || a.Status == events.StatusYielded {
		return false
	}
	return s.Open() && a.Previous != nil && a.Previous.Running() && a.Previous.Cancel == nil && s.adopt(a.Previous)
}

func (s *step) adopt(a *projector.Attempt) bool {
	return s.mark(events.Mark{Kind: events.MarkAdopt, Attempt: a.ID})
}
