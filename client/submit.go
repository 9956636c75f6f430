package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/turnkeeper/turnkeeper/events"
)

// DroppedError names an event that was not stored and will not be sent again.
type DroppedError struct {
	Key  events.Key
	Type events.Type
	Err  error
}

func (e *DroppedError) Error() string {
	return fmt.Sprintf("dropped %s of turn %q in session %q: %v", e.Type, e.Key.Turn, e.Key.Session, e.Err)
}

// Unwrap returns the cause.
func (e *DroppedError) Unwrap() error { return e.Err }

// Report queues events and returns at once. It keeps no reference to them.
func (c *Client) Report(list ...events.Event) {
	for _, dropped := range c.enqueue(list, nil) {
		c.opts.OnError(dropped)
	}
}

// Submit is [Client.Report] that waits until the events are on disk. The answer
// is that of the requests which carried them, so it can also cover events queued
// beside them. The error joins a [*DroppedError] for each event that was
// dropped; the others are stored. If ctx ends first, the events stay queued.
func (c *Client) Submit(ctx context.Context, list ...events.Event) (events.Answer, error) {
	if len(list) == 0 {
		return events.Answer{}, nil
	}
	w := c.expect(list...)
	return c.collect(w, await(ctx, w.done))
}

// expect queues events, and returns what gathers their answers.
func (c *Client) expect(list ...events.Event) *waiter {
	w := &waiter{left: len(list), done: make(chan struct{})}
	c.enqueue(list, w)
	return w
}

// collect returns what w has gathered. If the caller gave up on it, gaveUp says why.
func (c *Client) collect(w *waiter, gaveUp error) (events.Answer, error) {
	if gaveUp == nil {
		return w.answer, errors.Join(w.dropped...)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	w.gone = true
	return w.answer, errors.Join(append(w.dropped, gaveUp)...)
}

// Flush waits until every event reported before the call is stored or dropped.
func (c *Client) Flush(ctx context.Context) error {
	c.mu.Lock()
	marks := make([]<-chan struct{}, 0, len(c.queues))
	for _, q := range c.queues {
		marks = append(marks, q.flushed())
	}
	c.mu.Unlock()
	for _, mark := range marks {
		if err := await(ctx, mark); err != nil {
			return err
		}
	}
	return nil
}

// flushed is closed once a session's events so far are stored or dropped.
func (c *Client) flushed(session string) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if q := c.queues[session]; q != nil {
		return q.flushed()
	}
	return alreadyClosed
}

var alreadyClosed = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// waiter gathers what becomes of one Submit's events. Client.mu guards it.
type waiter struct {
	left    int
	answer  events.Answer
	merged  *events.Answer // the last one added, since it may cover several events
	dropped []error
	done    chan struct{}
	gone    bool // Submit has returned, so any drop goes to OnError
}

// record takes one event's answer or drop, and reports whether a caller waits for it.
func (w *waiter) record(answer *events.Answer, dropped error) bool {
	if w == nil || w.gone {
		return false
	}
	if dropped != nil {
		w.dropped = append(w.dropped, dropped)
	} else if answer != w.merged {
		w.merged = answer
		w.answer.Decisions = append(w.answer.Decisions, answer.Decisions...)
		w.answer.Granted = append(w.answer.Granted, answer.Granted...)
		w.answer.Warnings = append(w.answer.Warnings, answer.Warnings...)
	}
	w.left--
	if w.left == 0 {
		close(w.done)
	}
	return true
}
