package projector

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/fsm"
)

// Decided returns how many decisions the turn has.
func (t *Turn) Decided() int { return len(t.decisions) }

// Decision returns a decision by its number, from 1 to [Turn.Decided], whole:
// with its texts, and whether it is still pending.
func (t *Turn) Decision(number int) events.Decision {
	d := *t.decisions[number-1]
	d.Pending = d.Pending && !t.imported
	if d.TextFrom != 0 {
		d.Text = textFrom(t.textAt(d.TextFrom), d.TextOffset)
	}
	for _, position := range d.SentFrom {
		d.Sent = append(d.Sent, t.textAt(position))
	}
	if draft := t.draftNamed(d.Replaces); draft != nil {
		d.Receipt = draft.receipt
	}
	switch d.Kind {
	case events.Deliver, events.Fallback, events.StatusLine, events.Finalize, events.Continue, events.Retry, events.FollowUp:
		d.Address = t.Address
	case events.Retract:
		d.Address, d.Receipt = t.Address, t.Send(d.Attempt, d.Send).receipt
	case events.Requeue:
		d.Address = t.inputs.get(d.Input).address
	default:
	}
	return d
}

// Answer adds to a what an event caused, and its id if it is a claim that
// holds. The event has been stepped, so a repeat has its original's position.
func (t *Turn) Answer(a *events.Answer, e *events.Event) {
	// A worker that comes back from a pause has missed its cancel.
	attempt := t.Attempt(e.Attempt)
	if attempt != nil && attempt.Cancel != nil && attempt.Cancel.Cause < e.Position && e.Type != events.AttemptEnded {
		t.addToAnswer(a, attempt.Cancel)
	}
	i, _ := slices.BinarySearchFunc(t.decisions, e.Position, func(d *events.Decision, cause int) int {
		return cmp.Compare(d.Cause, cause)
	})
	for ; i < len(t.decisions) && t.decisions[i].Cause == e.Position; i++ {
		t.addToAnswer(a, t.decisions[i])
	}
	switch e.Type {
	case events.SendStarted:
		if s := t.Send(e.Attempt, e.Send); s != nil && s.Suppressed == "" {
			a.Granted = append(a.Granted, e.Send)
		}
	case events.AttemptStarted:
		if attempt != nil && !attempt.Refused && !attempt.Adopted {
			a.Granted = append(a.Granted, e.Attempt)
		}
	default:
	}
}

func (t *Turn) addToAnswer(a *events.Answer, d *events.Decision) {
	for i := range a.Decisions {
		if a.Decisions[i].Number == d.Number && a.Decisions[i].Turn == d.Turn {
			return
		}
	}
	a.Decisions = append(a.Decisions, t.Decision(d.Number))
}

func (t *Turn) applyDecision(logged *events.Decision) error {
	if logged.Number != len(t.decisions)+1 || logged.Cause != t.position {
		return fmt.Errorf("decision %d, caused by event %d, is out of order", logged.Number, logged.Cause)
	}
	d := logged.Logged()
	err := t.checkTexts(d)
	if err == nil {
		t.decisions = append(t.decisions, d)
		err = t.carryOut(d)
	}
	if err != nil {
		return fmt.Errorf("decision %d (%s): %w", d.Number, d.Kind, err)
	}
	return nil
}

func (t *Turn) carryOut(d *events.Decision) error {
	switch d.Kind {
	case events.Release, events.Cancel:
		return t.withAttempt(d.Attempt, func(a *Attempt) { t.stopAttempt(a, d) })
	case events.Suppress:
		return t.applyVerdict(d.Attempt, d.Send, verdict{suppressed: cmp.Or(d.Reason, events.ReasonAlreadyDelivered)})
	case events.Deliver, events.Fallback, events.Finalize, events.Continue, events.Retry:
		t.await(d)
	case events.FollowUp:
		t.work.askForReports()
		t.await(d)
	case events.Reconcile:
		t.addPending(d)
	case events.StatusLine:
		t.Channel.StatusAsked = true
		t.addPending(d)
	case events.Retract:
		t.addPending(d)
		return t.withSend(d.Attempt, d.Send, func(draft *Send) { draft.retract = d })
	case events.Requeue:
		in := t.inputs.get(d.Input)
		if in == nil {
			return errors.New("it names no input of the turn")
		}
		in.requeue = d
		t.addPending(d)
	case events.Alert:
	case events.Close:
		if t.Closure != nil {
			return errors.New("a turn has one close")
		}
		return t.close(d.Outcome, d.Reason)
	default:
		return errors.New("there is no such kind")
	}
	return nil
}

func (t *Turn) stopAttempt(a *Attempt, d *events.Decision) {
	switch {
	case d.Kind == events.Release:
		a.Release = d
		t.move(a, fsm.Release)
	case a.reported == a.Start && a.Start == t.position: // Its first mention was its end, and it was needless all the same.
		a.Cancel = d
	default:
		a.Cancel = d
		t.move(a, fsm.Cancel)
	}
	if a.reported == 0 {
		t.addPending(d)
	}
	switch d.Reason {
	case events.ReasonTurnClosed:
		t.find(events.FindingNeedlessAttempt)
	case events.ReasonStalled: // Its timer only alerts, and so restarts nothing.
		t.restartQuiet()
	case events.ReasonAlreadyRunning:
		if t.Running() && t.Latest.Contested.IsZero() {
			t.Latest.Contested = t.Now
		}
	case events.ReasonWouldRepeat:
		t.WillRetry, t.RerunRefused = false, true
		t.withdraw(events.Fallback)
	case events.ReasonTooManyRuns:
		t.WillRetry = false
	default:
	}
}
