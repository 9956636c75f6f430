package codexprojector

import (
	"cmp"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/chattool"
	"github.com/turnkeeper/turnkeeper/internal/loose"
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
	Source   string `json:"source"`

	Text           loose.Value `json:"text"`
	Content        loose.Value `json:"content"`
	Arguments      loose.Value `json:"arguments"`
	WireContent    loose.Value `json:"contentItems"`
	RolloutContent loose.Value `json:"content_items"`
	Result         loose.Value `json:"result"`
	Error          loose.Value `json:"error"`
}

// role is what an item is to the turn.
type role uint8

const (
	roleWork       role = iota // a tool that the last response may hold, or one unknown to us
	roleCall                   // a tool whose result the model must be given
	roleInput                  // a user message, or a tool's output that the host gives the model
	roleAnswer                 // an agent message
	roleThought                // other output of the model
	roleCompaction             // Codex shortens the history
	roleUserShell              // a command that the user ran, not the model
	roleReviewStart
	roleReviewEnd
	roleNone
)

// itemTypes is keyed by the type in lower case, since rollouts capitalise it.
var itemTypes = map[string]struct {
	role role
	tool string
}{
	"usermessage":         {role: roleInput},
	"functioncalloutput":  {role: roleInput},
	"agentmessage":        {role: roleAnswer},
	"reasoning":           {role: roleThought},
	"plan":                {role: roleAnswer},
	"contextcompaction":   {role: roleCompaction},
	"hookprompt":          {role: roleNone},
	"enteredreviewmode":   {role: roleReviewStart},
	"exitedreviewmode":    {role: roleReviewEnd},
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
	send     *chattool.Message
	// aside marks an item that no response caused, or an input that no person wrote.
	aside bool

	text, phase string

	started, completed time.Time
	done               bool
	answer             string          // what a send told the model
	result             chattool.Result // once done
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
		aside: kind == "subagentactivity" && j.Kind == "completed" || kind == "functioncalloutput",
		phase: j.Phase, started: started, completed: t.tracker.now, done: done,
	}
	if it.role == roleAnswer {
		it.text = j.Text.Text()
	}
	switch {
	case j.Source == "userShell" || j.Source == "user_shell":
		it.role = roleUserShell
	case it.role == roleAnswer && j.Delivery == "async":
		// It is marked as the final answer, yet the turn goes on.
		it.role, it.send = roleCall, &chattool.Message{Text: clipText(it.text + strings.Join(j.Content.Texts(), ""))}
	case kind == "dynamictoolcall" || kind == "mcptoolcall":
		it.send = t.sendOf(j.Tool, j.Arguments)
	}
	if it.send != nil && done {
		it.result, it.answer = j.sendResult()
	} else if done {
		it.result.Status = j.toolStatus()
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

func (j *itemJSON) sendResult() (r chattool.Result, answer string) {
	var mcp struct {
		Content    loose.Value `json:"content"`
		Structured loose.Value `json:"structuredContent"`
	}
	j.Result.Object(&mcp)
	var texts []string
	for _, content := range [...]loose.Value{j.WireContent, j.RolloutContent, mcp.Content} {
		if content.Present() {
			texts = append(texts, content.Texts()...)
		}
	}
	// An MCP server's failure is in the result or the error, and a host's in the content.
	answered := len(texts) > 0 || j.Result.Present() || j.Error.Present() && strings.EqualFold(j.Type, "mcpToolCall")
	status := j.toolStatus()
	switch {
	case status == events.StatusError && !answered:
		// Codex stopped waiting. The host may have sent it all the same.
		return chattool.Result{Status: events.StatusUnknown}, ""
	case status != events.StatusOK || j.Success != nil && !*j.Success:
		return chattool.Result{Status: events.StatusFailed}, ""
	default:
		return chattool.Verdict(events.StatusDelivered, append(texts, string(mcp.Structured))...), strings.TrimSpace(strings.Join(texts, ""))
	}
}

func (t *turn) item(it *item) {
	switch it.role {
	case roleWork, roleCall:
		t.callItem(it)
	case roleInput:
		t.selfStarted = t.selfStarted || it.aside && !t.asked
		t.userMessage(it.id)
	case roleUserShell:
		t.chore = t.chore || !t.opened && !t.asked
	case roleReviewStart:
		t.enterReview()
	case roleReviewEnd:
		if it.done {
			t.exitReview()
		}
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
	if known != nil && known.resolved() && !known.isSend() {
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
		t.finishTool(c, it.result.Status, it.completed)
	case it.send != nil:
		t.finishSend(c, it.result)
		if t.current != nil {
			t.current.answers = append(t.current.answers, it.answer)
		}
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
