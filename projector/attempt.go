package projector

import (
	"cmp"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/fsm"
)

// Attempt is one run of the model loop.
type Attempt struct {
	ID      string
	Purpose events.Purpose
	Model   string
	Worker  string
	State   events.State
	// Start is its first mention, and End where it ended or was counted as ended.
	Start, End int
	// Previous was the latest attempt when this one started.
	Previous *Attempt
	// Stale is true if it named a decision that was not its to carry out.
	Stale bool

	// Status and Retryable are as reported, or as a rule counted them.
	Status    events.Status
	Retryable bool
	// YieldedToWait is true if it yielded while a wait was open.
	YieldedToWait bool
	// Release and Cancel are the decisions that it got, if any.
	Release, Cancel *events.Decision

	// Response is its latest one.
	Response *Response
	// OpenTools and OpenSends count its calls that have not finished.
	OpenTools, OpenSends int
	// LastSend is its last call to finish, housekeeping aside, if that was a send.
	LastSend *Send

	reported  int // the position of attempt.ended
	responses named[*Response]
	tools     named[*Tool]
	sends     named[*Send]
	// unannounced holds the calls made before any response was mentioned.
	unannounced *Response
}

// Attempt returns the attempt with that id, or nil.
func (t *Turn) Attempt(id string) *Attempt { return t.attempts.get(id) }

// Running reports whether the latest attempt has yet to end.
func (t *Turn) Running() bool { return t.Latest != nil && t.Latest.Running() }

// Running reports whether the attempt has yet to end.
func (a *Attempt) Running() bool { return a.State != events.StateEnded }

// CanRelease reports whether the attempt's machine would take a release.
func (a *Attempt) CanRelease() bool { return a.can(fsm.Release) }

// CanCancel reports whether the attempt's machine would take a cancel.
func (a *Attempt) CanCancel() bool { return a.can(fsm.Cancel) }

func (a *Attempt) can(trigger fsm.Trigger) bool {
	_, applies := fsm.Next(a.State, trigger)
	return applies
}

// Stopped reports whether the attempt's latest response ended that way.
func (a *Attempt) Stopped(stop events.Stop) bool { return a.Response != nil && a.Response.Stop == stop }

// Unfinished reports whether the model was still owed a call: its latest
// response asked for tools, or never ended.
func (a *Attempt) Unfinished() bool { return a.Stopped(events.StopToolUse) || a.Stopped("") }

// TrailingProgress returns the attempt's last call to finish, housekeeping
// aside, if that is a non-final text delivered to the source.
func (a *Attempt) TrailingProgress() *Send {
	if s := a.LastSend; s != nil && s.IsText() && !s.IsFinal() && s.Delivered() {
		return s
	}
	return nil
}

func (t *Turn) applyToAttempt(e *events.Event) {
	a := t.mentionAttempt(e)
	switch e.Type {
	case events.AttemptEnded:
		counted := !a.Running()
		t.reportEnd(a, e)
		if counted {
			return
		}
	case events.ResponseStarted:
		t.mentionResponse(a, e.Response)
	case events.ResponseEnded:
		t.endResponse(t.mentionResponse(a, e.Response), e)
	case events.ToolStarted, events.ToolFinished:
		t.applyTool(a, e)
	default:
	}
	t.stir(a)
}

// mentionAttempt starts the event's attempt if this is its first mention.
func (t *Turn) mentionAttempt(e *events.Event) *Attempt {
	if a := t.attempts.get(e.Attempt); a != nil {
		return a
	}
	a := &Attempt{ID: e.Attempt, Purpose: e.Purpose, Model: e.Model, Worker: e.Worker, State: fsm.Initial, Start: t.position}
	t.attempts.add(a.ID, a)

	asked := t.askedFor()
	if e.Decision != 0 {
		a.Stale = asked == "" || t.Awaited.Number != e.Decision
		if !a.Stale {
			a.Purpose = cmp.Or(a.Purpose, asked)
		}
	}
	a.Purpose = cmp.Or(a.Purpose, events.PurposeMain)
	if a.Stale {
		return a
	}

	if a.Purpose == events.PurposeFinalizer && asked != events.PurposeFinalizer {
		t.Spent.Finalizers++
	}
	t.dropAwaited()
	a.Previous, t.Latest = t.Latest, a
	t.WillRetry, t.IdleNotice, t.IdleFailure = false, nil, nil
	return a
}

// askedFor returns the purpose of the attempt that a pending decision asks for.
func (t *Turn) askedFor() events.Purpose {
	if t.Awaited == nil || !t.Awaited.Pending {
		return ""
	}
	switch t.Awaited.Kind {
	case events.Finalize:
		return events.PurposeFinalizer
	case events.Continue:
		return events.PurposeContinue
	case events.Retry:
		return events.PurposeRetry
	default:
		return ""
	}
}

// reportEnd folds attempt.ended. For an attempt that already counts as ended it
// only shows that the runtime has acted.
func (t *Turn) reportEnd(a *Attempt, e *events.Event) {
	a.reported = t.position
	t.settle(a.Release)
	t.settle(a.Cancel)
	if !a.Running() {
		return
	}
	t.findInEnding(a, e.Status)
	t.end(a, e.Status)
	a.Retryable = e.Retryable
	a.YieldedToWait = e.Status == events.StatusYielded && t.openWaits > 0
	if a == t.Latest {
		t.WillRetry = e.WillRetry
	}
}

func (t *Turn) end(a *Attempt, status events.Status) {
	if t.move(a, fsm.End) {
		a.End, a.Status = t.position, status
	}
}

func (t *Turn) follow(a *Attempt) {
	t.enter(a, fsm.Follow(a.State, fsm.Facts{
		WaitOpen: t.openWaits > 0,
		CallOpen: a.OpenTools+a.OpenSends > 0,
		Answered: a.Stopped(events.StopStop),
	}))
}

func (t *Turn) move(a *Attempt, trigger fsm.Trigger) bool {
	to, applies := fsm.Next(a.State, trigger)
	t.enter(a, to)
	return applies
}

func (t *Turn) enter(a *Attempt, to events.State) {
	if t.onTransition != nil && to != a.State {
		t.onTransition(Transition{Attempt: a.ID, From: a.State, To: to})
	}
	a.State = to
}
