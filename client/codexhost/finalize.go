package codexhost

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

// finalize asks the model for its answer, once. No setting of a Codex turn
// takes every tool away: with no environment and a read-only sandbox it still
// has MCP and dynamic tools. A sample sees the thread's history and runs nothing.
func (t *turn) finalize(a *client.Attempt, d events.Decision) {
	h := t.host
	if !a.Next() {
		t.end(a, nil)
		return
	}
	h.mu.Lock()
	params := object{"threadId": t.session.thread, "expectedTurnId": t.session.lastTurn, "prompt": finalizePrompt(d)}
	h.mu.Unlock()
	var sample struct {
		Text   string `json:"text"` // null if the model tried to call a tool
		Input  int    `json:"inputTokens"`
		Output int    `json:"outputTokens"`
	}
	err := h.codex.call(a.Context(), "thread/sample", params, &sample)
	if err == nil {
		t.closing, t.fromSample = sample.Text, true
		a.Responded(client.Response{Text: sample.Text, Usage: events.Usage{InputTokens: sample.Input, OutputTokens: sample.Output}})
	}
	t.end(a, err)
}

// remember adds a finalizer's delivered answer to the thread, which a sample
// leaves unchanged, so that the model knows what the user was told.
func (t *turn) remember(ctx context.Context, answer string) error {
	if !t.fromSample {
		return nil
	}
	return t.host.codex.call(ctx, "thread/inject_items", object{
		"threadId": t.session.thread,
		"items": []object{{
			"type": "message", "role": "assistant", "phase": "final_answer",
			"content": []object{{"type": "output_text", "text": answer}},
		}},
	}, nil)
}

func finalizePrompt(d events.Decision) string {
	return "You stopped without answering the user. Write that answer now as plain text, from what you already know. " +
		"Do not call any tool, not even to send a message: none will run, and your text is posted for you." + alreadySent(d)
}

func continuePrompt(d events.Decision, messageTool string) string {
	if d.Reason == events.ReasonTextNotSent {
		return fmt.Sprintf("The user cannot see your last reply. Send your answer with the %s tool, with final set to true.", messageTool) + alreadySent(d)
	}
	return "Your work was cut short before the user had an answer. Go on from where you stopped, and repeat nothing that is done." + alreadySent(d)
}

func alreadySent(d events.Decision) string {
	if len(d.Sent) == 0 {
		return ""
	}
	quoted := make([]string, len(d.Sent))
	for i, text := range d.Sent {
		quoted[i] = strconv.Quote(text)
	}
	return "\n\nThe user already has these messages from you, so do not repeat them:\n" + strings.Join(quoted, "\n")
}
