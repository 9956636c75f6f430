package settlement

import (
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// recover asks for another attempt if the budget for that kind allows one.
func (s *step) recover(d events.Decision) bool { return s.affords(d.Kind) && s.runAgain(d) }

// affords closes the continue and retry budgets once there has been a finalizer:
// by then the model has been told to stop working.
func (s *step) affords(kind events.DecisionKind) bool {
	switch {
	case kind == events.Finalize:
		return s.Spent.Finalizers < s.Policy.MaxFinalizers
	case s.Spent.Finalizers > 0:
		return false
	case kind == events.Continue:
		return s.Spent.Continues < s.Policy.MaxContinues
	default:
		return s.Spent.Retries < s.Policy.MaxRetries
	}
}

func (s *step) affordsUnasked() bool { return s.Spent.Unasked < s.Policy.MaxUnasked }

func (s *step) runAgain(d events.Decision) bool {
	if a := s.Latest; a != nil {
		if d.Evidence = append(d.Evidence, a.End); a.Response != nil {
			d.Evidence = append(d.Evidence, a.Response.End)
		}
	}
	d.Replaces = s.lastDraft()
	if d.Kind == events.Retry {
		return s.decide(d)
	}
	d.SentFrom, d.Work = s.toldSoFar(), latest(s.OpenCalls())
	if d.WhyNot == "" && (d.Reason == events.ReasonNoAnswer || d.Reason == events.ReasonEndedEarly) {
		why, evidence := s.whyNotPromoted()
		d.WhyNot, d.Evidence = why, append(d.Evidence, evidence...)
	}
	return s.decide(d)
}

// maxListed bounds how many earlier texts, and how many calls, a decision carries.
const maxListed = 64

func latest(work []events.Work) []events.Work {
	return slices.Clone(work[max(len(work)-maxListed, 0):])
}

// toldSoFar returns where the texts that the user has were sent: the latest of
// them, as many as keep the decision within one message.
func (s *step) toldSoFar() []int {
	var positions []int
	room := events.MaxTextBytes
	for _, send := range slices.Backward(s.Told()) {
		if room -= len(send.Text); room < 0 || len(positions) == maxListed {
			break
		}
		positions = append(positions, send.Start)
	}
	slices.Reverse(positions)
	return positions
}

// fallBack asks for a notice, unless the user has had one.
func (s *step) fallBack(d events.Decision) bool {
	switch {
	case s.deliverUnsent():
		return true
	case s.NoticeDelivered():
		return s.closeNotified(d.Evidence...)
	default:
		return s.askToSend(d)
	}
}

// giveUp ends a turn that failed: with a notice if a reply was owed.
func (s *step) giveUp(what, whyNot string, evidence int) bool {
	if s.Expect() == events.ExpectOptional {
		d := because(events.Close, events.ReasonFailed, what+", and no reply was owed, so only the operator is told.", evidence)
		d.WhyNot = whyNot
		return s.deliverUnsent() || s.closeWith(events.OutcomeUnanswered, d)
	}
	d := because(events.Fallback, events.ReasonFailed, what+", so the user is to get a notice.", evidence)
	d.WhyNot = whyNot
	return s.fallBack(d)
}
