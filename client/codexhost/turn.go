package codexhost

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

// recheckEvery is how often a waiting turn is read, in case its close was missed.
const recheckEvery = time.Second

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
	t := h.enter(events.Key{Session: in.Session, Turn: in.ID}, asWaiter)
	defer h.leave(t, asWaiter)
	if t.isFirst() {
		_ = h.openThread(ctx, t.session) // For the model's name. The attempt reports a failure.
	}
	if ctx.Err() != nil {
		return events.Turn{}, ctx.Err()
	}
	if _, err := h.bot.Handle(ctx, in.forBot(h.modelOf(in.Session))); err != nil && !errors.Is(err, ctx.Err()) {
		return events.Turn{}, err
	}
	view, err := h.awaitClose(ctx, t)
	if ctx.Err() != nil {
		h.bot.StopTurn(t.key)
		view, _ = h.awaitClose(h.ctx, t)
		err = ctx.Err()
	}
	if h.codex.gone() {
		err = errors.Join(err, ErrCodexExited)
	}
	return view, err
}

// Steer gives an input to the Codex turn that is running in its session. If there
// is none, or the model never gets to see the input, it has a turn of its own. See
// [client.Bot.Steer] for when it returns.
func (h *Host) Steer(ctx context.Context, in Input) (client.Result, error) {
	return h.bot.Steer(ctx, in.forBot(h.modelOf(in.Session)))
}

// Stop is the user's Stop for all of a session's turns, those that no [Host.Run]
// waits for included. See [client.Bot.Stop].
func (h *Host) Stop(ctx context.Context, session string) error { return h.bot.Stop(ctx, session) }

func (h *Host) modelOf(session string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.sessions[session]; s != nil {
		return s.model
	}
	return ""
}

// keepUntilClosed holds the place of a turn that no Run waits for, such as one
// taken over after a crash, so that no other comes between its attempts.
func (h *Host) keepUntilClosed(t *slot) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t.holds[asWaiter] > 0 || h.ctx.Err() != nil {
		return
	}
	t.holds[asWaiter]++
	h.tasks.Go(func() {
		defer h.leave(t, asWaiter)
		_, _ = h.awaitClose(h.ctx, t) // Whatever ends the wait frees the thread.
	})
}

// awaitClose returns the turn once the host has nothing left to do for it.
func (h *Host) awaitClose(ctx context.Context, t *slot) (events.Turn, error) {
	for {
		h.mu.Lock()
		changed, atWork := t.changed, t.holds[asWork] > 0
		h.mu.Unlock()
		if !atWork {
			view, err := h.read(ctx, t.key)
			if err != nil {
				return view, fmt.Errorf("read the turn: %w", err)
			}
			if h.isDone(&view) && h.isAtRest(t) {
				return view, nil
			}
		}
		select {
		case <-changed:
		case <-time.After(recheckEvery):
		case <-ctx.Done():
			return events.Turn{}, ctx.Err()
		}
	}
}

func (h *Host) isAtRest(t *slot) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return t.holds[asWork] == 0
}

func (h *Host) isDone(view *events.Turn) bool {
	unknowable := func(d events.Decision) bool {
		return d.Pending && d.Kind == events.Reconcile && h.opts.Chat.Find == nil
	}
	return !view.Open() || slices.ContainsFunc(view.Decisions, unknowable)
}

// read returns a turn with every event that has been reported.
func (h *Host) read(ctx context.Context, key events.Key) (events.Turn, error) {
	ctx, cancel := context.WithTimeout(ctx, h.opts.Patience)
	defer cancel()
	c := h.bot.Client()
	view, err := backoff.Retry(ctx, func() (events.Turn, error) {
		if err := c.Flush(ctx); err != nil {
			return events.Turn{}, err
		}
		view, err := c.Get(ctx, key)
		if code, _ := errors.AsType[events.Code](err); err != nil && !code.Retryable() {
			return view, backoff.Permanent(err)
		}
		return view, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(recheckEvery/10)))
	if err != nil && ctx.Err() != nil {
		err = events.Errorf(events.ErrUnavailable, "the service did not answer in %s", h.opts.Patience)
	}
	return view, err
}
