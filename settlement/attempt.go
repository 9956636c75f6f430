package settlement

import (
	"fmt"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// admit judges an attempt at its first mention.
func (s *step) admit(a *projector.Attempt) {
	switch {
	case a.Stale:
		s.cancel(a, events.ReasonStale,
			fmt.Sprintf("Decision %d is not waiting for an attempt: another worker has taken it, or it no longer stands.", s.event.Decision))
		s.countAsEnded(a, events.StatusAborted)
	case !s.Open():
		if why, evidence := s.nothingLeft(); why != "" {
			// Its first mention may have been its end. It was needless all the same.
			d := because(events.Cancel, events.ReasonTurnClosed, "This attempt is needless, because "+why+".", s.Close.Cause, evidence)
			d.Attempt = a.ID
			s.decide(d)
		}
	case a.Previous != nil && a.Previous.Running():
		s.cancel(a.Previous, events.ReasonSuperseded, "A newer attempt has started, and a turn runs one at a time.")
		s.countAsEnded(a.Previous, events.StatusAborted)
	}
}

// nothingLeft says why a closed turn has no use for another attempt, if it has
// none. News that the attempt itself brings does not count.
func (s *step) nothingLeft() (why string, evidence int) {
	noNews := func(position int) bool { return position == 0 || position == s.Len() }
	switch {
	case s.Reply != nil && noNews(s.Reply.Overtaken):
		return fmt.Sprintf("the turn closed and the user has its reply from event %d", s.Reply.Start), s.Reply.Start
	case s.Outcome() == events.OutcomeCancelled:
		return "the user stopped the turn", 0
	case s.Outcome() == events.OutcomeSilent && noNews(s.NewsAfterClose):
		return "the turn closed with no text owed and nothing has happened since", 0
	default:
		return "", 0
	}
}

func (s *step) stopByUser() {
	s.cancel(s.Latest, events.ReasonTurnCancelled, "The user stopped the turn.")
	s.closeAtOnce(events.OutcomeCancelled, events.ReasonCancelled, "The user stopped the turn before it had a reply.")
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

func (s *step) countAsEnded(a *projector.Attempt, status events.Status) {
	s.mark(events.Mark{Kind: events.MarkEnd, Attempt: a.ID, Status: status})
}

// ending is how the latest attempt ended, as settlement reads it.
type ending struct {
	status    events.Status
	retryable bool
}

func (e ending) ok() bool { return e.status == events.StatusOK }

func (e ending) failed() bool {
	return e.status == events.StatusError || e.status == events.StatusTimeout
}

// ending trusts what the model did over what the runtime called it: an answer
// survives an abort, and a provider error is no success.
func (s *step) ending() ending {
	a := s.Latest
	interrupted := a.Status == events.StatusTimeout || a.Status == events.StatusAborted
	switch {
	case interrupted && a.Stopped(events.StopStop) && a.OpenTools == 0:
		return ending{status: events.StatusOK}
	case a.Status == events.StatusAborted:
		if c := a.Cancel; c != nil && (c.Reason == events.ReasonIdle || c.Reason == events.ReasonStalled) {
			return ending{events.StatusTimeout, true}
		}
		return ending{status: events.StatusError}
	case a.Status == events.StatusOK && (a.Stopped(events.StopError) || a.Stopped(events.StopRefusal) && !s.hasVisibleText()):
		return ending{events.StatusError, a.Retryable}
	default:
		return ending{a.Status, a.Retryable}
	}
}

func (s *step) hasVisibleText() bool {
	class, _ := s.Closing()
	return class == projector.Visible
}
