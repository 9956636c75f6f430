package projector

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/fsm"
)

func (t *Turn) applyMark(m *events.Mark) (err error) {
	switch m.Kind {
	case events.MarkPolicy:
		t.Policy = m.Policy
	case events.MarkAllow:
		err = t.applyVerdict(m.Attempt, m.Send, "")
	case events.MarkUnclaimed:
		err = t.applyVerdict(m.Attempt, m.Send, cmp.Or(m.Reason, events.ReasonAlreadyDelivered))
	case events.MarkPromote:
		err = t.withSend(m, func(s *Send) { t.Reply = &Reply{Send: s, Promoted: m.Reason} })
	case events.MarkReopen:
		t.reopen()
	case events.MarkEnd:
		err = t.withAttempt(m, func(a *Attempt) { t.end(a, m.Status) })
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
		return t.withSend(m, t.stall)
	case events.TimerDecisionIgnored:
		t.Ignored = true
		return nil
	case events.TimerNeverStarted:
		t.NeverStarted = true
		return nil
	case events.TimerCancelLapsed:
		return t.withAttempt(m, func(a *Attempt) { t.settle(a.Cancel) })

	case events.TimerSendOverdue:
		if err := t.withSend(m, func(s *Send) { t.finishSend(s, events.StatusUnknown, false) }); err != nil {
			return err
		}
	case events.TimerRetryOverdue:
		t.WillRetry = false
	case events.TimerYieldExpired:
		for w := range t.waits.all {
			t.endWait(w)
		}
	default:
	}
	t.restartQuiet()
	return nil
}

func (t *Turn) stall(after *Send) {
	after.StallAlerted = true
	t.find(events.FindingStalled)
	if !after.Own() {
		t.move(after.Attempt, fsm.Stall)
	}
}

func (t *Turn) applyVerdict(attempt, send string, suppressed events.Reason) error {
	s := t.delivery.unjudged
	if s == nil || s != t.Send(attempt, send) {
		return fmt.Errorf("send %q is not waiting for a verdict", send)
	}
	t.judge(s, suppressed)
	return nil
}

func (t *Turn) withSend(m *events.Mark, apply func(*Send)) error {
	s := t.Send(m.Attempt, m.Send)
	if s == nil || s == t.delivery.unjudged {
		return errors.New("it names no send of the turn")
	}
	apply(s)
	return nil
}

func (t *Turn) withAttempt(m *events.Mark, apply func(*Attempt)) error {
	a := t.attempts.get(m.Attempt)
	if a == nil {
		return errors.New("it names no attempt of the turn")
	}
	apply(a)
	return nil
}
