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

func (s *step) runAgain(d events.Decision) bool {
	d.Evidence = append(d.Evidence, s.Latest.End)
	if r := s.Latest.Response; r != nil {
		d.Evidence = append(d.Evidence, r.End)
	}
	if d.Kind != events.Retry {
		d.SentFrom = s.toldSoFar()
	}
	if d.WhyNot == "" && d.Reason != events.ReasonResumed && d.Kind != events.Retry {
		why, evidence := s.whyNotPromoted()
		d.WhyNot, d.Evidence = why, append(d.Evidence, evidence...)
	}
	s.decide(d)
	return true
}

// maxSent bounds how many earlier texts a decision carries.
const maxSent = 64

// toldSoFar returns where the texts that the user has were sent: the latest of
// them, as many as keep the decision within one message.
func (s *step) toldSoFar() []int {
	var positions []int
	room := events.MaxTextBytes
	for _, send := range slices.Backward(s.Told()) {
		if room -= len(send.Text); room < 0 || len(positions) == maxSent {
			break
		}
		positions = append(positions, send.Start)
	}
	slices.Reverse(positions)
	return positions
}

func (s *step) deliverClosingText(d events.Decision) bool {
	d.TextFrom = s.Latest.Response.End
	d.Evidence = append(d.Evidence, d.TextFrom, s.Latest.End)
	s.decide(d)
	return true
}

// fallBack asks for a notice, unless the user has had one.
func (s *step) fallBack(d events.Decision) bool {
	if s.NoticeDelivered() {
		return s.closeNotified(d.Evidence...)
	}
	d.Kind = events.Fallback
	s.decide(d)
	return true
}

// giveUp ends a turn that failed: with a notice if a reply was owed.
func (s *step) giveUp(what, whyNot string, evidence int) bool {
	if s.Expect == events.ExpectOptional {
		d := because(events.Close, events.ReasonFailed, what+", and no reply was owed, so only the operator is told.", evidence)
		d.WhyNot = whyNot
		return s.closeWith(events.OutcomeUnanswered, d)
	}
	d := because(events.Fallback, events.ReasonFailed, what+", so the user is to get a notice.", evidence)
	d.WhyNot = whyNot
	return s.fallBack(d)
}
