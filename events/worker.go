package events

import "time"

// DefaultWorkerTimeout is how long a worker may be silent before it is lost,
// unless the service is told otherwise.
const DefaultWorkerTimeout = 10 * time.Second

// Heartbeat says that a worker lives. It is not logged.
type Heartbeat struct {
	Worker string `json:"worker"`
	// Leaving is true at a clean close, so that the worker's turns go on at once.
	Leaving bool `json:"leaving,omitzero"`
}

// HeartbeatAnswer is the reply to a [Heartbeat].
type HeartbeatAnswer struct {
	// Every is how often the service wants one.
	Every Duration `json:"every"`
}

// FeedQuery reads a runtime's decisions, or with no Runtime everybody's. With no
// cursor it starts with those that are pending, and does not wait. The Next of
// its [DecisionsPage] is never empty.
type FeedQuery struct {
	Runtime string `json:"runtime,omitzero"`
	Paging
	// Wait is how long to hold the query while no decision follows the cursor, at
	// most [MaxStreamWait].
	Wait Duration `json:"wait,omitzero"`
}
