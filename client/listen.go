package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
)

// Handler carries out one decision. If it returns an error, the decision is
// handled again for as long as it stays pending. Its ctx ends when
// [Client.Close] gives up waiting.
type Handler func(ctx context.Context, turn *Turn, d events.Decision) error

// Handlers has a handler for each kind of decision that the runtime acts on.
//
// One turn's handlers run one at a time, in order. The exceptions are finalize,
// continue and retry, which call the model: later handlers, such as that of
// their own release, do not wait for them.
//
// An [Attempt] is stopped through its context, with or without a handler for
// release and cancel.
type Handlers map[events.DecisionKind]Handler

// Handle starts to carry out the runtime's decisions, beginning with those that
// are pending already. Call it once, before reporting events.
func (c *Client) Handle(handlers Handlers) error {
	d := &dispatcher{client: c, handlers: maps.Clone(handlers), lanes: map[events.Key][]events.Decision{}}
	d.listening, d.stopListening = context.WithCancel(c.ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
		return ErrClosed
	case c.dispatcher != nil:
		return errors.New("the client has its handlers already")
	}
	subs, err := c.subscribe()
	c.tasks.Go(func() {
		d.sweepUntilStopped()
		for _, sub := range subs {
			_ = sub.Unsubscribe() // It fails only on a closed connection.
		}
	})
	if err != nil {
		d.stopListening()
		return fmt.Errorf("subscribe to decisions: %w", err)
	}
	c.dispatcher = d
	return nil
}

// subscribe listens twice. The queue group hands each decision to one worker,
// which need not be the one that runs the attempt, so every worker also looks
// at all of them for a release or a cancel of its own.
func (c *Client) subscribe() ([]*nats.Subscription, error) {
	subject := c.opts.Subjects.Decisions(c.runtime(), "", "")
	all, err := c.link.conn.Subscribe(subject, c.onLive(func(d *events.Decision) bool {
		return c.opts.Owns != nil || stopsAttempt(d)
	}))
	if err != nil || c.opts.Owns != nil {
		return []*nats.Subscription{all}, err
	}
	shared, err := c.link.conn.QueueSubscribe(subject, events.EscapeToken(c.runtime()), c.onLive(func(d *events.Decision) bool {
		return !stopsAttempt(d)
	}))
	return []*nats.Subscription{all, shared}, err
}

func (c *Client) onLive(wanted func(*events.Decision) bool) nats.MsgHandler {
	return func(msg *nats.Msg) {
		var d events.Decision
		if err := events.Unmarshal(msg.Data, &d); err != nil {
			c.opts.OnError(fmt.Errorf("read a decision on %s: %w", msg.Subject, err))
		} else if wanted(&d) {
			c.receive([]events.Decision{d})
		}
	}
}

func (c *Client) runtime() string { return cmp.Or(c.opts.Runtime, events.DefaultRuntime) }

func (d *dispatcher) sweepUntilStopped() {
	c := d.client
	for d.listening.Err() == nil {
		reconnected := c.link.reconnected()
		if err := c.persist(d.listening, d.sweep); err != nil && d.listening.Err() == nil {
			c.opts.OnError(fmt.Errorf("read the pending decisions: %w", err))
		}
		select {
		case <-time.After(c.opts.SweepEvery):
		case <-reconnected:
		case <-d.listening.Done():
		}
	}
}

func (d *dispatcher) sweep() error {
	c := d.client
	for pending, err := range c.Pending(d.listening, events.PendingQuery{Runtime: c.opts.Runtime}) {
		if err != nil {
			return err
		}
		// A query that names no runtime lists them all.
		if cmp.Or(pending.Runtime, events.DefaultRuntime) == c.runtime() {
			c.receive([]events.Decision{pending})
		}
	}
	return nil
}
