package client

import (
	"context"
	"fmt"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// orphanedAfter is how long a steer that needs a turn is left to the worker that
// has its text.
const orphanedAfter = 30 * time.Second

// handlers has none for release, cancel and suppress, which act through the
// attempt's context and the claim's verdict.
func (b *Bot) handlers() Handlers {
	handlers := Handlers{
		events.Finalize: b.resume, events.Continue: b.resume, events.Retry: b.resume, events.FollowUp: b.resume,
		events.Deliver: b.post, events.Fallback: b.post, events.StatusLine: b.post,
		events.Reconcile: b.reconcile, events.Requeue: b.requeue, events.Alert: b.alert, events.Close: b.alert,
		events.Retract: func(ctx context.Context, turn *Turn, d events.Decision) error {
			return b.retract(ctx, turn, placeOf(&d), d.Attempt, standing{d.Send, d.Receipt})
		},
	}
	if b.opts.Around == nil {
		return handlers
	}
	for kind, handle := range handlers {
		handlers[kind] = func(ctx context.Context, turn *Turn, d events.Decision) error {
			return b.opts.Around(ctx, d, func() error { return handle(ctx, turn, d) })
		}
	}
	return handlers
}

func placeOf(d *events.Decision) Place { return Place{d.Session, d.Address} }

func (b *Bot) resume(ctx context.Context, turn *Turn, d events.Decision) error {
	in, err := b.inputOf(ctx, turn.Key)
	if err != nil {
		return err
	}
	b.awaitEnding(turn.Key)
	attempt, err := turn.Resume(ctx, d, in.Model)
	if err != nil {
		return err
	}
	run := b.newRun(attempt, in, d)
	b.track(run)
	defer b.untrack(run)
	run.perform()
	return nil
}

// inputOf returns a turn's input, which lacks its text if another worker took it.
func (b *Bot) inputOf(ctx context.Context, key events.Key) (Input, error) {
	if known, ok := b.inputs.Get(key); ok {
		return known, nil
	}
	turn, err := b.client.Get(ctx, key)
	in := Input{
		Session: key.Session, ID: key.Turn, Address: turn.Address, Mode: turn.Mode, Policy: turn.Policy, Labels: turn.Labels,
		Optional: turn.Expect == events.ExpectOptional, Group: turn.Chat == events.ChatGroup,
	}
	for _, attempt := range turn.Attempts {
		in.Model = attempt.Model
	}
	return in, err
}

// awaitEnding lets a run of the turn whose agent has returned finish, since it may
// have given up on a slow service and be sending the answer itself.
func (b *Bot) awaitEnding(key events.Key) {
	for _, run := range b.running(key.Session) {
		run.mu.Lock()
		over := run.over
		run.mu.Unlock()
		if over && run.Input.key() == key {
			<-run.ended
		}
	}
}

func (b *Bot) post(ctx context.Context, turn *Turn, d events.Decision) error {
	b.awaitEnding(turn.Key)
	m, draft := Message{Text: b.opts.Notice}, standing{d.Replaces, d.Receipt}
	if d.Kind == events.StatusLine {
		m, draft = Message{Text: b.opts.Status}, standing{}
	}
	out := b.outgoing(placeOf(&d), m, draft)
	_, out.mayGoAhead = b.client.caused(&d)
	return turn.carryOut(ctx, &d, out)
}

// reconcile leaves a send that it cannot look for to the service, which never
// sends again on a guess.
func (b *Bot) reconcile(ctx context.Context, turn *Turn, d events.Decision) error {
	if b.opts.Chat.Find == nil {
		return nil
	}
	for record, err := range b.client.Log(ctx, turn.Key) {
		if err != nil {
			return err
		}
		e := record.Event
		if e == nil || e.Send != d.Send || e.Attempt != d.Attempt || e.Text == "" {
			continue
		}
		receipt, err := b.opts.Chat.Find(ctx, Place{e.Session, e.Address}, e.Text)
		if err != nil {
			return err
		}
		result := events.Event{Type: events.SendFinished, Attempt: d.Attempt, Send: d.Send, Status: events.StatusDelivered}
		result.Receipt = events.Clip(receipt, events.MaxIDBytes)
		if receipt == "" {
			result.Status, result.Retryable = events.StatusFailed, true
		}
		turn.Report(result)
		break
	}
	return nil
}

// requeue gives a steer its turn. If its text went down with a worker, the agent
// still runs: it may have the text in its own store, and if not the user gets a notice.
func (b *Bot) requeue(ctx context.Context, turn *Turn, d events.Decision) error {
	key := events.Key{Session: d.Session, Turn: d.Input}
	var in Input
	if known, ok := b.inputs.Get(key); ok {
		in = known
	} else if time.Since(d.Time) < orphanedAfter {
		return errNotYet
	} else {
		joined, err := b.inputOf(ctx, turn.Key)
		if err != nil {
			return err
		}
		in = joined
		in.ID, in.Text, in.Optional = d.Input, "", false
	}
	b.inputs.Add(key, in)
	// The service took this input once, so it has no cause to refuse the turn.
	b.startTurn(ctx, in, turn.stamp(events.Event{Type: events.InputRequeued, Input: d.Input}))
	return nil
}

func (b *Bot) alert(_ context.Context, _ *Turn, d events.Decision) error {
	switch {
	case !d.NeedsOperator():
	case b.opts.OnAlert != nil:
		b.opts.OnAlert(d)
	default:
		b.client.opts.OnError(fmt.Errorf("turn %q in session %q: %s: %s", d.Turn, d.Session, d.Code(), d.Explanation))
	}
	return nil
}
