package projector

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/fsm"
)

// Closure is how a turn closed: by its close decision or, after a revival, by a mark.
type Closure struct {
	Outcome  events.Outcome
	Reason   events.Reason
	Position int
	Time     time.Time
}

// Open reports whether the turn has yet to close, or has been revived.
func (t *Turn) Open() bool { return t.Phase != events.PhaseClosed }

// Outcome is empty while the turn is open.
func (t *Turn) Outcome() events.Outcome {
	if t.Open() {
		return ""
	}
	return t.Closure.Outcome
}

// waitsFor is the one place that says what an open turn is waiting for. Where
// it says settling, some rule of settlement applies.
func (t *Turn) waitsFor() events.Phase {
	var asked events.DecisionKind
	if t.Awaited != nil {
		asked = t.Awaited.Kind
	}
	switch {
	case t.Running():
		return events.PhaseRunning
	case t.sending():
		return events.PhaseSending
	case t.Reply != nil:
		return events.PhaseSettling
	case asked == events.Deliver:
		return events.PhaseDelivering
	case asked == "" && t.Resendable():
		return events.PhaseSettling
	case t.PendingFinal() != nil:
		return events.PhaseReconciling
	case t.Channel.IdleNotice != nil:
		return events.PhaseSettling
	case asked == events.Fallback:
		return events.PhaseDelivering
	case asked != "":
		return events.PhaseRecovering
	case t.Channel.FailedNotice != nil, t.RefusedAnswer() != nil, t.Orphaned:
		return events.PhaseSettling
	case t.WillRetry:
		return events.PhaseRetrying
	case t.Latest == nil && t.Queued():
		return events.PhaseQueued
	case t.Latest == nil:
		return events.PhaseStarting
	case t.Latest.YieldedToWait && t.Waiting():
		return events.PhaseYielded
	default:
		return events.PhaseSettling
	}
}

func (t *Turn) trackPhase() {
	if t.Open() {
		t.enterPhase(fsm.Turn.Track(t.Phase, t.waitsFor()))
	}
}

func (t *Turn) enterPhase(to events.Phase, illegal error) {
	t.Phase, t.illegal = to, cmp.Or(t.illegal, illegal)
}

func (t *Turn) close(outcome events.Outcome, reason events.Reason) error {
	if !slices.Contains(outcome.Values(), outcome) {
		return errors.New("a turn closes with an outcome")
	}
	t.enterPhase(fsm.Turn.Fire(t.Phase, fsm.Close))
	t.Closure, t.Reporting = &Closure{outcome, reason, t.position, t.Now}, false
	if outcome == events.OutcomeDelivered && t.Reply == nil {
		t.restoreReply()
	}
	t.withdrawAwaited()
	t.resolveWhere(func(d *events.Decision) bool {
		return d.Kind != events.Requeue && d.Kind != events.Cancel && d.Kind != events.Retract
	})
	return nil
}

func (t *Turn) revive(reason events.Reason) {
	t.enterPhase(fsm.Turn.Fire(t.Phase, fsm.Revive))
	t.Opened, t.Channel.LastWord = t.Now, t.Now
	t.restartQuiet()
	if t.Awaits(events.FollowUp) && reason != events.ReasonWorkEnded {
		t.work.postponeReports()
	}
	t.withdrawAwaited()
	switch reason {
	case events.ReasonWorkEnded:
		t.beginReport()
	case events.ReasonSteered:
		t.steer()
	default:
	}
}
