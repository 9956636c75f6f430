package client

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/turnkeeper/turnkeeper/events"
)

// purposes gives the attempt that each kind of decision asks for.
var purposes = map[events.DecisionKind]events.Purpose{
	events.Finalize: events.PurposeFinalizer,
	events.Continue: events.PurposeContinue,
	events.Retry:    events.PurposeRetry,
	events.FollowUp: events.PurposeFollowUp,
}

// Attempt reports one run of the model loop. Call [Attempt.Next] before each
// model call, [Attempt.Responded] after it, [Attempt.Tool] or [Attempt.Send] for
// each call that the model made, side by side if need be, and [Attempt.End] last.
type Attempt struct {
	ID      string
	Purpose events.Purpose

	turn      *Turn
	ctx       context.Context
	stop      context.CancelCauseFunc
	responses atomic.Int64
	calls     atomic.Int64
	// active is when output was last reported, in Unix nanoseconds.
	active atomic.Int64
}

// StartAttempt reports the turn's main attempt. The model's name may be empty.
// If the attempt is refused, as for a message that came twice, its first
// [Attempt.Next] returns false.
func (t *Turn) StartAttempt(ctx context.Context, model string) *Attempt {
	a := t.newAttempt(ctx, events.PurposeMain)
	t.client.Report(a.started(model, 0))
	return a
}

func (a *Attempt) started(model string, decision int) events.Event {
	return a.turn.stamp(events.Event{
		Type: events.AttemptStarted, Attempt: a.ID, Purpose: a.Purpose, Model: model, Decision: decision, Worker: a.turn.client.Worker(),
	})
}

// Resume claims the attempt that a finalize, continue, retry or follow_up asks
// for. It waits for the claim, and returns [ErrStale] if that is refused.
func (t *Turn) Resume(ctx context.Context, d events.Decision, model string) (*Attempt, error) {
	purpose, ok := purposes[d.Kind]
	if !ok {
		return nil, fmt.Errorf("resume: a %s decision starts no attempt", d.Kind)
	}
	a := t.newAttempt(ctx, purpose)
	verdict, err := t.client.ClaimDecision(ctx, a.started(model, d.Number))
	if err != nil {
		a.release()
		return nil, err
	}
	if !verdict.Granted {
		a.End(context.Canceled)
		return nil, ErrStale
	}
	return a, nil
}

func (t *Turn) newAttempt(ctx context.Context, purpose events.Purpose) *Attempt {
	a := &Attempt{ID: uuid.NewString(), Purpose: purpose, turn: t}
	a.ctx, a.stop = context.WithCancelCause(ctx)
	t.client.running.add(attemptKey{t.Key, a.ID}, a.stop)
	return a
}

func (a *Attempt) release() {
	a.turn.client.running.remove(attemptKey{a.turn.Key, a.ID})
	a.stop(nil)
}

// Context ends when the attempt is released or cancelled, with a
// [*StoppedError] as its cause. Give it to the model and the tools.
func (a *Attempt) Context() context.Context { return a.ctx }

// Report is [Turn.Report] with the attempt filled in, for the types that name one.
func (a *Attempt) Report(e events.Event) {
	e.Attempt = a.ID
	a.turn.Report(e)
}

// Next reports whether to call the model, and if so that a response has started.
// It waits, for at most [Options.ClaimTimeout], to learn whether the events so far
// stop the attempt: that is what saves the call after a final. In a known outage it
// does not wait.
func (a *Attempt) Next() bool {
	a.turn.caughtUp(a.ctx) // With no answer, the attempt goes on.
	if a.ctx.Err() != nil {
		return false
	}
	a.responses.Add(1)
	a.active.Store(time.Now().UnixNano())
	a.Report(events.Event{Type: events.ResponseStarted, Response: a.response()})
	return true
}

func (a *Attempt) response() string { return "r" + strconv.FormatInt(a.responses.Load(), 10) }

// activityEvery is the least time between two reports that output is flowing.
const activityEvery = 5 * time.Second

// Active says that the model or a tool has made output, which keeps a long
// response from being taken for a stall. Call it as often as you like.
func (a *Attempt) Active() {
	now, last := time.Now().UnixNano(), a.active.Load()
	if now-last >= int64(activityEvery) && a.active.CompareAndSwap(last, now) {
		a.Report(events.Event{Type: events.Activity})
	}
}

// Response is what the model answered.
type Response struct {
	// Text is answer text only, never reasoning or commentary.
	Text string
	// Calls counts the tools and sends that the model asked for.
	Calls int
	// Stop defaults to tool_use if there are calls, and otherwise to stop.
	Stop  events.Stop
	Usage events.Usage
}

// Responded reports the end of the response that [Attempt.Next] started.
func (a *Attempt) Responded(r Response) {
	if r.Stop == "" {
		r.Stop = events.StopStop
		if r.Calls > 0 {
			r.Stop = events.StopToolUse
		}
	}
	a.Report(events.Event{
		Type: events.ResponseEnded, Response: a.response(), Stop: r.Stop, Calls: &r.Calls,
		Text: events.Clip(r.Text, events.MaxTextBytes), Usage: r.Usage,
	})
}

// Tool reports a call of the latest response around run, and returns run's error.
// A write first waits as [Attempt.Next] does, so that a crash cannot hide it, and
// does not run if the attempt has been stopped: Tool then returns the cause.
func (a *Attempt) Tool(name string, effect events.Effect, run func(context.Context) error) error {
	call := "c" + strconv.FormatInt(a.calls.Add(1), 10)
	a.Report(events.Event{Type: events.ToolStarted, Call: call, Name: name, Effect: effect})
	if effect == events.EffectWrite || effect == "" {
		a.turn.caughtUp(a.ctx)
		if err := context.Cause(a.ctx); err != nil {
			a.Report(events.Event{Type: events.ToolFinished, Call: call, Status: events.StatusDeclined})
			return err
		}
	}
	err := run(a.ctx)
	status := events.StatusOK
	if err != nil {
		status = events.StatusError
	}
	a.Report(events.Event{Type: events.ToolFinished, Call: call, Status: status})
	return err
}

// Send is [Turn.Send] for a call of the message tool in the latest response.
func (a *Attempt) Send(m Message, post Post) (sent bool, err error) {
	return a.turn.send(a.ctx, &outgoing{Message: m, attempt: a.ID, post: post})
}

// Retryable marks an error given to [Attempt.End] as one that may pass, such as
// a provider's rate limit.
func Retryable(err error) error { return &retryableError{err} }

type retryableError struct{ error }

func (e *retryableError) Unwrap() error { return e.error }

// End reports that the attempt is over, with the error that ended it, if any. A
// released attempt ends ok, and a cancelled one aborted, whatever err is.
func (a *Attempt) End(err error) {
	e := events.Event{Type: events.AttemptEnded, Status: events.StatusOK}
	cause := context.Cause(a.ctx)
	stopped, byDecision := errors.AsType[*StoppedError](cause)
	if err == nil {
		err = cause
	}
	switch {
	case byDecision && stopped.Decision.Kind == events.Cancel:
		e.Status = events.StatusAborted
	case byDecision || err == nil:
	case errors.Is(err, context.DeadlineExceeded):
		e.Status, e.Retryable = events.StatusTimeout, true
	case errors.Is(err, context.Canceled):
		e.Status = events.StatusAborted
	default:
		e.Status, e.Error = events.StatusError, events.Clip(err.Error(), events.MaxTextBytes)
		_, e.Retryable = errors.AsType[*retryableError](err)
	}
	a.Report(e)
	a.release()
}
