package events

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Event is one thing that happened in a turn. Its Type says which of the other
// fields apply; [ShapeOf] lists them. A listed value left empty means its
// default, which is the first of its Values.
type Event struct {
	Type    Type   `json:"type"`
	Session string `json:"session"`
	Turn    string `json:"turn"`

	// Position counts the turn's events from 1. The service sets it.
	Position int `json:"position,omitzero"`
	// At is the service's clock when it took the event. Timers read only this.
	At time.Time `json:"at,omitzero"`
	// Time is the runtime's clock.
	Time time.Time `json:"time,omitzero"`

	Expect  Expect            `json:"expect,omitzero"`
	Mode    Mode              `json:"mode,omitzero"`
	Chat    Chat              `json:"chat,omitzero"`
	Runtime string            `json:"runtime,omitzero"`
	Policy  string            `json:"policy,omitzero"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Address is the thread or topic of a turn, an input or a send, in the runtime's own terms.
	Address string `json:"address,omitzero"`
	// Worker names a process that sends heartbeats, so that its loss can be noticed.
	Worker string `json:"worker,omitzero"`

	// Input, on an attempt, is the message that it runs from the top.
	Input    string `json:"input,omitzero"`
	Attempt  string `json:"attempt,omitzero"`
	Response string `json:"response,omitzero"`
	Call     string `json:"call,omitzero"`
	Send     string `json:"send,omitzero"`
	Wait     string `json:"wait,omitzero"`

	Purpose Purpose `json:"purpose,omitzero"`
	Model   string  `json:"model,omitzero"`
	// Decision is the number of the decision that an attempt or a send carries out.
	Decision int `json:"decision,omitzero"`
	// Refused is true on the first mention of an attempt that was not to run. The service sets it.
	Refused bool `json:"refused,omitzero"`

	Stop Stop `json:"stop,omitzero"`
	// Calls is how many tools and sends the response asked for.
	Calls *int  `json:"calls,omitzero"`
	Usage Usage `json:"usage,omitzero"`

	Name   string `json:"name,omitzero"`
	Effect Effect `json:"effect,omitzero"`
	// Detached marks background work, or a child, whose end owes the user no report.
	Detached bool `json:"detached,omitzero"`

	Kind Kind `json:"kind,omitzero"`
	To   To   `json:"to,omitzero"`
	// Final is true for an answer, false for progress and nil for an unmarked send.
	Final *bool `json:"final,omitzero"`
	// Text is what a send says, or a response's answer text without reasoning.
	Text string `json:"text,omitzero"`
	// Part numbers a send from 1 among the Parts that one text was cut into.
	Part  int `json:"part,omitzero"`
	Parts int `json:"parts,omitzero"`
	// Replaces names the draft that a send takes over.
	Replaces string `json:"replaces,omitzero"`

	Status    Status `json:"status,omitzero"`
	Terminal  bool   `json:"terminal,omitzero"`
	Retryable bool   `json:"retryable,omitzero"`
	// RetryAfter is how many seconds the channel asked the sender to wait.
	RetryAfter float64 `json:"retry_after,omitzero"`
	WillRetry  bool    `json:"will_retry,omitzero"`
	Error      string  `json:"error,omitzero"`
	Receipt    string  `json:"receipt,omitzero"`

	// Meta is a free-form JSON object. No rule reads it; see [Provenance] for
	// the keys that are shown on the turn.
	Meta jsontext.Value `json:"meta,omitzero"`
}

// Key names one turn.
type Key struct {
	Session string `json:"session"`
	Turn    string `json:"turn"`
}

// Key returns the turn that the event belongs to.
func (e *Event) Key() Key { return Key{e.Session, e.Turn} }

// IsClaim reports whether the runtime must wait for the answer before it acts.
func (e *Event) IsClaim() bool {
	return e.Type == SendStarted || e.Type == AttemptStarted
}

// Usage counts a provider's tokens.
type Usage struct {
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
}

// Add returns the sum of two usages.
func (u Usage) Add(v Usage) Usage {
	return Usage{u.InputTokens + v.InputTokens, u.OutputTokens + v.OutputTokens}
}
