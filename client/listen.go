package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
)

// liveBacklog bounds the live decisions that wait to be read. NATS drops any
// more, and a sweep finds those that are pending.
const liveBacklog = 1 << 15

// Handler carries out one decision. If it returns an error, the decision is
// handled again for as long as it stays pending. Its ctx ends when
// [Client.Close] gives up waiting.
type Handler func(ctx context.Context, turn *Turn, d events.Decision) error

// Handlers has a handler for each kind of decision that the runtime acts on.
//
// One turn's handlers run one at a time, in order. The exceptions are finalize,
// continue, retry and follow_up, which call the model: later handlers, such as
// that of their own release, do not wait for them.
//
// An [Attempt] is stopped through its context, with or without a handler for
// release and cancel.
type Handlers map[events.DecisionKind]Handler

// Handle starts to carry out the runtime's decisions, beginning with those that
// are pending already. Call it once, before reporting events.
func (c *Client) Handle(handlers Handlers) error {
	d := &dispatcher{client: c, handlers: maps.Clone(handlers), lanes: map[events.Key][]events.Decision{}}
	d.seen = newCache[string, struct{}]()
	d.listening, d.stopListening = context.WithCancel(c.ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
		return ErrClosed
	case c.dispatcher != nil:
		return errors.New("the client has its handlers already")
	}
	live := make(chan *nats.Msg, liveBacklog)
	subs, err := c.subscribe(live)
	if err != nil {
		d.stopListening()
		unsubscribe(subs)
		return fmt.Errorf("subscribe to decisions: %w", err)
	}
	c.dispatcher = d
	c.work(func() { d.listenUntilStopped(subs, live) })
	c.tasks.Go(d.sweepUntilStopped)
	return nil
}

// subscribe listens twice, on one channel so as to keep the order. The queue
// group hands each decision to one worker, which need not be the one that runs
// the attempt, so every worker also looks at all of them for a release or a cancel.
func (c *Client) subscribe(live chan *nats.Msg) ([]*nats.Subscription, error) {
	subject := c.opts.Subjects.Decisions(c.runtime(), "", "")
	all, err := c.link.conn.ChanSubscribe(subject, live)
	if err != nil || c.opts.Owns != nil {
		return []*nats.Subscription{all}, err
	}
	shared, err := c.link.conn.ChanQueueSubscribe(subject, events.EscapeToken(c.runtime()), live)
	return []*nats.Subscription{all, shared}, err
}

func unsubscribe(subs []*nats.Subscription) {
	for _, sub := range subs {
		_ = sub.Unsubscribe() // It fails only if there is nothing to end.
	}
}

func (d *dispatcher) listenUntilStopped(subs []*nats.Subscription, live <-chan *nats.Msg) {
	for {
		select {
		case msg := <-live:
			d.client.receiveLive(msg)
		case <-d.listening.Done():
			// What the queue group has handed to this worker, no other will get.
			unsubscribe(subs)
			for len(live) > 0 {
				d.client.receiveLive(<-live)
			}
			return
		}
	}
}

func (c *Client) receiveLive(msg *nats.Msg) {
	// Most of what every worker sees is not for it, and need not be decoded.
	onlyStops := c.opts.Owns == nil && msg.Sub.Queue == ""
	if onlyStops && !bytes.Contains(msg.Data, []byte(events.Release)) && !bytes.Contains(msg.Data, []byte(events.Cancel)) {
		return
	}
	if c.listener().seen.Contains(idIn(msg.Data)) { // It came first in an answer.
		return
	}
	var d events.Decision
	if err := events.Unmarshal(msg.Data, &d); err != nil {
		c.opts.OnError(fmt.Errorf("read a decision on %s: %w", msg.Subject, err))
	} else if !onlyStops || stopsAttempt(&d) {
		c.receive([]events.Decision{d})
	}
}

// idIn returns the id of an encoded decision. Quotes within strings are escaped,
// so no text can pass for the field.
func idIn(decision []byte) string {
	_, rest, _ := bytes.Cut(decision, []byte(`,"id":"`))
	id, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(id)
}

func (c *Client) runtime() string { return cmp.Or(c.opts.Runtime, events.DefaultRuntime) }

func (d *dispatcher) sweepUntilStopped() {
	c := d.client
	for d.listening.Err() == nil {
		reconnected := c.link.reconnected()
		err := c.persist(d.listening, d.sweep)
		if err != nil && d.listening.Err() == nil {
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
