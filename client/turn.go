package client

import (
	"context"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// Turn reports one turn. Any worker can make one for any turn.
type Turn struct {
	events.Key
	client *Client
	// fallback is the decision that a handler got this handle for, if it is one.
	fallback *events.Decision
}

// Turn returns the handle of a turn that has started.
func (c *Client) Turn(key events.Key) *Turn { return &Turn{Key: key, client: c} }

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

// caughtUp waits for the answers to the session's events so far, as
// [Client.Claim] does for a verdict, and reports whether they came.
func (t *Turn) caughtUp(ctx context.Context) bool {
	return t.client.awaitAnswer(ctx, t.Session, t.client.flushed(t.Session)) == nil
}
