package codexhost

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/codexprojector"
	"github.com/turnkeeper/turnkeeper/events"
)

// Options configure a [Host]. Only Send, or Chat.Post, is required.
type Options struct {
	// Send posts a text to a session's chat, and returns the chat's id for it, if
	// any. Its errors mean what those of a [client.Post] do. Only calls for
	// different sessions overlap.
	Send func(ctx context.Context, session, text string) (receipt string, err error)
	// Chat is in place of Send, for a chat that has a limit, threads or drafts.
	Chat client.Chat
	// Request answers any other request of Codex's, such as an approval or a
	// call of one of Tools. By default each is refused with an error.
	Request func(ctx context.Context, method string, params jsontext.Value) (result any, err error)

	// Thread holds parameters for thread/start, such as "model", "cwd" and
	// "sandbox". Tools are dynamic tools to offer beside the message tool.
	Thread map[string]any
	Tools  []any
	// MessageTool and Housekeeping are those of [codexprojector.Options].
	MessageTool  string
	Housekeeping []string

	// Notice is posted for a fallback, and StallNotice when the user has waited
	// long or the model goes quiet after a progress message. Both have defaults in English.
	Notice, StallNotice string
	// Patience is how long [Host.Run] waits for a service that does not answer,
	// once the attempt has ended. The default is three seconds.
	Patience time.Duration
	// ForgetAfter is how long an idle session stays in memory. Its next message
	// resumes the thread. The default is one hour.
	ForgetAfter time.Duration
	// Client configures the Turnkeeper client. The host sets Owns, and Runtime
	// defaults to "codex". Give hosts that run side by side a Runtime each.
	Client client.Options
}

func (o Options) withDefaults() Options {
	o.MessageTool = cmp.Or(o.MessageTool, codexprojector.DefaultMessageTool)
	o.StallNotice = cmp.Or(o.StallNotice, "This is taking longer than it should. I am still waiting for the model.")
	o.Patience = cmp.Or(o.Patience, 3*time.Second)
	o.ForgetAfter = cmp.Or(o.ForgetAfter, time.Hour)
	o.Client.Runtime = cmp.Or(o.Client.Runtime, codexprojector.Runtime)
	if o.Client.OnError == nil {
		o.Client.OnError = func(err error) { slog.Warn("codex host", "error", err) }
	}
	if send := o.Send; o.Chat.Post == nil && send != nil {
		o.Chat.Post = func(ctx context.Context, to client.Place, text string) (string, error) {
			return send(ctx, to.Session, text)
		}
	}
	return o
}

// Input is a user's message, which starts a turn.
type Input struct {
	// Session names the conversation. Each one gets a Codex thread of its own,
	// which a later host resumes.
	Session string
	// ID is the message's id in the chat, and names the turn. A message that is
	// delivered again finds its turn, and the model is not called.
	ID   string
	Text string

	// The rest are those of turn.started, and may be empty.
	Expect  events.Expect
	Mode    events.Mode
	Chat    events.Chat
	Policy  string
	Labels  map[string]string
	Address string
}

func (in *Input) forBot(model string) client.Input {
	return client.Input{
		Session: in.Session, ID: in.ID, Text: in.Text, Address: in.Address, Mode: in.Mode, Model: model, Policy: in.Policy, Labels: in.Labels,
		Optional: in.Expect == events.ExpectOptional, Group: in.Chat == events.ChatGroup,
	}
}
