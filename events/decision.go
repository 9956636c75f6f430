package events

import (
	"encoding/binary"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
)

// Decision is what Turnkeeper tells a runtime to do about a turn.
type Decision struct {
	Session string `json:"session"`
	Turn    string `json:"turn"`
	// Number counts the turn's decisions from 1.
	Number int `json:"number"`
	// ID is derived from the three fields above, so a replay gives the same one.
	ID      string       `json:"id,omitzero"`
	Runtime string       `json:"runtime,omitzero"`
	Kind    DecisionKind `json:"kind"`
	Reason  Reason       `json:"reason"`
	// Rule names the row of the rules or timers that made the decision.
	Rule string `json:"rule,omitzero"`
	// Outcome is set on a close.
	Outcome Outcome   `json:"outcome,omitzero"`
	Time    time.Time `json:"time"`
	// Pending is true while the runtime has yet to act.
	Pending bool `json:"pending,omitzero"`

	// Attempt, Send and Input name what the decision is about.
	Attempt string `json:"attempt,omitzero"`
	Send    string `json:"send,omitzero"`
	Input   string `json:"input,omitzero"`
	// Work lists a continue's calls whose result is unknown, or the work that a
	// follow_up is to report on.
	Work []Work `json:"work,omitempty"`
	// After is the earliest time to make the send that the decision asks for.
	After time.Time `json:"after,omitzero"`
	// Address is where that send goes, and Replaces the draft that it can take over.
	Address  string `json:"address,omitzero"`
	Replaces string `json:"replaces,omitzero"`
	// Receipt is the channel's id for the draft to take over or retract.
	Receipt string `json:"receipt,omitzero"`

	// Text is what a deliver sends, and TextFrom the event that it comes from.
	// TextOffset counts the bytes of that event's text which the user already has.
	Text       string `json:"text,omitzero"`
	TextFrom   int    `json:"text_from,omitzero"`
	TextOffset int    `json:"text_offset,omitzero"`
	// Sent is what the user has already been told, so that a finalize or
	// continue need not repeat it. SentFrom holds the events it comes from.
	Sent     []string `json:"sent,omitempty"`
	SentFrom []int    `json:"sent_from,omitempty"`

	// Cause is the position of the event that led to the decision, and Evidence
	// holds the positions of all those it rests on.
	Cause    int   `json:"cause"`
	Evidence []int `json:"evidence"`
	// Explanation is one plain sentence. It never quotes a message.
	Explanation string `json:"explanation"`
	// WhyNot says why the nearest alternative did not apply.
	WhyNot string `json:"why_not,omitzero"`
}

// Work names a tool call, or a wait for a child.
type Work struct {
	Attempt string `json:"attempt,omitzero"`
	Call    string `json:"call,omitzero"`
	Wait    string `json:"wait,omitzero"`
	Name    string `json:"name,omitzero"`
	// Status is how a call ended, if that is known.
	Status Status `json:"status,omitzero"`
}

// Key returns the turn that the decision belongs to.
func (d *Decision) Key() Key { return Key{d.Session, d.Turn} }

// Code is the decision in short, such as "finalize:no_answer" or
// "close:delivered/final".
func (d *Decision) Code() string {
	if d.Kind == Close {
		return string(d.Kind) + ":" + string(d.Outcome) + "/" + string(d.Reason)
	}
	return string(d.Kind) + ":" + string(d.Reason)
}

// NeedsOperator reports whether a person should hear of the decision: it is an
// alert, or it closes a turn whose user may have got nothing.
func (d *Decision) NeedsOperator() bool {
	return d.Kind == Alert || d.Outcome == OutcomeUnanswered || d.Outcome == OutcomeUnknown
}

// Logged returns the decision as the log keeps it: texts by position only, so
// that a commit stays small, and without what is read from the turn.
func (d *Decision) Logged() *Decision {
	logged := *d
	logged.Text, logged.Sent, logged.Address, logged.Receipt, logged.Pending = "", nil, "", "", false
	return &logged
}

// decisionSpace must never change: stored ids derive from it.
var decisionSpace = uuid.MustParse("6f1c9a52-3d0b-4e7a-9b48-52c7e1a0d3f6")

// DecisionID returns the id of a turn's numbered decision.
func DecisionID(key Key, number int) string {
	name := make([]byte, 0, 128)
	for _, id := range [...]string{key.Session, key.Turn} {
		name = append(binary.AppendUvarint(name, uint64(len(id))), id...)
	}
	return uuid.NewSHA1(decisionSpace, binary.AppendVarint(name, int64(number))).String()
}

// Answer is the reply to a submitted request, sent once its events are on disk.
type Answer struct {
	// Decisions are those that the request caused. A repeat gets the ones that
	// its original caused.
	Decisions []Decision `json:"decisions"`
	// Granted holds the send and attempt ids of the claims that hold.
	Granted []string `json:"granted"`
	// Warnings name the fields that were ignored.
	Warnings []string `json:"warnings,omitempty"`
}

// MarshalJSON writes the outcome of an open turn as null.
func (o Outcome) MarshalJSON() ([]byte, error) {
	if o == "" {
		return []byte("null"), nil
	}
	return jsontext.AppendQuote(nil, o)
}
