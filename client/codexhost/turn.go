package codexhost

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// recheckEvery is how often a waiting turn is read, in case a decision was missed.
const recheckEvery = time.Second

// turn is one input on its way to a reply.
type turn struct {
	*client.Turn
	host    *Host
	session *session
	input   Input
	wake    chan struct{}
	// caller ends when the user stops the turn.
	caller    context.Context
	cancelled bool

	// What the latest attempt left, for when the service cannot be asked.
	closing    string
	fromSample bool
	posted     []client.Message
}

// Run answers one input, and returns its turn once that has closed. The turns
// of a session run one at a time. Ending ctx is the user's Stop: the turn is
// cancelled and Codex interrupted.
//
// The turn is still open if a post may or may not have arrived; the service then
// closes it by itself. The error says that Codex has exited, that ctx ended, or
// that the service did not answer. A model's failure is no error: the user gets
// a notice, and the turn says so.
func (h *Host) Run(ctx context.Context, in Input) (events.Turn, error) {
	if in.Session == "" || in.ID == "" || max(len(in.Session), len(in.ID)) > events.MaxIDBytes {
		return events.Turn{}, fmt.Errorf("run a turn: Session and ID must each have from 1 to %d bytes", events.MaxIDBytes)
	}
	s := h.session(in.Session)
	select {
	case s.busy <- struct{}{}:
		defer func() { <-s.busy }()
	case <-ctx.Done():
		return events.Turn{}, ctx.Err()
	}
	key := events.Key{Session: in.Session, Turn: in.ID}
	t := &turn{Turn: h.client.Turn(key), host: h, session: s, input: in, wake: make(chan struct{}, 1), caller: ctx}
	h.mu.Lock()
	h.wakes[key] = t.wake
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.wakes, key)
	}()

	view, err := t.start(ctx)
	if err != nil || !view.Open() {
		return view, err
	}
	if !hasAnswer(&view) {
		threadErr := h.ensureThread(ctx, s)
		if main := t.StartAttempt(ctx, s.model); threadErr != nil {
			t.end(main, threadErr)
		} else {
			t.converse(main, in.Text)
		}
	}
	if view, err = t.settle(ctx); h.codex.gone() {
		err = errors.Join(err, ErrCodexExited)
	}
	return view, err
}

// hasAnswer reports whether an earlier run of the input got as far as an answer,
// so that its work is not to be done again.
func hasAnswer(view *events.Turn) bool {
	return view.Delivery == events.DeliveryPending ||
		slices.ContainsFunc(view.Decisions, func(d events.Decision) bool { return d.Pending && d.Kind == events.Deliver })
}

// start reports the turn, and returns it as the service has it, if it answers.
// Only a refusal, as of an unknown policy, keeps the turn from running.
func (t *turn) start(ctx context.Context) (events.Turn, error) {
	c, in := t.host.client, &t.input
	ctx, cancel := context.WithTimeout(ctx, t.host.opts.Client.ClaimTimeout)
	defer cancel()
	_, err := c.Submit(ctx, events.Event{
		Type: events.TurnStarted, Session: in.Session, Turn: in.ID, Time: time.Now().UTC(),
		Expect: in.Expect, Mode: in.Mode, Chat: in.Chat, Policy: in.Policy, Labels: in.Labels,
	})
	if refusal, refused := errors.AsType[*events.Error](err); refused {
		return events.Turn{}, fmt.Errorf("start the turn: %w", refusal)
	}
	view, _ := c.Get(ctx, t.Key)
	return view, nil
}

// settle carries out what is pending until the turn closes.
func (t *turn) settle(ctx context.Context) (events.Turn, error) {
	for {
		stopped := t.cancelIfStopped()
		view, err := t.read(ctx)
		switch {
		case stopped:
			return view, ctx.Err()
		case err != nil:
			t.postUnjudged(ctx)
			return view, fmt.Errorf("settle the turn: %w", err)
		case !view.Open():
			return view, nil
		}
		if i := slices.IndexFunc(view.Decisions, isOurs); i >= 0 {
			d := view.Decisions[i]
			if d.Kind == events.Reconcile {
				return view, nil
			}
			if err = t.carryOut(ctx, d); err == nil {
				continue
			}
			t.host.warn(err)
		}
		select {
		case <-t.wake:
		case <-time.After(recheckEvery):
		case <-ctx.Done():
		}
	}
}

func isOurs(d events.Decision) bool {
	return d.Pending && d.Kind != events.Release && d.Kind != events.Cancel && d.Kind != events.Requeue
}

// cancelIfStopped reports the user's Stop, once, and whether there was one.
func (t *turn) cancelIfStopped() bool {
	if t.caller.Err() != nil && !t.cancelled {
		t.cancelled = true
		t.Report(events.Event{Type: events.TurnCancelled})
	}
	return t.cancelled
}

// read returns the turn with every event that has been reported.
func (t *turn) read(ctx context.Context) (events.Turn, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), t.host.opts.Patience)
	defer cancel()
	for {
		if t.host.client.Flush(ctx) != nil {
			return events.Turn{}, events.Errorf(events.ErrUnavailable, "the service did not answer in %s", t.host.opts.Patience)
		}
		view, err := t.host.client.Get(ctx, t.Key)
		if !errors.Is(err, events.ErrUnavailable) && !errors.Is(err, events.ErrOverloaded) {
			return view, err
		}
		select {
		case <-time.After(recheckEvery / 10):
		case <-ctx.Done():
			return view, err
		}
	}
}

func (t *turn) carryOut(ctx context.Context, d events.Decision) error {
	if d.After.After(d.Time) {
		select {
		case <-time.After(d.After.Sub(d.Time)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	post := t.host.post(t.Session)
	switch d.Kind {
	case events.Deliver:
		err := t.Deliver(ctx, d, func(ctx context.Context, text string) (string, error) {
			t.closing = "" // Even a post that fails may arrive, so only the service can ask for another.
			return post(ctx, text)
		})
		if err != nil {
			return err
		}
		return t.remember(ctx, d.Text)
	case events.Fallback:
		return t.Fallback(ctx, t.host.opts.Notice, post)
	}
	next, err := t.Resume(ctx, d, t.session.model)
	switch {
	case err != nil:
		return err
	case d.Kind == events.Finalize:
		t.finalize(next, d)
	case d.Kind == events.Retry:
		t.converse(next, t.input.Text)
	default:
		t.converse(next, continuePrompt(d, t.host.opts.MessageTool))
	}
	return nil
}

// postUnjudged posts the closing text as a host without Turnkeeper would.
func (t *turn) postUnjudged(ctx context.Context) {
	class, text := projector.Classify(t.closing, t.input.Expect)
	private := t.input.Mode == events.ModeToolOnly && !t.fromSample
	answered := slices.ContainsFunc(t.posted, func(m client.Message) bool { return m.Final != nil && *m.Final || m.Text == text })
	if class == projector.Visible && !private && !answered {
		_, err := t.Send(ctx, client.Message{Text: text, Final: new(true)}, t.host.post(t.Session))
		t.host.warn(err)
	}
}

// end reports the end of an attempt, after the Stop that may have caused it.
func (t *turn) end(a *client.Attempt, err error) {
	t.cancelIfStopped()
	a.End(err)
}
