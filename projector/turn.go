// Package projector folds a turn's log into facts: its phase, its attempts and
// their states, what is news and what is fresh, delivery, pending decisions and
// findings.
//
// The fold is pure, and it never decides. It reads no policy and no clock, so
// the same records always give the same turn, whatever the rules have become
// since they were logged. A record that does not fit is an error, never a panic.
//
// The exported fields of a [Turn] and its parts are for reading. Only
// [Turn.Apply] changes them. A position is an event's place in the turn,
// counted from 1; 0 means that it has not happened.
package projector

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/fsm"
)

// Turn is everything known about one turn. It is not safe for concurrent use.
type Turn struct {
	Key     events.Key
	Mode    events.Mode
	Chat    events.Chat
	Runtime string
	Address string
	// Policy is the one recorded with the turn, kept here for settlement.
	Policy *events.Policy
	// Salt, which the caller may set, tells this turn's decision ids from those of
	// a deleted turn that had the same key.
	Salt string
	// Phase says what the turn is waiting for.
	Phase events.Phase

	// Now is the time of the last event, and Opened that of the start or the latest revival.
	Now, Opened time.Time
	// Quiet is when anything last happened that restarts a timer, and QuietFrom
	// the position of that event.
	Quiet     time.Time
	QuietFrom int

	// Latest is the attempt that the turn follows: the newest, unless that was refused.
	Latest *Attempt
	// News is the last thing that the model may have learned.
	News News
	// Steered is where the model was last given a new input, and Stopped where the user stopped the turn.
	Steered, Stopped int

	// Reply is set once all of the turn's answer has reached the user.
	Reply *Reply
	// Unsent is the position of an answer that is written, and that no send is carrying.
	Unsent int
	// Channel is what the chat has taken and refused.
	Channel Channel

	// Awaited is the pending deliver, fallback, finalize, continue, retry or
	// follow_up. Ignored is true once the operator has been told that it waits.
	Awaited *events.Decision
	Ignored bool
	// WillRetry is true while the runtime's promise to try again stands, and
	// RerunRefused from the refusal of that try until another attempt starts.
	WillRetry, RerunRefused bool
	// Orphaned is true once the worker that should start the first attempt is lost.
	Orphaned bool
	// Spent counts against the policy's budgets.
	Spent Budgets

	// Closure is how the turn last closed, or nil. It stays while the turn is revived.
	Closure *Closure
	// Reporting is true while the turn is revived for a report, which it does not owe.
	Reporting, imported bool

	position   int
	started    time.Time
	expect     events.Expect
	policyName string
	labels     map[string]string
	starter    string // the worker that reported turn.started
	activity   activity

	attempts  named[*Attempt]
	ownSends  named[*Send]
	inputs    named[*Input]
	waits     named[*Wait]
	openWaits []*Wait

	work     work
	delivery delivery
	texts    []positionedText

	decisions []*events.Decision
	pending   []*events.Decision
	findings  []events.Finding
	source    *provenance

	// illegal is the first move that a machine refused.
	illegal error
	// onTransition is set only while a timeline is built.
	onTransition func(Transition)
}

type activity struct {
	position int
	time     time.Time
}

// New returns a turn with no events.
func New(key events.Key) *Turn { return &Turn{Key: key, Phase: fsm.Turn.Initial} }

// Len returns the position of the last event: 0 before turn.started.
func (t *Turn) Len() int { return t.position }

// Expect says whether the turn owes a reply now.
func (t *Turn) Expect() events.Expect {
	if t.Reporting {
		return events.ExpectOptional
	}
	return t.expect
}

// Live reports whether the turn needs timers: it is open, or has a decision
// that is to lapse. Imported history does not.
func (t *Turn) Live() bool {
	return t.Policy != nil && !t.imported && (t.Open() || t.Pending(events.Cancel, events.Retract, events.FollowUp) != nil)
}

// Apply folds the next record of the turn's log. After an error the turn must be
// thrown away.
func (t *Turn) Apply(r events.Record) error {
	var err error
	switch {
	case r.Event == nil && t.position == 0:
		err = errors.New("the log does not begin with turn.started")
	case r.Event != nil:
		err = t.applyEvent(r.Event)
	case r.Decision != nil:
		err = t.applyDecision(r.Decision)
	case r.Mark != nil:
		err = t.applyMark(r.Mark)
	}
	if err == nil && t.delivery.unjudged == nil {
		t.trackPhase()
	}
	if err = cmp.Or(err, t.illegal); err != nil {
		return fmt.Errorf("fold turn %q of session %q at event %d: %w", t.Key.Turn, t.Key.Session, t.position, err)
	}
	return nil
}

func (t *Turn) applyEvent(e *events.Event) error {
	switch {
	case e.Position != t.position+1:
		return fmt.Errorf("the next event has position %d", e.Position)
	case (e.Type == events.TurnStarted) != (t.position == 0):
		return errors.New("a log begins with its only turn.started")
	case t.position > 0 && t.Policy == nil:
		return errors.New("no policy is recorded")
	case t.delivery.unjudged != nil:
		return fmt.Errorf("send %q has no verdict", t.delivery.unjudged.ID)
	}
	t.position, t.Now, t.imported = e.Position, e.At, false
	t.noteProvenance(e)

	switch e.Type {
	case events.Tick:
	case events.TurnStarted:
		t.start(e)
	case events.TurnCancelled:
		t.Stopped = t.position
		t.withdrawAwaited()
	case events.Activity:
		t.activity = activity{t.position, e.Time}
		t.noteLife(t.Latest)
	case events.WorkerLost:
		t.loseWorker(e.Worker)
	case events.InputAdded, events.InputConsumed, events.InputRequeued:
		t.applyInput(e)
	case events.WaitStarted, events.WaitEnded:
		t.applyWait(e)
	case events.SendStarted, events.SendFinished:
		t.applySend(e)
	case events.AttemptStarted, events.AttemptEnded, events.ResponseStarted, events.ResponseEnded, events.ToolStarted, events.ToolFinished:
		t.applyToAttempt(e)
	}
	return nil
}

func (t *Turn) start(e *events.Event) {
	t.expect = cmp.Or(e.Expect, events.ExpectRequired)
	t.Mode = cmp.Or(e.Mode, events.ModeAutomatic)
	t.Chat = cmp.Or(e.Chat, events.ChatDirect)
	t.Runtime, t.Address, t.starter, t.policyName, t.labels = e.Runtime, e.Address, e.Worker, e.Policy, e.Labels
	t.started, t.Opened, t.Channel.LastWord = e.At, e.At, e.At
	t.restartQuiet()
}

// noteLife restarts the quiet time and lets the machines follow the facts: that
// of the attempt which showed life, if any did, and that of the latest.
func (t *Turn) noteLife(a *Attempt) {
	if a != nil && a.Refused {
		return
	}
	t.restartQuiet()
	if a != nil {
		a.Contested = time.Time{}
		t.trackState(a)
	}
	if t.Latest != nil && t.Latest != a {
		t.trackState(t.Latest)
	}
}

func (t *Turn) restartQuiet() { t.Quiet, t.QuietFrom = t.Now, t.position }
