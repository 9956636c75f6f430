package projector

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/fsm"
)

// Budgets counts the recoveries that a turn has used.
type Budgets struct {
	// Finalizers includes those that the runtime started unasked.
	Finalizers, Continues, Retries int
}

// Decided returns how many decisions the turn has.
func (t *Turn) Decided() int { return len(t.decisions) }

// Decision returns a decision by its number, from 1 to [Turn.Decided], whole:
// with its texts, and whether it is still pending.
func (t *Turn) Decision(number int) events.Decision {
	d := *t.decisions[number-1]
	d.Pending = d.Pending && !t.imported
	return d
}

// PendingCancel returns the oldest cancel that the runtime has not acted on, or nil.
func (t *Turn) PendingCancel() *events.Decision {
	if i := slices.IndexFunc(t.pending, func(d *events.Decision) bool { return d.Kind == events.Cancel }); i >= 0 {
		return t.pending[i]
	}
	return nil
}

// Answer adds to a what an event caused, and its id if it is a claim that
// holds. The event has been stepped, so a repeat has its original's position.
func (t *Turn) Answer(a *events.Answer, e *events.Event) {
	i, _ := slices.BinarySearchFunc(t.decisions, e.Position, func(d *events.Decision, cause int) int {
		return cmp.Compare(d.Cause, cause)
	})
	for ; i < len(t.decisions) && t.decisions[i].Cause == e.Position; i++ {
		if !holds(a.Decisions, t.decisions[i]) {
			a.Decisions = append(a.Decisions, t.Decision(i+1))
		}
	}
	switch {
	case !e.IsClaim():
	case e.Type == events.SendStarted:
		if s := t.Send(e.Attempt, e.Send); s != nil && s.Suppressed == "" {
			a.Granted = append(a.Granted, e.Send)
		}
	default:
		if attempt := t.Attempt(e.Attempt); attempt != nil && !attempt.Stale {
			a.Granted = append(a.Granted, e.Attempt)
		}
	}
}

func holds(decisions []events.Decision, d *events.Decision) bool {
	for i := range decisions {
		if decisions[i].Number == d.Number && decisions[i].Turn == d.Turn {
			return true
		}
	}
	return false
}

func (t *Turn) applyDecision(logged *events.Decision) error {
	if logged.Number != len(t.decisions)+1 || logged.Cause != t.position {
		return fmt.Errorf("decision %d, caused by event %d, is out of order", logged.Number, logged.Cause)
	}
	d := logged.Logged()
	err := t.fillTexts(d)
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
		return t.stopAttempt(d)
	case events.Suppress:
		return t.applyVerdict(d.Attempt, d.Send, cmp.Or(d.Reason, events.ReasonAlreadyDelivered))
	case events.Deliver, events.Fallback, events.Finalize, events.Continue, events.Retry:
		t.await(d)
	case events.Reconcile:
		t.pend(d)
	case events.Requeue:
		in := t.inputs.get(d.Input)
		if in == nil {
			return errors.New("it names no input of the turn")
		}
		in.requeue = d
		t.pend(d)
	case events.Alert:
	case events.Close:
		if !t.Open() || !slices.Contains(d.Outcome.Values(), d.Outcome) {
			return errors.New("a turn closes once, with an outcome")
		}
		t.Close = d
		t.settleWhere(func(d *events.Decision) bool { return d.Kind != events.Requeue && d.Kind != events.Cancel })
	default:
		return errors.New("there is no such kind")
	}
	return nil
}

func (t *Turn) stopAttempt(d *events.Decision) error {
	a := t.attempts.get(d.Attempt)
	if a == nil {
		return errors.New("it names no attempt of the turn")
	}
	if d.Kind == events.Release {
		a.Release = d
		t.move(a, fsm.Release)
	} else {
		a.Cancel = d
		t.move(a, fsm.Cancel)
	}
	if a.reported == 0 {
		t.pend(d)
	}
	switch d.Reason {
	case events.ReasonTurnClosed:
		t.find(events.FindingNeedlessAttempt)
	case events.ReasonStalled: // Its timer only alerts, and so restarts nothing.
		t.restartQuiet()
	default:
	}
	return nil
}

// await makes d the one recovery that the runtime is asked for.
func (t *Turn) await(d *events.Decision) {
	t.dropAwaited()
	t.Awaited = d
	t.pend(d)
	switch {
	case d.Reason == events.ReasonResend:
		t.IdleFailure = nil
	case d.Reason == events.ReasonResumed: // Waking from a yield is no recovery.
	case d.Kind == events.Finalize:
		t.Spent.Finalizers++
	case d.Kind == events.Continue:
		t.Spent.Continues++
	case d.Kind == events.Retry:
		t.Spent.Retries++
	}
}

func (t *Turn) dropAwaited() {
	t.settle(t.Awaited)
	t.Awaited, t.Ignored = nil, false
}

func (t *Turn) pend(d *events.Decision) {
	d.Pending = true
	t.pending = append(t.pending, d)
}

// settle ends a decision's time as pending: it was acted on, or withdrawn.
func (t *Turn) settle(d *events.Decision) {
	if isPending(d) {
		t.settleWhere(func(other *events.Decision) bool { return other == d })
	}
}

func (t *Turn) settleWhere(match func(*events.Decision) bool) {
	t.pending = slices.DeleteFunc(t.pending, func(d *events.Decision) bool {
		d.Pending = !match(d)
		return !d.Pending
	})
}

func isPending(d *events.Decision) bool { return d != nil && d.Pending }

// positionedText is a text that a logged decision can refer to.
type positionedText struct {
	position int
	text     string
	closing  bool // it is a response's, and so may carry the silence token
}

func (t *Turn) fillTexts(d *events.Decision) (err error) {
	if d.TextFrom != 0 {
		if d.Text, err = t.textAt(d.TextFrom); err != nil {
			return err
		}
	}
	for _, position := range d.SentFrom {
		text, err := t.textAt(position)
		if err != nil {
			return err
		}
		d.Sent = append(d.Sent, text)
	}
	return nil
}

func (t *Turn) textAt(position int) (string, error) {
	i, found := slices.BinarySearchFunc(t.texts, position, func(p positionedText, position int) int {
		return cmp.Compare(p.position, position)
	})
	if !found {
		return "", fmt.Errorf("event %d has no text", position)
	}
	text := t.texts[i].text
	if t.texts[i].closing {
		_, text = Classify(text, events.ExpectRequired)
	}
	return text, nil
}
