package projector

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/fsm"
)

func (t *Turn) applyMark(m *events.Mark) (err error) {
	switch m.Kind {
	case events.MarkPolicy:
		t.Policy = m.Policy
	case events.MarkAllow:
		err = t.applyVerdict(m.Attempt, m.Send, verdict{piece: m.Reason == events.ReasonPiece})
	case events.MarkUnclaimed:
		err = t.applyVerdict(m.Attempt, m.Send, verdict{suppressed: cmp.Or(m.Reason, events.ReasonAlreadyDelivered)})
	case events.MarkPromote:
		err = t.withSend(m.Attempt, m.Send, func(s *Send) { t.promote(s, m.Reason) })
	case events.MarkReopen:
		t.reopen()
	case events.MarkEnd:
		err = t.withAttempt(m.Attempt, func(a *Attempt) {
			t.end(a, m.Status)
			a.Lost = m.Reason
			t.noteCutShort(a)
		})
	case events.MarkAdopt:
		err = t.withAttempt(m.Attempt, t.adopt)
	case events.MarkRevive:
		t.revive(m.Reason)
	case events.MarkOutcome:
		if t.Closure == nil {
			return errors.New("an outcome is revised only after the close")
		}
		err = t.close(m.Outcome, m.Reason)
	case events.MarkTimer:
		err = t.applyTimer(m)
	case events.MarkImported:
		t.imported = true
	default:
		err = errors.New("there is no such kind")
	}
	if err == nil && t.Policy == nil {
		err = errors.New("no policy is recorded")
	}
	if err != nil {
		return fmt.Errorf("mark %q: %w", m.Kind, err)
	}
	return nil
}

// applyTimer folds what a timer changes by itself. The decisions that it causes
// follow as records of their own.
func (t *Turn) applyTimer(m *events.Mark) error {
	switch m.Timer {
	// These only alert or tidy up, so the turn stays as quiet as it was.
	case events.TimerStall:
		return t.withSend(m.Attempt, m.Send, t.stall)
	case events.TimerDecisionIgnored:
		t.Ignored = true
		return nil
	case events.TimerStatus:
		return nil
	case events.TimerCancelLapsed:
		return t.withAttempt(m.Attempt, func(a *Attempt) { t.resolve(a.Cancel) })
	case events.TimerDecisionLapsed:
		if d := t.Pending(events.Retract, events.FollowUp); d != nil && d == t.Awaited {
			t.withdrawAwaited()
		} else {
			t.resolve(d)
		}
		return nil

	case events.TimerSendOverdue:
		return t.withSend(m.Attempt, m.Send, t.loseSend)
	case events.TimerPartOverdue:
		t.dropParts()
	case events.TimerRetryOverdue:
		t.WillRetry = false
	case events.TimerYieldExpired:
		t.endWaits(events.Kind("").Values()...)
	case events.TimerTurnExpired, events.TimerStopOverdue, events.TimerRestart, events.TimerWaitExpired, events.TimerToolOverdue,
		events.TimerEndOverdue, events.TimerIdle, events.TimerReconcileOverdue, events.TimerRecoveryStale, events.TimerNeverStarted,
		events.TimerSettleOverdue:
	default:
		return errors.New("there is no such timer")
	}
	t.restartQuiet()
	return nil
}

func (t *Turn) stall(after *Send) {
	after.StallAlerted = true
	t.find(events.FindingStalled)
	if !after.Own() && after.Attempt.State != events.StateStalled {
		t.move(after.Attempt, fsm.Stall)
	}
}

// loseSend makes a send in flight unknown. That is no sign of life from its attempt.
func (t *Turn) loseSend(s *Send) {
	if s.Attempt != nil {
		defer func(since time.Time) { s.Attempt.Contested = since }(s.Attempt.Contested)
	}
	t.finishSend(s, sendEnding{status: events.StatusUnknown})
	if !s.IsStatusLine() {
		t.restartQuiet()
	}
}

func (t *Turn) applyVerdict(attempt, send string, v verdict) error {
	s := t.delivery.unjudged
	if s == nil || s != t.Send(attempt, send) {
		return fmt.Errorf("send %q is not waiting for a verdict", send)
	}
	t.judge(s, v)
	return nil
}

func (t *Turn) withSend(attempt, send string, apply func(*Send)) error {
	s := t.Send(attempt, send)
	if s == nil || s == t.delivery.unjudged {
		return errors.New("it names no send of the turn")
	}
	apply(s)
	return nil
}

func (t *Turn) withAttempt(id string, apply func(*Attempt)) error {
	a := t.attempts.get(id)
	if a == nil {
		return errors.New("it names no attempt of the turn")
	}
	apply(a)
	return nil
}
