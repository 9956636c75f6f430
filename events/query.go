package events

import "time"

// Filter selects turns. Every field that is set must match.
type Filter struct {
	// Search is found, as whole words, in a turn's ids, address or labels.
	Search    string   `json:"search,omitzero"`
	Session   string   `json:"session,omitzero"`
	Runtime   string   `json:"runtime,omitzero"`
	Delivery  Delivery `json:"delivery,omitzero"`
	Outcome   Outcome  `json:"outcome,omitzero"`
	Finding   Finding  `json:"finding,omitzero"`
	Fault     Fault    `json:"fault,omitzero"`
	Attention *bool    `json:"attention,omitzero"`
	// Label holds "key=value" pairs, or bare keys that match any value.
	Label []string `json:"label,omitempty"`
	// Open selects the turns that are going on now, and Unfinished the history
	// whose record ends before it has an outcome.
	Open       *bool `json:"open,omitzero"`
	Unfinished *bool `json:"unfinished,omitzero"`
	// Since (inclusive) and Until (exclusive) bound when the turn started.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// Paging asks for one page of a list.
type Paging struct {
	// Cursor is the Next of the page before, or empty for the first page.
	Cursor string `json:"cursor,omitzero"`
	// Limit defaults to [DefaultPage] and may be at most [MaxPage]. A page can
	// be shorter, so that it fits in one message.
	Limit int `json:"limit,omitzero"`
}

// TurnsQuery lists turns, newest first.
type TurnsQuery struct {
	Filter
	Paging
}

// TurnsPage is one page of turns. Next is empty on the last.
type TurnsPage struct {
	Turns []Turn `json:"turns"`
	Next  string `json:"next"`
}

// LogQuery reads one turn's log in order.
type LogQuery struct {
	Key
	Paging
}

// LogPage is one page of a turn's log. Next is empty on the last.
type LogPage struct {
	Records []Record `json:"records"`
	Next    string   `json:"next"`
}

// PendingQuery lists the decisions that runtimes have yet to act on.
type PendingQuery struct {
	Session string `json:"session,omitzero"`
	Runtime string `json:"runtime,omitzero"`
	Paging
}

// DecisionsPage is one page of decisions. Next is empty on the last.
type DecisionsPage struct {
	Decisions []Decision `json:"decisions"`
	Next      string     `json:"next"`
}

// CursorNow starts a [StreamQuery] at the end of the log.
const CursorNow = "now"

// StreamQuery reads the whole log from a cursor. Records of one session come in
// order. An empty cursor starts at the oldest record kept.
type StreamQuery struct {
	Session string `json:"session,omitzero"`
	Paging
	// Wait is how long to hold the query while nothing follows the cursor, at
	// most [MaxStreamWait].
	Wait Duration `json:"wait,omitzero"`
}

// StreamPage is a stretch of the log. Next is never empty: it resumes right
// after these records.
type StreamPage struct {
	Records []Record `json:"records"`
	Next    string   `json:"next"`
	// More is true if records already follow Next.
	More bool `json:"more,omitzero"`
}

// CountsQuery counts the turns that a filter selects.
type CountsQuery struct {
	Filter
	// Interval, if set, also counts them over time, in buckets of this length.
	Interval Duration `json:"interval,omitzero"`
}

// Counts are the totals over a set of turns. A turn counts once under each of
// its faults and findings, and each of its attempts' models.
type Counts struct {
	Turns int `json:"turns"`
	// Open, Unfinished and Outcomes add up to Turns.
	Open       int             `json:"open"`
	Unfinished int             `json:"unfinished"`
	Outcomes   map[Outcome]int `json:"outcomes"`
	// Attention counts the turns that need it, and Faulty those with any fault.
	Attention int             `json:"attention"`
	Faulty    int             `json:"faulty"`
	Faults    map[Fault]int   `json:"faults"`
	Findings  map[Finding]int `json:"findings"`
	Runtimes  map[string]int  `json:"runtimes"`
	Models    map[string]int  `json:"models"`
	// Buckets are in time order. Empty ones are left out.
	Buckets []Bucket `json:"buckets,omitempty"`
}

// Bucket counts the turns that started in one interval.
type Bucket struct {
	Start    time.Time       `json:"start"`
	Turns    int             `json:"turns"`
	Open     int             `json:"open"`
	Faulty   int             `json:"faulty"`
	Outcomes map[Outcome]int `json:"outcomes"`
}

// ImportAnswer is the reply to an import request.
type ImportAnswer struct {
	// Stored counts the events added, and Skipped those that were there already.
	Stored  int `json:"stored"`
	Skipped int `json:"skipped"`
}
