// Package projector folds a turn's log into facts: its attempts and their
// states, what is news and what is fresh, delivery, pending decisions and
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
)

// Turn is everything known about one turn. It is not safe for concurrent use.
type Turn struct {
	Key     events.Key
	Expect  events.Expect
	Mode    events.Mode
	Chat    events.Chat
	Runtime string
	// Policy is the one recorded with the turn, kept here for settlement.
	Policy *events.Policy

	Started time.Time
	// Now is the time of the last event.
	Now time.Time
	// Quiet is when anything last happened that restarts a timer, and QuietFrom
	// the position of that event.
	Quiet     time.Time
	QuietFrom int

	// Latest is the newest attempt that is not stale.
	Latest *Attempt
	// WillRetry is true while the runtime's promise to try again stands.
	WillRetry bool
	// News is the last thing that the model may have learned.
	News News

	// Reply is the send that answered the turn, if any.
	Reply *Reply
	// LastNonFinal is, of the non-final text tool sends delivered to the source,
	// the last one started.
	LastNonFinal *Send
	// FinalReaction and UnmarkedReaction are the freshest of each kind that the
	// model delivered to the source.
	FinalReaction, UnmarkedReaction *Send
	// IdleNotice was delivered, and IdleFailure (an own final or notice) failed,
	// with no attempt running and none started since. A resend answers a failure.
	IdleNotice, IdleFailure *Send
	// OwnFailures counts the runtime's own sends that failed.
	OwnFailures int

	// Awaited is the last deliver, fallback, finalize, continue or retry, until
	// an attempt starts. Ignored is true once that has been alerted.
	Awaited *events.Decision
	Ignored bool
	// Spent counts against the policy's budgets.
	Spent Budgets
	// NeverStarted is true once the lack of an attempt has been alerted.
	NeverStarted bool
	// Close is the decision that closed the turn, and NewsAfterClose the position
	// of the first news since.
	Close          *events.Decision
	NewsAfterClose int

	position   int
	policyName string
	labels     map[string]string
	cancelled  int
	activity   activity
	imported   bool

	attempts named[*Attempt]
	ownSends named[*Send]
	inputs   named[*Input]
	waits    named[*Wait]

	openWaits int
	work      work
	delivery  delivery
	texts     []positionedText

	decisions []*events.Decision
	pending   []*events.Decision
	findings  []events.Finding
	source    provenance

	// onTransition is set only while a timeline is built.
	onTransition func(Transition)
}

type activity struct {
	position int
	time     time.Time
}

// New returns a turn with no events.
func New(key events.Key) *Turn { return &Turn{Key: key} }

// Len returns the position of the last event: 0 before turn.started.
func (t *Turn) Len() int { return t.position }

// Open reports whether the turn has yet to close.
func (t *Turn) Open() bool { return t.Close == nil }

// Outcome is empty while the turn is open.
func (t *Turn) Outcome() events.Outcome {
	if t.Open() {
		return ""
	}
	return t.Close.Outcome
}

// Live reports whether the turn needs timers: it is open, or a cancel is still
// pending. Imported history does not.
func (t *Turn) Live() bool {
	return t.Policy != nil && !t.imported && (t.Open() || t.PendingCancel() != nil)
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
	if err != nil {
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
	t.source.note(e)

	switch e.Type {
	case events.Tick, events.WorkerLost:
		return nil
	case events.TurnStarted:
		t.start(e)
	case events.TurnCancelled:
		t.cancelled = t.position
	case events.Activity:
		t.activity = activity{t.position, e.Time}
	case events.InputAdded, events.InputConsumed, events.InputRequeued:
		t.applyInput(e)
	case events.WaitStarted, events.WaitEnded:
		t.applyWait(e)
	case events.SendStarted, events.SendFinished:
		t.applySend(e)
		return nil
	default:
		t.applyToAttempt(e)
		return nil
	}
	t.stir(nil)
	return nil
}

func (t *Turn) start(e *events.Event) {
	t.Expect = cmp.Or(e.Expect, events.ExpectRequired)
	t.Mode = cmp.Or(e.Mode, events.ModeAutomatic)
	t.Chat = cmp.Or(e.Chat, events.ChatDirect)
	t.Runtime, t.policyName, t.labels, t.Started = e.Runtime, e.Policy, e.Labels, e.At
}

// stir restarts the quiet time and lets the machines follow the facts: that of
// the attempt concerned, if any, and that of the latest.
func (t *Turn) stir(a *Attempt) {
	if a != nil && a.Stale {
		return
	}
	t.restartQuiet()
	if a != nil && a != t.Latest {
		t.follow(a)
	}
	if t.Latest != nil {
		t.follow(t.Latest)
	}
}

func (t *Turn) restartQuiet() { t.Quiet, t.QuietFrom = t.Now, t.position }
