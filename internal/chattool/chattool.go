// Package chattool reads calls of the tool with which a model posts to the chat.
// Runtimes leave that tool to their host, so this is the one place that says what
// its arguments and results are taken to mean.
package chattool

import (
	"cmp"
	"slices"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/loose"
)

// DefaultName is the tool's usual name.
const DefaultName = "message"

// Message is what a call of the tool says.
type Message struct {
	Kind  events.Kind
	To    events.To
	Final *bool
	Text  string
}

// Is reports whether a call's name is that of the tool, in any namespace.
func Is(name, tool string) bool {
	prefix, ok := strings.CutSuffix(name, tool)
	return ok && (prefix == "" || strings.HasSuffix(prefix, "__"))
}

// Read returns what the arguments send, or nil if they ask for another action.
func Read(arguments loose.Value) *Message {
	var args struct {
		Action  loose.Value `json:"action"`
		Message loose.Value `json:"message"`
		Text    loose.Value `json:"text"`
		Content loose.Value `json:"content"`
		Final   loose.Value `json:"final"`
		Kind    loose.Value `json:"kind"`
		Target  loose.Value `json:"target"`
		To      loose.Value `json:"to"`
	}
	if !arguments.Object(&args) {
		return nil
	}
	m := &Message{Text: events.Clip(cmp.Or(args.Message.Text(), args.Text.Text(), args.Content.Text()), events.MaxTextBytes)}
	switch action := strings.ToLower(args.Action.Text()); {
	case action == "react":
		m.Kind = events.KindReaction
	case action != "send" && action != "reply" && given(args.Action):
		return nil
	}
	switch final, kind := string(args.Final), args.Kind.Text(); {
	case final == "true" || final == "false":
		m.Final = new(final == "true")
	case kind == "final" || kind == "progress":
		m.Final = new(kind == "final")
	}
	if given(args.Target) || given(args.To) {
		m.To = events.ToOther
	}
	return m
}

// given reports whether an argument has a value. Models fill those that they
// do not mean to use with null or an empty string.
func given(argument loose.Value) bool { return argument.Present() && string(argument) != `""` }

// Describe makes e the start of this message's send.
func (m *Message) Describe(e *events.Event, id string) {
	e.Type, e.Send = events.SendStarted, id
	e.Kind, e.To, e.Final, e.Text = m.Kind, m.To, m.Final, m.Text
}

// Result is how a send ended.
type Result struct {
	Status  events.Status
	Receipt string
}

// Verdict reads what the tool told the model. Its status is otherwise unless one
// of the texts is a JSON object that says.
func Verdict(otherwise events.Status, texts ...string) Result {
	for _, text := range texts {
		var said struct {
			OK        *bool       `json:"ok"`
			Accepted  bool        `json:"accepted"`
			MessageID loose.Value `json:"messageId"`
		}
		switch {
		case !loose.Value(text).Object(&said):
		case said.OK != nil && !*said.OK:
			return Result{Status: events.StatusFailed}
		case said.OK != nil || said.Accepted:
			r := Result{Status: events.StatusDelivered}
			if said.MessageID.Present() {
				r.Receipt = events.Clip(strings.ToValidUTF8(strings.Trim(string(said.MessageID), `"`), ""), events.MaxIDBytes)
			}
			return r
		}
	}
	return Result{Status: otherwise}
}

// Told is what the user has been sent since their latest message. The zero value
// is nothing.
type Told struct {
	texts []string
	// Answered is true if one of the messages was final.
	Answered bool
}

// Add notes a message that was delivered.
func (t *Told) Add(m *Message) {
	if m.Kind != events.KindReaction && m.To != events.ToOther {
		t.texts = append(t.texts, m.Text)
		t.Answered = t.Answered || m.Final != nil && *m.Final
	}
}

// Any reports whether the user has been sent a text.
func (t *Told) Any() bool { return len(t.texts) > 0 }

// Closing returns the event by which a host is taken to post a closing text. It
// is nil if there is no text, or the user already has those words.
func (t *Told) Closing(id, text string) *events.Event {
	words := strings.Fields(text)
	if len(words) == 0 || slices.ContainsFunc(t.texts, func(told string) bool { return slices.Equal(strings.Fields(told), words) }) {
		return nil
	}
	return &events.Event{
		Type: events.SendFinished, Send: id, Final: new(true), Text: events.Clip(text, events.MaxTextBytes),
		Status: events.StatusDelivered, Meta: events.Provenance{Inferred: true}.Meta(),
	}
}
