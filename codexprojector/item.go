package codexprojector

import (
	"cmp"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// itemJSON is a thread item as the wire or a rollout spells it.
type itemJSON struct {
	Type     string `json:"type"`
	ID       string `json:"id"`
	Status   string `json:"status"`
	Kind     string `json:"kind"`
	Tool     string `json:"tool"`
	Phase    string `json:"phase"`
	Delivery string `json:"delivery"`
	Success  *bool  `json:"success"`

	Text           view `json:"text"`
	Content        view `json:"content"`
	Arguments      view `json:"arguments"`
	WireContent    view `json:"contentItems"`
	RolloutContent view `json:"content_items"`
	Result         view `json:"result"`
	Error          view `json:"error"`
}

// role is what an item is to the turn.
type role uint8

const (
	roleWork       role = iota // a tool that the last response may hold, or one unknown to us
	roleCall                   // a tool whose result the model must be given
	roleInput                  // a user message
	roleAnswer                 // an agent message
	roleThought                // other output of the model
	roleCompaction             // Codex shortens the history
	roleNone
)

// itemTypes is keyed by the type in lower case, since rollouts capitalise it.
var itemTypes = map[string]struct {
	role role
	tool string
}{
	"usermessage":         {role: roleInput},
	"agentmessage":        {role: roleAnswer},
	"reasoning":           {role: roleThought},
	"plan":                {role: roleThought},
	"contextcompaction":   {role: roleCompaction},
	"hookprompt":          {role: roleNone},
	"enteredreviewmode":   {role: roleNone},
	"exitedreviewmode":    {role: roleNone},
	"commandexecution":    {roleCall, "exec_command"},
	"filechange":          {roleCall, "apply_patch"},
	"imageview":           {roleCall, "view_image"},
	"sleep":               {roleCall, sleepTool},
	"dynamictoolcall":     {role: roleCall},
	"mcptoolcall":         {role: roleCall},
	"collabagenttoolcall": {role: roleCall},
	"websearch":           {roleWork, "web_search"},
	"imagegeneration":     {roleWork, "image_generation"},
	"subagentactivity":    {roleWork, "sub_agent"},
}

// item is the start or the completion of a thread item. It shares no memory
// with its line, so it can wait.
type item struct {
	role     role
	id, name string
	send     *send
	// aside marks an item that no response caused.
	aside bool

	text, phase string

	started, completed time.Time
	done               bool
	result             result // once done
}

// readItem reads an item that has started or, if done, has completed.
func (t *turn) readItem(j *itemJSON, done bool, started time.Time) *item {
	kind := strings.ToLower(j.Type)
	if kind == "extension" && j.Kind == "clock.sleep" {
		kind = "sleep"
	}
	known := itemTypes[kind]
	it := &item{
		role: known.role, id: clipID(j.ID), name: cmp.Or(known.tool, j.Tool, j.Kind, j.Type),
		aside: kind == "subagentactivity" && j.Kind == "completed",
		phase: j.Phase, started: started, completed: t.tracker.now, done: done,
	}
	if it.role == roleAnswer {
		it.text = j.Text.text()
	}
	switch {
	case it.role == roleAnswer && j.Delivery == "async":
		// It is marked as the final answer, yet the turn goes on.
		it.role, it.send = roleCall, &send{text: clipText(it.text + strings.Join(j.Content.texts(), ""))}
	case kind == "dynamictoolcall" || kind == "mcptoolcall":
		it.send = t.sendOf(j.Tool, j.Arguments)
	}
	if it.send != nil && done {
		it.result = j.sendResult()
	} else if done {
		it.result.status = j.toolStatus()
	}
	return it
}

func (j *itemJSON) toolStatus() events.Status {
	switch strings.ToLower(j.Status) {
	case "failed":
		return events.StatusError
	case "declined":
		return events.StatusDeclined
	default:
		return events.StatusOK
	}
}

func (j *itemJSON) sendResult() result {
	var mcp struct {
		Content    view `json:"content"`
		Structured view `json:"structuredContent"`
	}
	j.Result.object(&mcp)
	var texts []string
	for _, content := range [...]view{j.WireContent, j.RolloutContent, mcp.Content} {
		if content.present() {
			texts = append(texts, content.texts()...)
		}
	}
	// An MCP server's failure is in the result or the error, and a host's in the content.
	answered := len(texts) > 0 || j.Result.present() || j.Error.present() && strings.EqualFold(j.Type, "mcpToolCall")
	status := j.toolStatus()
	switch {
	case status == events.StatusError && !answered:
		// Codex stopped waiting. The host may have sent it all the same.
		return result{status: events.StatusUnknown}
	case status != events.StatusOK || j.Success != nil && !*j.Success:
		return result{status: events.StatusFailed}
	default:
		return verdict(events.StatusDelivered, append(texts, string(mcp.Structured))...)
	}
}

func (t *turn) item(it *item) {
	switch it.role {
	case roleWork, roleCall:
		t.callItem(it)
	case roleInput:
		t.userMessage(it.id)
	case roleCompaction:
		t.compaction(it)
	case roleAnswer, roleThought:
		if t.compacting {
			return
		}
		t.begin()
		t.streamed(it.started)
		if it.done {
			t.say(it.text, it.phase)
		}
	case roleNone:
	}
}

func (t *turn) callItem(it *item) {
	known := t.calls[it.id]
	if known != nil && known.settled() && !known.isSend() {
		return
	}
	// The end of older work proves no further response, so a held one may still be the last.
	older := known != nil || it.aside || t.held != nil && it.started.Before(it.completed) && it.started.Before(t.held.end)
	switch {
	case t.held != nil && older && it.send == nil:
		t.postponed = append(t.postponed, *it)
		return
	case known == nil || !known.isSend():
		t.begin()
	}
	c := t.calls[it.id]
	if c == nil {
		c = t.startCall(it.id, it.name, it.send, it.started)
		if t.current != nil && it.role == roleCall && !strings.HasPrefix(it.id, nestedPrefix) {
			t.current.followed = true
		}
	}
	c.hasItem = true
	switch {
	case !it.done:
	case !c.isSend() && it.send != nil:
		t.finishTool(c, events.StatusOK, it.completed)
	case !c.isSend():
		t.finishTool(c, it.result.status, it.completed)
	case it.send != nil:
		t.finishSend(c, it.result)
	}
}

// compaction is a wait. Its model request has boundaries and a message of its
// own, which are no part of the turn.
func (t *turn) compaction(it *item) {
	if t.ended {
		return
	}
	t.compacting, t.compacted = !it.done, true
	if !t.opened {
		return
	}
	id := cmp.Or(it.id, "compaction")
	t.startWait(id, events.KindCompaction, it.started)
	if it.done {
		t.endWait(id)
	}
}
