package codexprojector

import (
	"slices"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
)

// send is what a call of the message tool says.
type send struct {
	kind  events.Kind
	to    events.To
	final *bool
	text  string
}

// result is how a send ended.
type result struct {
	status  events.Status
	receipt string
}

// sendOf reads a call as a send, and returns nil if it is any other tool.
func (t *turn) sendOf(name string, arguments view) *send {
	tool := t.tracker.options.MessageTool
	if prefix, ok := strings.CutSuffix(name, tool); !ok || prefix != "" && !strings.HasSuffix(prefix, "__") {
		return nil
	}
	var args struct {
		Action  view `json:"action"`
		Message view `json:"message"`
		Final   view `json:"final"`
		Kind    view `json:"kind"`
		Target  view `json:"target"`
		To      view `json:"to"`
	}
	if !arguments.object(&args) {
		return nil
	}
	s := &send{text: clipText(args.Message.text())}
	switch action := strings.ToLower(args.Action.text()); {
	case action == "react":
		s.kind = events.KindReaction
	case action != "send" && action != "reply" && given(args.Action):
		return nil
	}
	switch final, kind := string(args.Final), args.Kind.text(); {
	case final == "true" || final == "false":
		s.final = new(final == "true")
	case kind == "final" || kind == "progress":
		s.final = new(kind == "final")
	}
	if given(args.Target) || given(args.To) {
		s.to = events.ToOther
	}
	return s
}

// given reports whether an argument has a value. Models fill those that they
// do not mean to use with null or an empty string.
func given(argument view) bool { return argument.present() && string(argument) != `""` }

// verdict reads what the message tool told the model. Its status is otherwise
// unless one of the texts is a JSON object that says.
func verdict(otherwise events.Status, texts ...string) result {
	for _, text := range texts {
		var said struct {
			OK        *bool `json:"ok"`
			Accepted  bool  `json:"accepted"`
			MessageID view  `json:"messageId"`
		}
		switch {
		case !view(text).object(&said):
		case said.OK != nil && !*said.OK:
			return result{status: events.StatusFailed}
		case said.OK != nil || said.Accepted:
			r := result{status: events.StatusDelivered}
			if said.MessageID.present() {
				r.receipt = clipID(strings.ToValidUTF8(strings.Trim(string(said.MessageID), `"`), ""))
			}
			return r
		}
	}
	return result{status: otherwise}
}

// finishSend reports a send's first result, or resolves one that was unknown.
func (t *turn) finishSend(c *call, r result) {
	// A host's reply has no time of its own; the item that follows it has.
	c.finishedAt = t.tracker.now
	if c.settled() || c.status == r.status {
		return
	}
	c.status = r.status
	t.emit(&events.Event{Type: events.SendFinished, Attempt: attemptID, Send: c.id, Status: r.status, Receipt: r.receipt})
	s := c.send
	if r.status == events.StatusDelivered && s.kind != events.KindReaction && s.to != events.ToOther && !t.ended {
		t.told = append(t.told, s.text)
		t.answered = t.answered || s.final != nil && *s.final
	}
	s.text = ""
}

// inferReply reports the closing text as posted by the host, unless the user
// already has those words.
func (t *turn) inferReply(closing string) {
	options := &t.tracker.options
	if options.Posted == nil || options.Mode == events.ModeToolOnly || !t.owed() {
		return
	}
	text := options.Posted(closing)
	words := strings.Fields(text)
	if len(words) == 0 || slices.ContainsFunc(t.told, func(told string) bool { return slices.Equal(strings.Fields(told), words) }) {
		return
	}
	t.emit(&events.Event{
		Type: events.SendFinished, Send: "closing-text", Final: new(true), Text: clipText(text),
		Status: events.StatusDelivered, Meta: inferred.Meta(),
	})
}
