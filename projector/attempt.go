package projector

import (
	"cmp"
	"time"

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
	// Since is where it last became the latest attempt.
	Since int
	// Previous was the latest attempt when this one took its place.
	Previous *Attempt
	// Contested is when a second start was refused beside it, until it shows life.
	Contested time.Time

	// Status and Retryable are as reported, or as a rule counted them.
	Status    events.Status
	Retryable bool
	// Refused is true if it was not to start, until it goes on and is Adopted.
	Refused, Adopted bool
	// YieldedToWait is true if it yielded while a wait was open.
	YieldedToWait bool
	// Lost says how its worker was found to be gone, if it was.
	Lost events.Reason
	// Release and Cancel are the decisions that it got, if any.
	Release, Cancel *events.Decision

	// Response is its latest one.
	Response *Response
	// OpenTools and OpenSends count its calls that have not finished.
	OpenTools, OpenSends int
	// LastSend is its last call to finish, housekeeping aside, if that was a send.
	LastSend *Send
	// Repeats counts the responses running in which a send was suppressed, with
	// no news and no other send among them.
	Repeats int

	reported  int // the position of attempt.ended
	responses named[*Response]
	tools     named[*Tool]
	sends     named[*Send]
	// unannounced holds the calls made before any response was mentioned.
	unannounced *Response
}

// Attempt returns the attempt with that id, or nil.
func (t *Turn) Attempt(id string) *Attempt { return t.attempts.get(id) }

// Attempts yields every attempt, in order of first mention.
func (t *Turn) Attempts(yield func(*Attempt) bool) { t.attempts.all(yield) }

// Running reports whether the latest attempt has yet to end.
func (t *Turn) Running() bool { return t.Latest != nil && t.Latest.Running() }

// Running reports whether the attempt has yet to end.
func (a *Attempt) Running() bool { return a.State != events.StateEnded }

// CanRelease reports whether the attempt's machine would take a release.
func (a *Attempt) CanRelease() bool { return fsm.Attempt.Can(a.State, fsm.Release) }

// CanCancel reports whether the attempt's machine would take a cancel.
func (a *Attempt) CanCancel() bool { return fsm.Attempt.Can(a.State, fsm.Cancel) }

// Died reports whether the attempt was lost, or went silent and never reported an end.
func (a *Attempt) Died() bool {
	return a.Lost != "" || a.Status == events.StatusTimeout && a.reported == 0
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
		t.endResponse(a, e)
	case events.ToolStarted, events.ToolFinished:
		t.applyTool(a, e)
	default:
	}
	t.noteLife(a)
}

// mentionAttempt starts the event's attempt if this is its first mention.
func (t *Turn) mentionAttempt(e *events.Event) *Attempt {
	if a := t.attempts.get(e.Attempt); a != nil {
		return a
	}
	a := &Attempt{ID: e.Attempt, Purpose: e.Purpose, Model: e.Model, Worker: e.Worker, State: fsm.Attempt.Initial, Start: t.position}
	t.attempts.add(a.ID, a)

	// Log format 1 does not say refused, and refused only for the decision.
	named := e.Type == events.AttemptStarted && e.Decision != 0
	a.Refused = e.Refused || named && !t.AsksForAttempt(e.Decision)
	if named && !a.Refused {
		a.Purpose = cmp.Or(a.Purpose, t.AskedFor())
	}
	a.Purpose = cmp.Or(a.Purpose, events.PurposeMain)
	if !a.Refused {
		t.admitAttempt(a)
	}
	return a
}

func (t *Turn) admitAttempt(a *Attempt) {
	if a.Purpose == events.PurposeFinalizer && t.AskedFor() != events.PurposeFinalizer {
		t.Spent.Finalizers++
	}
	if t.Unasked() {
		t.Spent.Unasked++
	}
	t.makeLatest(a)
}

func (t *Turn) makeLatest(a *Attempt) {
	t.withdrawAwaited()
	a.Previous, a.Since, t.Latest = t.Latest, t.position, a
	t.WillRetry, t.RerunRefused, t.Orphaned = false, false, false
	t.Channel.IdleNotice, t.Channel.FailedNotice = nil, nil
	t.endWaits(events.KindQueued)
}

// adopt makes the turn follow an attempt that it did not: one that went on after
// its refusal, or one that such an attempt had displaced.
func (t *Turn) adopt(a *Attempt) {
	if !a.Refused {
		unheard := !t.Running()
		t.makeLatest(a)
		if t.noteLife(a); unheard {
			a.Contested = t.Now
		}
		return
	}
	t.move(a, fsm.Adopt)
	t.resolve(a.Cancel)
	a.Refused, a.Adopted, a.Cancel = false, true, nil
	t.admitAttempt(a)
	t.noteLife(a)
}

// reportEnd folds attempt.ended. For an attempt that already counts as ended it
// only shows that the runtime has acted.
func (t *Turn) reportEnd(a *Attempt, e *events.Event) {
	a.reported = t.position
	t.resolve(a.Release)
	t.resolve(a.Cancel)
	if !a.Running() {
		return
	}
	t.findInEnding(a, e.Status)
	t.end(a, e.Status)
	a.Retryable = e.Retryable
	if !a.Contested.IsZero() && a.Cancel == nil && e.Status != events.StatusOK && e.Status != events.StatusYielded {
		a.Lost = events.ReasonRestarted // The start that was refused beside it was no redelivery.
	}
	a.YieldedToWait = e.Status == events.StatusYielded && t.Waiting()
	if e.Status == events.StatusYielded && a.Response != nil && t.Unsent == a.Response.End {
		t.Unsent = 0 // What the model said before a pause is not its answer.
	}
	if a == t.Latest {
		t.WillRetry = e.WillRetry
	}
}

func (t *Turn) end(a *Attempt, status events.Status) {
	t.move(a, fsm.End)
	a.End, a.Status = t.position, status
}

func (t *Turn) trackState(a *Attempt) {
	wanted := events.StateThinking
	switch {
	case t.Waiting():
		wanted = events.StateWaiting
	case a.OpenTools+a.OpenSends > 0:
		wanted = events.StateWorking
	case a.Stopped(events.StopStop):
		wanted = events.StateAnswered
	}
	to, illegal := fsm.Attempt.Track(a.State, wanted)
	t.enterState(a, to, illegal)
}

func (t *Turn) move(a *Attempt, trigger fsm.Trigger) {
	to, illegal := fsm.Attempt.Fire(a.State, trigger)
	t.enterState(a, to, illegal)
}

func (t *Turn) enterState(a *Attempt, to events.State, illegal error) {
	if t.onTransition != nil && to != a.State {
		t.onTransition(Transition{Attempt: a.ID, From: a.State, To: to})
	}
	a.State, t.illegal = to, cmp.Or(t.illegal, illegal)
}
