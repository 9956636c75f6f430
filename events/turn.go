package events

import "time"

// Turn is the state of one turn, projected from its log. Queries and
// `replay --json` return the same object.
type Turn struct {
	Session string `json:"session"`
	Turn    string `json:"turn"`

	Phase    Phase    `json:"phase"`
	Delivery Delivery `json:"delivery"`
	// Outcome and Reason say how the turn ended for the user. They are those of
	// the close unless more happened after it, and empty while a reply is owed.
	Outcome  Outcome   `json:"outcome" nullable:"true"`
	Reason   Reason    `json:"reason,omitzero"`
	Findings []Finding `json:"findings"`
	// Faults are the ways in which the user was let down, the worst first.
	// Attention is true if there is one, or if a live turn is stuck. Cause then
	// says why in a sentence. See [Turn.Judge].
	Faults    []Fault `json:"faults"`
	Cause     string  `json:"cause,omitzero"`
	Attention bool    `json:"attention,omitzero"`
	// Reply is the send that counts as the turn's reply.
	Reply *Reply `json:"reply,omitzero"`

	Runtime string            `json:"runtime,omitzero"`
	Expect  Expect            `json:"expect"`
	Mode    Mode              `json:"mode"`
	Chat    Chat              `json:"chat"`
	Address string            `json:"address,omitzero"`
	Policy  string            `json:"policy,omitzero"`
	Labels  map[string]string `json:"labels,omitempty"`

	Started time.Time `json:"started"`
	Updated time.Time `json:"updated"`
	Closed  time.Time `json:"closed,omitzero"`

	// Events is the position of the last event.
	Events int `json:"events"`
	// Posts counts the texts and notices that reached the source.
	Posts int `json:"posts"`
	// OpenWork counts the background work and the children whose end may bring a follow_up.
	OpenWork int `json:"open_work,omitzero"`
	// Spent counts every model call. Wasted is the part of it that could change
	// nothing: calls after a release, and those of stale or needless attempts.
	Spent  Cost `json:"spent"`
	Wasted Cost `json:"wasted,omitzero"`

	Attempts  []Attempt  `json:"attempts"`
	Decisions []Decision `json:"decisions"`

	// Imported is true for history, which has no timers and nothing pending.
	Imported bool `json:"imported,omitzero"`
	// The rest is gathered from the events' [Provenance].
	Evidence  string    `json:"evidence,omitzero"`
	Inferred  bool      `json:"inferred,omitzero"`
	Caveats   []string  `json:"caveats,omitempty"`
	Uncertain []Finding `json:"uncertain,omitempty"`
}

// Key returns the turn's name.
func (t *Turn) Key() Key { return Key{t.Session, t.Turn} }

// Open reports whether the turn has no outcome. History can end so; see [Turn.Live].
func (t *Turn) Open() bool { return t.Outcome == "" }

// Reply points at the send that answered a turn.
type Reply struct {
	Attempt string `json:"attempt,omitzero"`
	Send    string `json:"send"`
	// Position is that of the send's first event.
	Position int `json:"position"`
	// Promoted is true if a rule made it the reply, not its own final flag.
	Promoted bool `json:"promoted,omitzero"`
}

// Attempt is one run of the model loop within a turn.
type Attempt struct {
	ID      string  `json:"id"`
	Purpose Purpose `json:"purpose"`
	Model   string  `json:"model,omitzero"`
	State   State   `json:"state"`
	Status  Status  `json:"status,omitzero"`
}

// Cost counts model calls and their tokens.
type Cost struct {
	Calls int `json:"calls"`
	Usage
}

// Add returns the sum of two costs.
func (c Cost) Add(d Cost) Cost { return Cost{c.Calls + d.Calls, c.Usage.Add(d.Usage)} }
