package codexhost

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

// interruptLimit is how long Codex has to end a turn that is to stop.
const interruptLimit = 30 * time.Second

// attempt is one Codex turn that the host started.
type attempt struct {
	*client.Run
	session *session
	// ended gets the error that Codex ended the turn with, or nil, once all that
	// came before has been reported.
	ended chan error
	// steers are the inputs that Codex has accepted and not yet given to the
	// model. Only the session's queue uses them.
	steers []string

	// Host.mu guards the rest.
	codexTurn string
	stopping  bool            // Codex is to be interrupted, and has not been yet
	sending   map[string]bool // the sends whose items have yet to complete
	// unsent holds the start of each send that the host has not taken up.
	unsent    map[string]*events.Event
	answering string // the item whose text goes into the draft
	over      bool
}

// runAttempt is the bot's agent.
func (h *Host) runAttempt(ctx context.Context, run *client.Run) error {
	t := h.enter(events.Key{Session: run.Input.Session, Turn: run.Input.ID}, asWork)
	defer h.leave(t, asWork)
	h.keepUntilClosed(t)
	if !t.isFirst() {
		wait := events.Event{Type: events.WaitStarted, Wait: run.ID, Kind: events.KindQueued}
		run.Report(wait)
		select {
		case <-t.first:
		case <-ctx.Done():
		}
		wait.Type = events.WaitEnded
		run.Report(wait)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := h.openThread(ctx, t.session); err != nil {
		return err
	}
	if !run.Tools {
		return h.finalize(ctx, t, run)
	}
	text := cmp.Or(run.Instruction, run.Input.Text)
	if text == "" && run.Purpose != events.PurposeMain {
		// The input's text went down with a host, so only the thread can have it.
		if !h.threadHas(ctx, t.session, run.Input.ID) {
			return errors.New("the user's message was lost before Codex had it")
		}
		text = "Your work on the user's last message was cut short. Answer it now."
	}
	return h.converse(ctx, t.session, run, text)
}

// converse runs one Codex turn.
func (h *Host) converse(ctx context.Context, s *session, run *client.Run, text string) error {
	a := &attempt{Run: run, session: s, ended: make(chan error, 1), sending: map[string]bool{}, unsent: map[string]*events.Event{}}
	h.mu.Lock()
	s.attempts = append(slices.Delete(s.attempts, 0, max(0, len(s.attempts)-keptAttempts)), a)
	params := userMessage(s.thread, run.Input.ID, text)
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		a.over = true
	}()

	var started struct {
		Turn struct {
			ID string `json:"id"`
		} `json:"turn"`
	}
	// Only the reply tells whether there is a turn to interrupt, so a Stop waits for it.
	starting, cancel := context.WithTimeout(h.ctx, interruptLimit)
	defer cancel()
	if err := h.codex.call(starting, "turn/start", params, &started); err != nil {
		return err
	}
	// If Codex was in a turn of its own making, the input has joined that one.
	h.mu.Lock()
	a.codexTurn = cmp.Or(a.codexTurn, started.Turn.ID)
	h.mu.Unlock()
	run.OnSteer(func(in client.Input) { h.steer(a, in) })
	return h.await(ctx, a)
}

func userMessage(thread, id, text string) object {
	return object{"threadId": thread, "clientUserMessageId": id, "input": []object{{"type": "text", "text": text}}}
}

// steer passes an input on to Codex. If the turn has just ended Codex refuses it,
// and the service then gives it a turn of its own.
func (h *Host) steer(a *attempt, in client.Input) {
	h.mu.Lock()
	defer h.mu.Unlock()
	params := userMessage(a.session.thread, in.ID, in.Text)
	params["expectedTurnId"] = a.codexTurn
	h.queue(a.session, func() {
		if h.codex.call(h.ctx, "turn/steer", params, nil) == nil {
			a.steers = append(a.steers, in.ID)
		}
	})
}

// consumed reports that the model has the oldest steer.
func (a *attempt) consumed(e events.Event) {
	e.Input = a.ID + "/" + e.Input // Codex can add an input of its own.
	if len(a.steers) > 0 {
		e.Input, a.steers = a.steers[0], a.steers[1:]
	}
	a.Report(e)
}

// await waits for the end of the Codex turn, and brings it about if the attempt
// is released or cancelled.
func (h *Host) await(ctx context.Context, a *attempt) error {
	select {
	case err := <-a.ended:
		return err
	case <-ctx.Done():
	}
	h.mu.Lock()
	a.stopping = true
	h.interruptIfDue(a)
	h.mu.Unlock()
	select {
	case err := <-a.ended:
		return err
	case <-time.After(interruptLimit):
		return errors.New("the turn did not end when Codex was interrupted")
	}
}

// interruptIfDue waits for every send's item, since an interrupt that overtakes
// one makes Codex tell the model that a delivered message failed. The caller
// holds h.mu.
func (h *Host) interruptIfDue(a *attempt) {
	if !a.stopping || len(a.sending) > 0 {
		return
	}
	a.stopping = false
	params := object{"threadId": a.session.thread, "turnId": a.codexTurn}
	h.tasks.Go(func() {
		_ = h.codex.call(h.ctx, "turn/interrupt", params, nil) // It is refused if the turn has just ended.
	})
}

// finish hands over how Codex ended the turn, unless that is known already.
func (a *attempt) finish(err error) {
	select {
	case a.ended <- err:
	default:
	}
}
