package settlement

import (
	"github.com/turnkeeper/turnkeeper/events"
)

// A closed turn is revived when something happens that changes what its user
// has or is owed. The same rules then run, and end in a mark instead of a second close.

func lateInput(s *step) bool {
	return s.event.Type == events.InputConsumed && !s.Input(s.event.Input).Foreign && s.revive(events.ReasonSteered)
}

func lateAttempt(s *step) bool {
	switch a := s.attempt; {
	case a == nil || a != s.Latest || a.Since != s.Len():
		return false
	case s.Outcome() == events.OutcomeDelivered || s.Outcome() == events.OutcomeSilent:
		return s.revive(events.ReasonWorkEnded)
	default:
		return s.revive(events.ReasonNoAnswer)
	}
}

// replyLost finds a reply that bounced, or that turns out to have more parts.
func replyLost(s *step) bool {
	if s.Outcome() != events.OutcomeDelivered || s.Reply != nil || !s.revive(events.ReasonRest) {
		return false
	}
	s.proceed()
	return true
}

// lateAnswer takes up an answer or a notice that comes, or fails, after the turn gave up on one.
func lateAnswer(s *step) bool {
	sent := s.send != nil && (s.IsPart(s.send) || s.send.IsNotice() && (s.send.Suppressed == "" || s.send.Status != ""))
	return s.Outcome() != events.OutcomeDelivered && (sent || s.Unsent == s.Len() && s.Outcome() != events.OutcomeSilent) &&
		s.revive(events.ReasonNoAnswer)
}

func (s *step) revive(reason events.Reason) bool {
	return s.Stopped == 0 && s.mark(events.Mark{Kind: events.MarkRevive, Reason: reason})
}
