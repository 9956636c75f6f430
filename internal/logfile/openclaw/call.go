package openclaw

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/events"
)

// call is one tool call of a response. It is a send if kind is set.
type call struct {
	id   string
	name string

	kind     events.Kind
	text     string
	final    *bool
	targeted bool
}

// messageTool matches the message tool in any namespace.
var messageTool = regexp.MustCompile(`(^|__|[./:])message$`)

// attachmentKeys are the arguments that make a send more than its text.
var attachmentKeys = []string{"media", "mediaUrl", "mediaUrls", "path", "filePath", "buffer", "attachments"}

// catalogTool calls another tool by its id. By default that is how a model
// reaches the message tool where replies are automatic.
const catalogTool = "tool_call"

func parseCall(b block) call {
	var wrapped struct {
		ID   string         `json:"id"`
		Args jsontext.Value `json:"args"`
	}
	if b.Name == catalogTool && decode(b.Arguments, &wrapped) == nil && wrapped.ID != "" {
		b.Name, b.Arguments = wrapped.ID[strings.LastIndex(wrapped.ID, ":")+1:], wrapped.Args
	}
	c := call{id: clipID(b.ID), name: clipID(b.Name)}
	if !messageTool.MatchString(b.Name) {
		return c
	}
	args, ok := parseArguments(b.Arguments)
	if !ok {
		return c
	}
	switch args["action"] {
	case nil, "send", "reply":
		c.kind = events.KindText
	case "react":
		c.kind = events.KindReaction
	default:
		return c
	}
	has := func(key string) bool {
		list, isList := args[key].([]any)
		return len(list) > 0 || !isList && args[key] != nil && args[key] != ""
	}
	if text, ok := args["message"].(string); ok && !slices.ContainsFunc(attachmentKeys, has) {
		c.text = events.Clip(text, events.MaxTextBytes)
	}
	if final, ok := args["final"].(bool); ok {
		c.final = &final
	} else if kind := args["kind"]; kind == "final" || kind == "progress" {
		c.final = new(kind == "final")
	}
	c.targeted = has("target") || has("to")
	return c
}

// parseArguments reads an object, or a string that holds one.
func parseArguments(raw jsontext.Value) (args map[string]any, ok bool) {
	var quoted string
	if raw.Kind() == '"' && decode(raw, &quoted) == nil {
		raw = jsontext.Value(quoted)
	}
	ok = decode(raw, &args) == nil && args != nil
	return args, ok
}

func (c *call) effect() events.Effect {
	switch c.name {
	case "read":
		return events.EffectRead
	case "update_plan":
		return events.EffectHousekeeping
	default:
		return events.EffectWrite
	}
}

// result is a tool result, read both as a tool's and as a send's.
type result struct {
	call    string
	asTool  events.Status
	asSend  events.Status
	receipt string
	// toSource is true if OpenClaw found that the send's target was the source.
	toSource bool
	// endsRun is true if OpenClaw took the send as the reply.
	endsRun bool
}

// details has loose types, since each tool fills it as it likes.
type details struct {
	OK       any `json:"ok"`
	Status   any `json:"status"`
	Route    any `json:"sourceReplyRoute"`
	Delivery any `json:"messageDelivery"`
}

func parseResult(m *message) result {
	var wrapped struct {
		Result struct {
			Details jsontext.Value `json:"details"`
		} `json:"result"`
	}
	if m.ToolName == catalogTool && decode(m.Details, &wrapped) == nil && wrapped.Result.Details != nil {
		m.Details = wrapped.Result.Details
	}
	var d details
	if decode(m.Details, &d) != nil {
		d = details{} // Not an object, so it says nothing of delivery.
	}
	delivery, _ := d.Delivery.(map[string]any)
	receipt, _ := delivery["primaryPlatformMessageId"].(string)
	r := result{
		call:     clipID(m.ToolCallID),
		asTool:   events.StatusOK,
		asSend:   events.StatusUnknown,
		receipt:  clipID(receipt),
		toSource: d.Route == "current-source",
		endsRun:  delivery["sourceReplyDelivered"] == true,
	}
	switch {
	case m.IsError:
		r.asTool = events.StatusError
	case d.Status == "running":
		r.asTool = events.StatusBackground
	}
	switch {
	case delivery["partialDelivery"] == true:
		r.asSend = events.StatusPartial
	case m.IsError || d.OK == false:
		r.asSend = events.StatusFailed
	case delivery["status"] == "settled":
		r.asSend = events.StatusDelivered
	}
	return r
}
