package settlement

import "github.com/turnkeeper/turnkeeper/events"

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
// survives a crash, doing as told is no failure, and a provider error is no success.
func (s *step) ending() ending {
	a := s.Latest
	var cancelled events.Reason
	if a.Cancel != nil {
		cancelled = a.Cancel.Reason
	}
	interrupted := a.Status == events.StatusTimeout || a.Status == events.StatusAborted
	answered := a.Status == events.StatusError && s.hasVisibleText() && s.Speaks(a)
	switch {
	case (interrupted || answered) && a.Stopped(events.StopStop) && a.OpenTools == 0:
		return ending{status: events.StatusOK}
	case interrupted && (a.Release != nil || cancelled == events.ReasonLooping):
		return ending{status: events.StatusOK}
	case a.Lost != "":
		return ending{events.StatusTimeout, true}
	case a.Status == events.StatusAborted && (cancelled == events.ReasonIdle || cancelled == events.ReasonStalled || a.Adopted):
		return ending{events.StatusTimeout, true}
	case a.Status == events.StatusAborted:
		return ending{status: events.StatusError}
	case a.Status == events.StatusOK && (a.Stopped(events.StopError) || a.Stopped(events.StopRefusal) && !s.hasVisibleText()):
		return ending{events.StatusError, a.Retryable}
	default:
		return ending{a.Status, a.Retryable}
	}
}

func orphaned(s *step) bool {
	return s.Orphaned && s.runAgain(because(events.Retry, events.ReasonWorkerLost, "The worker that took the input was lost before it ran, so the input is to run elsewhere.", 1))
}

// runReplaced makes up for a run that was lost with its worker, or refused for
// what it would repeat. The model did nothing wrong, so its budgets are spared.
func runReplaced(s *step) bool {
	a := s.Latest
	if !s.ending().failed() || !s.affordsUnasked() || a.Lost == "" && !s.RerunRefused {
		return false
	}
	reason, what := a.Lost, "The attempt's worker is gone"
	if s.RerunRefused {
		reason, what = events.ReasonWouldRepeat, "The runtime wants to try again after a write"
	}
	switch {
	case a.Purpose == events.PurposeFinalizer:
		return s.runAgain(because(events.Finalize, reason, what+", so the model is to write its answer again."))
	case s.HadEffects():
		return s.runAgain(because(events.Continue, reason, what+", so the model is to go on from where it was."))
	default:
		return s.runAgain(because(events.Retry, reason, what+" and it had no effect, so the input can safely run again."))
	}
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
