package codexhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/turnkeeper/turnkeeper/events"
)

// receive takes each notification and request of Codex's, in order. It never
// waits for the service or the chat.
func (h *Host) receive(line []byte, m *message) {
	caused, err := h.wire.Translate(line)
	h.warn(err)
	h.route(caused)

	var about struct {
		ThreadID string `json:"threadId"`
		TurnID   string `json:"turnId"`
		CallID   string `json:"callId"`
		Tool     string `json:"tool"`
		ItemID   string `json:"itemId"`
		Delta    string `json:"delta"`
		Item     struct {
			ID       string `json:"id"`
			Type     string `json:"type"`
			Phase    string `json:"phase"`
			Delivery string `json:"delivery"`
		} `json:"item"`
	}
	streams := h.opts.Chat.Edit != nil && (m.Method == "item/started" || m.Method == "item/agentMessage/delta")
	if m.Method != "item/completed" && m.ID == nil && !streams {
		return
	}
	_ = events.Unmarshal(m.Params, &about) // A request of another shape is about no turn.
	h.mu.Lock()
	defer h.mu.Unlock()
	a := h.attemptOf(about.ThreadID, about.TurnID)
	switch {
	case m.Method == "item/tool/call" && about.Tool == h.opts.MessageTool:
		h.messageCall(a, about.CallID, m)
	case m.ID != nil:
		h.tasks.Go(func() { h.otherRequest(m) })
	case a == nil:
	case m.Method == "item/started":
		if item := about.Item; item.Type == "agentMessage" && item.Phase != "commentary" && item.Delivery != "async" {
			a.answering = item.ID
		}
	case m.Method == "item/agentMessage/delta":
		if about.ItemID == a.answering {
			h.queue(a.session, func() { a.Stream(about.Delta) })
		}
	default:
		delete(a.sending, about.Item.ID)
		h.interruptIfDue(a)
	}
}

func (h *Host) otherRequest(m *message) {
	var result any
	err := fmt.Errorf("this host does not answer %s", m.Method)
	if h.opts.Request != nil {
		result, err = h.opts.Request(h.ctx, m.Method, m.Params)
	}
	h.warn(h.codex.answer(m, result, err))
}

// route gives the events of each Codex turn to the attempt that it is. Turns
// that the host did not start, such as those of sub-agents, are not reported.
func (h *Host) route(caused []*events.Event) {
	if len(caused) == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range caused {
		if e.Type == events.TurnStarted {
			h.bind(e.Session, e.Turn)
		} else if a := h.attemptOf(e.Session, e.Turn); a != nil {
			h.forward(a, e)
		}
	}
}

// bind takes a turn that has started for the one that the host last asked for.
// Codex may say that before it replies to the request.
func (h *Host) bind(thread, codexTurn string) {
	s := h.threads[thread]
	if s == nil || len(s.attempts) == 0 {
		return
	}
	s.lastTurn = codexTurn
	if a := s.attempts[len(s.attempts)-1]; a.codexTurn == "" && !a.over {
		a.codexTurn = codexTurn
	}
}

// forward reports what only Codex knows. The host knows better how the attempt
// began, who stopped it and what became of each send.
func (h *Host) forward(a *attempt, e *events.Event) {
	switch e.Type {
	case events.AttemptStarted, events.TurnCancelled:
	case events.AttemptEnded:
		h.queue(a.session, func() { a.finish(endingOf(e)) })
	case events.SendStarted:
		a.unsent[e.Send] = e
	case events.SendFinished:
		h.sendWithoutCall(a, e)
	case events.InputConsumed:
		h.queue(a.session, func() { a.consumed(*e) })
	default:
		if e.Type == events.ToolFinished {
			a.session.noteBackground(a.ID+"/"+e.Call, e.Status == events.StatusBackground)
		}
		if e.Attempt != "" {
			e.Attempt = a.ID
		}
		// Each Codex turn numbers its waits from the start, and they are scoped to our turn.
		if e.Wait != "" {
			e.Wait = a.codexTurn + "/" + e.Wait
		}
		h.queue(a.session, func() { a.Report(*e) })
	}
}

func endingOf(e *events.Event) error {
	switch e.Status {
	case events.StatusOK:
		return nil
	case events.StatusAborted:
		return context.Canceled
	default:
		return errors.New(cmp.Or(e.Error, "the turn failed"))
	}
}
