package codexhost

import (
	"errors"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
)

var errNotAMessage = errors.New("this tool only posts the text in `message` to the current chat")

func messageTool(name string) object {
	return object{
		"type": "function", "name": name,
		"description": "Post a message to the user. Set final to true for your answer, which ends your turn, " +
			"or to false for a progress note, after which you go on working.",
		"inputSchema": object{
			"type": "object", "required": []string{"message", "final"}, "additionalProperties": false,
			"properties": object{"message": object{"type": "string"}, "final": object{"type": "boolean"}},
		},
	}
}

// messageCall takes up a call of the message tool. The caller holds h.mu.
func (h *Host) messageCall(a *attempt, call string, request *message) {
	if a == nil {
		h.tasks.Go(func() { h.answerSend(request, false, errors.New("no user is waiting for this turn")) })
		return
	}
	start := a.unsent[call]
	if start == nil || !postable(start) {
		h.tasks.Go(func() { h.answerSend(request, false, errNotAMessage) })
		return
	}
	delete(a.unsent, call)
	a.sending[call] = true
	h.queue(a.session, func() {
		sent, err := a.Send(start.Text, start.Final)
		h.answerSend(request, sent, err)
	})
}

func postable(start *events.Event) bool {
	return start.Kind != events.KindReaction && start.To != events.ToOther && strings.TrimSpace(start.Text) != ""
}

// sendWithoutCall ends a send that the host has not posted. Codex takes one of
// its own asynchronous messages as delivered, so that is posted now; any other
// was refused or cancelled on its way here. The caller holds h.mu.
func (h *Host) sendWithoutCall(a *attempt, end *events.Event) {
	start := a.unsent[end.Send]
	if start == nil {
		return
	}
	delete(a.unsent, end.Send)
	h.queue(a.session, func() {
		if end.Status == events.StatusDelivered && postable(start) {
			_, err := a.Send(start.Text, start.Final)
			h.warn(err)
			return
		}
		start.Type, start.Status, start.Attempt = events.SendFinished, events.StatusFailed, a.ID
		a.Report(*start)
	})
}

func (h *Host) answerSend(request *message, sent bool, err error) {
	outcome := object{"ok": true}
	if err != nil {
		outcome = object{"ok": false, "error": err.Error()}
	} else if !sent {
		outcome["note"] = "Not posted: the user already has this, or no longer wants it."
	}
	text, _ := events.Marshal(outcome) // Strings and a flag always encode.
	h.warn(h.codex.answer(request, object{
		"success": err == nil, "contentItems": []object{{"type": "inputText", "text": string(text)}},
	}, nil))
}
