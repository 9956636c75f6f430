package codexprojector

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/chattool"
	"github.com/turnkeeper/turnkeeper/internal/loose"
)

// rawJSON is an item of the model's transcript: a raw event on the wire, a
// response_item in a rollout. Every call is among them, with or without an item.
type rawJSON struct {
	Type   string `json:"type"`
	ID     string `json:"id"`
	CallID string `json:"call_id"`
	Name   string `json:"name"`
	Role   string `json:"role"`
	Phase  string `json:"phase"`

	Content   loose.Value `json:"content"`
	Arguments loose.Value `json:"arguments"`
	Input     loose.Value `json:"input"`
	Output    loose.Value `json:"output"`
}

// fromModel reports whether the model wrote the item.
func (j *rawJSON) fromModel() bool {
	return j.Role == "assistant" || j.Type == "reasoning" || strings.HasSuffix(j.Type, "_call")
}

// asyncTools are Codex's own ways to write to the user while the turn goes on.
var asyncTools = []string{"send_message_to_user_async", "send_user_message_async", "request_user_input_async"}

// How Codex words a call's output.
const (
	processRunning = "Process running with session ID"
	outputHeading  = "Output:"
	noSuchTool     = "unsupported call"
	hostRefused    = "dynamic tool request failed"
	// maxHeading is more than enough of an output to hold the lines before outputHeading.
	maxHeading = 512
)

func (t *turn) raw(j *rawJSON) {
	id := clipID(cmp.Or(j.CallID, j.ID))
	switch {
	case t.compacting:
	case strings.HasSuffix(j.Type, "_call"):
		t.rawCall(id, j)
	case strings.HasSuffix(j.Type, "_output"):
		if c := t.calls[id]; c != nil {
			t.rawOutput(c, j.Output)
			t.noteOutput(c)
		}
	case j.fromModel():
		t.begin()
	}
}

func (t *turn) rawCall(id string, j *rawJSON) {
	if t.calls[id] != nil || t.ended {
		return
	}
	s := t.begin()
	name := cmp.Or(j.Name, strings.TrimSuffix(j.Type, "_call"))
	if j.Type == "custom_tool_call" && name == cellTool {
		t.startCell(id, s, j.Input)
		return
	}
	arguments := j.Arguments
	if !arguments.Present() {
		arguments = j.Input
	}
	c := t.startCall(id, name, t.rawSend(name, arguments), time.Time{})
	if j.CallID == "" {
		// The provider ran it, inside the response.
		t.rawOutput(c, nil)
		return
	}
	s.followed, c.awaited = true, true
	s.awaited++
	if name == waitTool {
		c.waitsFor = cellNamed(arguments)
	}
}

func (t *turn) rawSend(name string, arguments loose.Value) *chattool.Message {
	if !slices.Contains(asyncTools, name) {
		return t.sendOf(name, arguments)
	}
	var args struct {
		Message loose.Value `json:"message"`
	}
	if !arguments.Object(&args) {
		return nil
	}
	return &chattool.Message{Text: clipText(args.Message.Text())}
}

// rawOutput notes what the model was given for a call. An item knows better,
// so this finishes only a call that has none.
func (t *turn) rawOutput(c *call, output loose.Value) {
	switch {
	case c.status != "":
	case c.isSend():
		otherwise := events.StatusUnknown
		if said := heading(output); strings.HasPrefix(said, noSuchTool) || strings.HasPrefix(said, hostRefused) {
			otherwise = events.StatusFailed
		}
		t.finishSend(c, chattool.Verdict(otherwise, output.Texts()...))
	case c.cell == cellStarted:
		t.cellOutput(c, output)
	case c.waitsFor != "":
		t.waitOutput(c, heading(output))
	case strings.Contains(heading(output), processRunning):
		t.finishTool(c, events.StatusBackground, time.Time{})
	case !c.hasItem:
		t.finishTool(c, events.StatusOK, time.Time{})
	}
}

// heading returns the lines that Codex puts above an output, still escaped as
// JSON. The rest is the program's own, which may be huge and may say anything.
func heading(output loose.Value) string {
	start := string(output[:min(len(output), maxHeading)])
	if strings.HasPrefix(start, "[") {
		_, start, _ = strings.Cut(start, `"text":`)
	}
	start, _, _ = strings.Cut(strings.TrimLeft(start, ` "`), outputHeading)
	return start
}
