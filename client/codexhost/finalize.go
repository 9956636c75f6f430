package codexhost

import (
	"context"
	"errors"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

// finalize asks the model for its answer, once. No setting of a Codex turn
// takes every tool away: with no environment and a read-only sandbox it still
// has MCP and dynamic tools. A sample sees the thread's history and runs nothing.
func (h *Host) finalize(ctx context.Context, t *slot, run *client.Run) error {
	if !run.Next() {
		return nil
	}
	h.mu.Lock()
	params := object{"threadId": t.session.thread, "expectedTurnId": t.session.lastTurn, "prompt": run.Instruction}
	h.mu.Unlock()
	var sample struct {
		Text   string `json:"text"` // null if the model tried to call a tool
		Input  int    `json:"inputTokens"`
		Output int    `json:"outputTokens"`
	}
	err := h.codex.call(ctx, "thread/sample", params, &sample)
	if request, abandoned := errors.AsType[*abandonedError](err); abandoned {
		cancelling, cancel := context.WithTimeout(h.ctx, interruptLimit)
		defer cancel()
		h.warn(h.codex.call(cancelling, "thread/sample/cancel", object{"requestId": request.id}, nil))
	}
	if err != nil {
		return err
	}
	h.mu.Lock()
	t.sampled = sample.Text
	h.mu.Unlock()
	run.Responded(client.Response{Text: sample.Text, Usage: events.Usage{InputTokens: sample.Input, OutputTokens: sample.Output}})
	return nil
}

// remember adds a finalizer's delivered answer to the thread, which a sample
// leaves unchanged, so that the model knows what the user was told.
func (h *Host) remember(ctx context.Context, t *slot) error {
	h.mu.Lock()
	thread, answer := t.session.thread, t.sampled
	t.sampled = ""
	h.mu.Unlock()
	if answer == "" {
		return nil
	}
	return h.codex.call(ctx, "thread/inject_items", object{
		"threadId": thread,
		"items": []object{{
			"type": "message", "role": "assistant", "phase": "final_answer",
			"content": []object{{"type": "output_text", "text": answer}},
		}},
	}, nil)
}
