package openclaw

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
)

// The plugin reads message calls as this file does. testdata/openclaw-message-calls.json holds both to it.

var (
	textActions    = []string{"", "send", "reply", "thread-reply", "sendWithEffect"}
	richActions    = []string{"poll", "upload-file", "sendAttachment", "sticker"}
	textKeys       = []string{"message", "text", "content"}
	targetKeys     = []string{"target", "to", "channelId", "targets"}
	attachmentKeys = []string{
		"media", "mediaUrl", "mediaUrls", "path", "filePath", "buffer", "attachments", "presentation", "interactive", "buttons",
	}
)

// catalogTool calls another tool by its id. By default that is how a model
// reaches the message tool where replies are automatic.
const catalogTool = "tool_call"

// call is one tool call of a response.
type call struct {
	id   string
	name string

	// kind is set if the arguments ask for a post.
	kind  events.Kind
	text  string
	final *bool
	// Where it is to go. Each is empty for the chat that the run answers.
	targets         []string
	channel, thread string
}

// isMessageTool matches the message tool in any namespace.
func isMessageTool(name string) bool {
	space, found := strings.CutSuffix(name, "message")
	return found && (space == "" || strings.HasSuffix(space, "__") || strings.ContainsAny(space[len(space)-1:], "./:"))
}

func parseCall(id, name string, arguments raw) call {
	var wrapped struct {
		ID   string `json:"id"`
		Args raw    `json:"args"`
	}
	if name == catalogTool && decode(arguments, &wrapped) == nil && wrapped.ID != "" {
		name, arguments = wrapped.ID[strings.LastIndex(wrapped.ID, ":")+1:], wrapped.Args
	}
	c := call{id: clipID(id), name: clipID(name)}
	if !isMessageTool(name) {
		return c
	}
	args := parseArguments(arguments)
	if args == nil || args["dryRun"] == true {
		return c
	}
	has := func(key string) bool { return len(words(args[key])) > 0 }
	switch action := word(args["action"]); {
	case action == "react":
		c.kind = events.KindReaction
	case slices.Contains(richActions, action):
		c.kind = events.KindText
	case slices.Contains(textActions, action):
		c.kind = events.KindText
		if i := slices.IndexFunc(textKeys, has); i >= 0 && !slices.ContainsFunc(attachmentKeys, has) {
			c.text = events.Clip(word(args[textKeys[i]]), events.MaxTextBytes)
		}
	}
	if final, ok := args["final"].(bool); ok {
		c.final = &final
	} else if kind := args["kind"]; kind == "final" || kind == "progress" {
		c.final = new(kind == "final")
	}
	for _, key := range targetKeys {
		c.targets = append(c.targets, words(args[key])...)
	}
	c.channel, c.thread = word(args["channel"]), word(args["threadId"])
	return c
}

// parseArguments reads an object, or a string that holds one. It gives nil for anything else.
func parseArguments(arguments raw) (args map[string]any) {
	var quoted string
	if arguments.kind() == '"' && decode(arguments, &quoted) == nil {
		arguments = raw(quoted)
	}
	if decode(arguments, &args) != nil {
		return nil
	}
	return args
}

// word returns a JSON value as text, so that an id is the same as a number and as a string.
func word(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	default:
		return fmt.Sprint(v)
	}
}

// words returns the items of a list, or else the value, without the empty ones.
func words(value any) (all []string) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, item := range list {
		if w := word(item); w != "" {
			all = append(all, w)
		}
	}
	return all
}

func (c *call) effect() events.Effect {
	switch c.name {
	case "read", "tool_search", "tool_describe":
		return events.EffectRead
	case "update_plan":
		return events.EffectHousekeeping
	default:
		return events.EffectWrite
	}
}

// send reads a call as a send. Its Kind is empty if the call posts nothing.
func (c *call) send(r *result, here place) events.Event {
	e := events.Event{Kind: c.kind, To: events.ToSource, Final: c.final, Text: c.text}
	if r.isReply && isMessageTool(c.name) {
		e.Kind = cmp.Or(e.Kind, events.KindText)
	}
	if r.isReply && e.Kind == events.KindText && e.Text == "" && e.Final == nil {
		e.Final = new(true) // Nobody acknowledges a request with a poll or a file.
	}
	elsewhere := slices.ContainsFunc(c.targets, func(t string) bool { return t != here.id && t != here.channel+":"+here.id }) ||
		c.channel != "" && here.channel != "" && c.channel != here.channel ||
		c.thread != "" && c.thread != here.thread
	if elsewhere && !r.toSource && !r.isReply {
		e.To = events.ToOther
	}
	return e
}

// result is a tool result, read both as a tool's and as a send's.
type result struct {
	call    string
	asTool  events.Status
	asSend  events.Status
	ok      bool
	receipt string
	// toSource is true if OpenClaw found that the send's target was the source.
	toSource bool
	// isReply is true if OpenClaw took the send as the reply.
	isReply bool
	// yields is true if the run now waits for its sub-agents.
	yields bool
}

// details has loose types, since each tool fills it as it likes.
type details struct {
	OK        any `json:"ok"`
	Status    any `json:"status"`
	MessageID any `json:"messageId"`
	Route     any `json:"sourceReplyRoute"`
	Delivery  any `json:"messageDelivery"`
	Result    raw `json:"result"`
}

func parseResult(id, tool string, isError bool, text raw) result {
	var d details
	if text.kind() != '{' || decode(text, &d) != nil {
		d = details{} // It says nothing of delivery.
	}
	var inner struct {
		Details   raw `json:"details"`
		MessageID any `json:"messageId"`
	}
	if d.Result.kind() == '{' && decode(d.Result, &inner) == nil && tool == catalogTool && inner.Details != nil {
		return parseResult(id, "", isError, inner.Details)
	}
	delivery, _ := d.Delivery.(map[string]any)
	r := result{
		call:     clipID(id),
		asTool:   events.StatusOK,
		asSend:   events.StatusUnknown,
		ok:       d.OK == true,
		receipt:  clipID(cmp.Or(word(delivery["primaryPlatformMessageId"]), word(d.MessageID), word(inner.MessageID))),
		toSource: d.Route == "current-source",
		isReply:  delivery["sourceReplyDelivered"] == true,
		yields:   d.Status == "yielded",
	}
	switch {
	case d.Status == "skipped":
		r.asTool = events.StatusDeclined
	case isError:
		r.asTool = events.StatusError
	case d.Status == "running":
		r.asTool = events.StatusBackground
	}
	switch status := cmp.Or(word(delivery["status"]), word(d.Status)); {
	case delivery["partialDelivery"] == true:
		r.asSend = events.StatusPartial
	case isError || d.OK == false || status == "failed" || status == "suppressed":
		r.asSend = events.StatusFailed
	case status == "settled" || r.receipt != "":
		r.asSend = events.StatusDelivered
	}
	return r
}

// sendStatus allows for a reaction, which has no id to show that it arrived.
func (r *result) sendStatus(kind events.Kind) events.Status {
	if kind == events.KindReaction && r.asSend == events.StatusUnknown && r.ok {
		return events.StatusDelivered
	}
	return r.asSend
}
