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
	*client.Attempt
	turn    *client.Turn
	session *session
	// ended gets the error that Codex ended the turn with, or nil, once all that
	// came before has been reported.
	ended chan error

	// Host.mu guards the rest.
	codexTurn string
	stopping  bool            // Codex is to be interrupted, and has not been yet
	sending   map[string]bool // the sends whose items have yet to complete
	// unsent holds the start of each send that the host has not taken up.
	unsent  map[string]*events.Event
	closing string
	posted  []client.Message
	over    bool // its end has been reported
}

// converse runs one Codex turn as an attempt, and reports its end.
func (t *turn) converse(reported *client.Attempt, text string) {
	h, s := t.host, t.session
	a := &attempt{
		Attempt: reported, turn: t.Turn, session: s, ended: make(chan error, 1),
		sending: map[string]bool{}, unsent: map[string]*events.Event{},
	}
	h.mu.Lock()
	s.attempts = append(slices.Delete(s.attempts, 0, max(0, len(s.attempts)-keptAttempts)), a)
	h.mu.Unlock()

	var started struct {
		Turn struct {
			ID string `json:"id"`
		} `json:"turn"`
	}
	// Only the reply tells whether there is a turn to interrupt, so a Stop waits for it.
	starting, cancel := context.WithTimeout(h.ctx, interruptLimit)
	err := h.codex.call(starting, "turn/start", object{"threadId": s.thread, "input": []object{{"type": "text", "text": text}}}, &started)
	cancel()
	if err == nil {
		// If Codex was in a turn of its own making, the input has joined that one.
		h.mu.Lock()
		a.codexTurn = cmp.Or(a.codexTurn, started.Turn.ID)
		h.mu.Unlock()
		err = t.await(a)
	}
	h.mu.Lock()
	a.over = true
	t.closing, t.fromSample, t.posted = a.closing, false, append(t.posted, a.posted...)
	h.mu.Unlock()
	t.end(reported, err)
}

// await waits for the end of the Codex turn, and brings it about if the attempt
// is released or cancelled.
func (t *turn) await(a *attempt) error {
	h := t.host
	select {
	case err := <-a.ended:
		return err
	case <-a.Context().Done():
	}
	t.cancelIfStopped()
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
