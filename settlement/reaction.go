package settlement

import (
	"fmt"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

func userStop(s *step) bool {
	if s.event.Type != events.TurnCancelled || !s.Open() {
		return false
	}
	s.cancel(s.Latest, events.ReasonTurnCancelled, "The user stopped the turn.")
	explanation := "The user stopped the turn before it had a reply."
	if s.Delivery() == events.DeliveryPending {
		explanation = "The user stopped the turn when its reply was on its way, and it may have arrived."
	}
	return s.closeAtOnce(events.OutcomeCancelled, events.ReasonCancelled, explanation)
}

func lostWorker(s *step) bool {
	return s.event.Type == events.WorkerLost && s.Running() && s.Latest.Worker == s.event.Worker &&
		s.loseAttempt(events.ReasonWorkerLost, "The attempt's worker has stopped sending heartbeats.")
}

func foreignInput(s *step) bool {
	in := s.newInput()
	return in != nil && in.Foreign && s.requeue(in, events.ReasonWrongAddress,
		fmt.Sprintf("The message added at event %d came from another address, so it needs a turn of its own.", in.Start))
}

// newInput returns the input that the event is the first to mention, unless it has been dealt with.
func (s *step) newInput() *projector.Input {
	if in := s.Input(s.event.Input); in != nil && in.Start == s.Len() && in.Waiting() {
		return in
	}
	return nil
}

// unsureFinal asks about a part of the reply whose fate has just become unsure.
// It is never resent on a guess.
func unsureFinal(s *step) (asked bool) {
	for send := range s.Parts {
		if s.Open() && send.Unsure() && send.End == s.Len() {
			d := because(events.Reconcile, events.ReasonSendUnknown,
				fmt.Sprintf("Nobody knows whether all of the reply at event %d arrived, so the runtime should find out.", send.Start), send.Start)
			d.Attempt, d.Send, d.WhyNot = send.AttemptID(), send.ID, "not resent: it may have arrived, and would then be posted twice"
			asked = s.decide(d)
		}
	}
	return asked
}

// cancel stops an attempt, unless there is none or its machine takes no cancel.
func (s *step) cancel(a *projector.Attempt, reason events.Reason, explanation string, evidence ...int) {
	if a == nil || !a.CanCancel() {
		return
	}
	d := because(events.Cancel, reason, explanation, append(evidence, a.Start)...)
	d.Attempt = a.ID
	s.decide(d)
}

// loseAttempt ends the latest attempt, whose worker is gone. The cancel is for
// a worker that was only paused.
func (s *step) loseAttempt(how events.Reason, explanation string) bool {
	s.cancel(s.Latest, how, explanation)
	return s.countAsEnded(s.Latest, events.StatusTimeout, how)
}

func (s *step) countAsEnded(a *projector.Attempt, status events.Status, lost events.Reason) bool {
	return s.mark(events.Mark{Kind: events.MarkEnd, Attempt: a.ID, Status: status, Reason: lost})
}
