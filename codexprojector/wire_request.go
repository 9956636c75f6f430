package codexprojector

import (
	"slices"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/chattool"
	"github.com/turnkeeper/turnkeeper/internal/loose"
)

// request is a request that has no reply yet, with what its reply will decide.
type request struct {
	turn  *turn
	send  *call  // of item/tool/call
	wait  string // of an approval or a question
	input string // of turn/steer
	// starts is the thread whose next turn the request describes.
	starts *thread
}

type wireResult struct {
	// The host's reply to item/tool/call.
	Success    *bool       `json:"success"`
	Content    loose.Value `json:"contentItems"`
	Structured loose.Value `json:"structuredContent"`
	// Codex's replies. The history in a thread is not read.
	TurnID string     `json:"turnId"`
	Thread wireThread `json:"thread"`
}

func (w *Wire) request(m *wireMessage) {
	id, p := string(m.ID), &m.Params
	switch {
	case m.Method == "item/tool/call":
		w.toolCall(id, p)
	case strings.HasSuffix(m.Method, "/requestApproval"):
		w.ask(id, p, events.KindApproval)
	case m.Method == "item/tool/requestUserInput", m.Method == "mcpServer/elicitation/request":
		w.ask(id, p, events.KindQuestion)
	default:
		w.hostRequest(id, m.Method, p)
	}
}

func (w *Wire) hostRequest(id, method string, p *wireParams) {
	r := new(request)
	switch method {
	case "initialize":
		w.disconnect()
		w.seesHost = true
	case "turn/start":
		if p.Model != "" {
			w.thread(p.ThreadID).model = p.Model
		}
		if w.running[clipID(p.ThreadID)] == nil && !p.ToolOutput.Present() {
			r.starts = w.thread(p.ThreadID)
			r.starts.asked = true
		}
	case "thread/compact/start", "thread/shellCommand":
		idle := w.running[clipID(p.ThreadID)] == nil && !w.thread(p.ThreadID).asked
		if idle || method == "thread/compact/start" {
			r.starts = w.thread(p.ThreadID)
			r.starts.chore = true
		}
	case "turn/steer":
		// The model can be given the input before the reply is written.
		if t := w.find(p.ThreadID, p.ExpectedTurnID); t != nil && !t.ended {
			r.turn, r.input = t, t.newID("input")
			t.steers = append(t.steers, r.input)
		}
	}
	w.fromHost.Add(id, r)
}

func (w *Wire) toolCall(id string, p *wireParams) {
	t := w.turnOf(p)
	if t == nil {
		return
	}
	callID := clipID(p.CallID)
	if t.calls[callID] == nil && callID != "" {
		t.item(&item{role: roleCall, id: callID, name: p.Tool, send: t.sendOf(p.Tool, p.Arguments), started: w.now})
	}
	if c := t.calls[callID]; c != nil && c.isSend() {
		w.fromCodex.Add(id, &request{turn: t, send: c})
	}
}

func (w *Wire) ask(id string, p *wireParams, kind events.Kind) {
	t := w.find(p.ThreadID, p.TurnID)
	if t == nil || t.ended {
		return
	}
	r := &request{turn: t, wait: t.newID(string(kind))}
	t.begin()
	t.startWait(r.wait, kind, w.now)
	w.fromCodex.Add(id, r)
}

func (w *Wire) resolved(id string) {
	if r, _ := w.fromCodex.Get(id); r != nil && r.wait != "" {
		w.fromCodex.Remove(id)
		r.turn.endWait(r.wait)
	}
}

// reply tells the two sides' replies apart by their shape. An error has none,
// so it goes to the host's request if both wait: a send still has its item.
func (w *Wire) reply(m *wireMessage) {
	id, failed := string(m.ID), m.Error.Present()
	ours, _ := w.fromHost.Get(id)
	theirs, _ := w.fromCodex.Get(id)
	w.describe(&m.Result.Thread)
	switch {
	case m.Result.Success != nil || failed && ours == nil:
		if theirs != nil && theirs.send != nil {
			w.fromCodex.Remove(id)
			theirs.turn.finishSend(theirs.send, m.Result.sendResult())
		}
	case ours == nil, ours.input != "" && !failed && m.Result.TurnID == "":
	default:
		w.fromHost.Remove(id)
		ours.answer(failed)
	}
}

func (r *wireResult) sendResult() chattool.Result {
	if r.Success == nil || !*r.Success {
		return chattool.Result{Status: events.StatusFailed}
	}
	return chattool.Verdict(events.StatusDelivered, append(r.Content.Texts(), string(r.Structured))...)
}

// answer applies Codex's reply to a request of the host's.
func (r *request) answer(refused bool) {
	switch {
	case r.starts != nil && refused:
		r.starts.chore, r.starts.asked = false, false
	case r.input == "":
	case refused:
		r.turn.steers = slices.DeleteFunc(r.turn.steers, func(input string) bool { return input == r.input })
	default:
		r.turn.emit(&events.Event{Type: events.InputAdded, Input: r.input})
	}
}
