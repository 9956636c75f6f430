package settlement

import (
	"fmt"

	"github.com/turnkeeper/turnkeeper/events"
)

// closeWith ends the turn. An input that the model never saw gets a turn of its
// own first, unless the user stopped this one.
func (s *step) closeWith(outcome events.Outcome, d events.Decision) bool {
	if outcome != events.OutcomeCancelled {
		for _, in := range s.Unconsumed() {
			s.requeue(in.ID, in.Start)
		}
	}
	d.Outcome = outcome
	s.decide(d)
	return true
}

func (s *step) close(outcome events.Outcome, reason events.Reason, explanation string, evidence ...int) bool {
	return s.closeWith(outcome, because(events.Close, reason, explanation, evidence...))
}

// closeAtOnce ends the turn without settling it. A reply that is out still counts.
func (s *step) closeAtOnce(outcome events.Outcome, reason events.Reason, explanation string) {
	if s.Reply != nil {
		s.closeAnswered(events.ReasonFinal)
	} else {
		s.close(outcome, reason, explanation)
	}
}

func (s *step) closeAnswered(reason events.Reason) bool {
	r := s.Reply
	explanation := fmt.Sprintf("The reply at event %d reached the user.", r.Start)
	if r.Promoted != "" {
		explanation = fmt.Sprintf("The answer repeats the text sent at event %d, so that message is the reply.", r.Start)
	}
	return s.close(events.OutcomeDelivered, reason, explanation, r.Start, r.End)
}

func (s *step) closeNotified(evidence ...int) bool {
	return s.close(events.OutcomeNotified, events.ReasonNotice, "There is no answer, and a notice has told the user so.", evidence...)
}

func (s *step) requeue(input string, added int) {
	d := because(events.Requeue, events.ReasonUnconsumed,
		fmt.Sprintf("The model never saw the message added at event %d, so it needs a turn of its own.", added), added)
	d.Input = input
	s.decide(d)
}
