package client

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/turnkeeper/turnkeeper/events"
)

// Turn reports one turn. It holds no state, so any worker can make one for any turn.
type Turn struct {
	events.Key
	client *Client
}

// Turn returns the handle of a turn that has started.
func (c *Client) Turn(key events.Key) *Turn { return &Turn{key, c} }

// StartTurn reports start as a turn.started, and returns the turn's handle. Use
// the input's message id as the turn, so that a redelivered message finds it.
func (c *Client) StartTurn(start events.Event) *Turn {
	t := c.Turn(start.Key())
	start.Type = events.TurnStarted
	t.Report(start)
	return t
}

// Report is [Client.Report] with the session, the turn and the time filled in.
func (t *Turn) Report(e events.Event) { t.client.Report(t.stamp(e)) }

func (t *Turn) stamp(e events.Event) events.Event {
	e.Session, e.Turn = t.Session, t.Turn
	if e.Time.IsZero() {
		e.Time = time.Now().UTC()
	}
	return e
}

// Message describes a send. The zero Kind and To mean text to the source.
type Message struct {
	Text string
	// Final is true for an answer, false for progress and nil if the model did not say.
	Final *bool
	Kind  events.Kind
	To    events.To
}

// Post puts a text in the chat, and returns the chat's id for it, if any. An
// error means that nobody knows whether it arrived, unless [NotSent] wraps it.
type Post func(ctx context.Context, text string) (receipt string, err error)

// NotSent marks a [Post] error as proof that nothing reached the chat. The
// service may then ask for the send again, if retryable is true.
func NotSent(err error, retryable bool) error { return &notSentError{err, retryable} }

type notSentError struct {
	error
	retryable bool
}

func (e *notSentError) Unwrap() error { return e.error }

// Send makes a send of the runtime's own: it claims it with [Client.Claim],
// calls post unless it is suppressed, and reports the result. It returns whether
// the message went out, and post's error.
func (t *Turn) Send(ctx context.Context, m Message, post Post) (sent bool, err error) {
	return t.send(ctx, t.sendStarted(m), m.Text, post)
}

// Deliver carries out a deliver: it sends d's text as the reply. It waits for its
// claim, and returns [ErrStale] if that is refused.
func (t *Turn) Deliver(ctx context.Context, d events.Decision, post Post) error {
	return t.carryOut(ctx, Message{Text: d.Text, Final: new(true)}, post)
}

// Fallback carries out a fallback as [Turn.Deliver] does a deliver, with the
// runtime's own words as the notice.
func (t *Turn) Fallback(ctx context.Context, notice string, post Post) error {
	return t.carryOut(ctx, Message{Text: notice, Kind: events.KindNotice}, post)
}

func (t *Turn) sendStarted(m Message) events.Event {
	return t.stamp(events.Event{
		Type: events.SendStarted, Send: uuid.NewString(),
		Text: events.Clip(m.Text, events.MaxTextBytes), Final: m.Final, Kind: m.Kind, To: m.To,
	})
}

func (t *Turn) send(ctx context.Context, claim events.Event, text string, post Post) (bool, error) {
	if !t.client.Claim(ctx, claim).Granted {
		return false, nil
	}
	err := t.post(ctx, &claim, text, post)
	return err == nil, err
}

func (t *Turn) carryOut(ctx context.Context, m Message, post Post) error {
	claim := t.sendStarted(m)
	verdict, err := t.client.ClaimDecision(ctx, claim)
	if err != nil {
		return err
	}
	if !verdict.Granted {
		return ErrStale
	}
	return t.post(ctx, &claim, m.Text, post)
}

func (t *Turn) post(ctx context.Context, claim *events.Event, text string, post Post) (err error) {
	result := events.Event{Type: events.SendFinished, Attempt: claim.Attempt, Send: claim.Send, Status: events.StatusDelivered}
	if ctx.Err() != nil {
		err = NotSent(context.Cause(ctx), true)
	} else {
		result.Receipt, err = post(ctx, text)
	}
	if failure, proven := errors.AsType[*notSentError](err); proven {
		result.Status, result.Retryable = events.StatusFailed, failure.retryable
	} else if err != nil {
		result.Status = events.StatusUnknown
	}
	result.Receipt = events.Clip(result.Receipt, events.MaxIDBytes)
	t.Report(result)
	return err
}
