package projector

import "github.com/turnkeeper/turnkeeper/events"

// Ending says when and how a call finished. Some endings can be corrected.
type Ending struct {
	// Start is the call's first mention, and End its latest ending.
	Start, End int
	Status     events.Status

	// corrected is the ending that this one replaced.
	corrected *Ending
}

// Open reports whether the call has started and not finished.
func (c *Ending) Open() bool { return c.End == 0 }

func (c *Ending) finish(position int, status events.Status) {
	if !c.Open() {
		c.corrected = new(*c)
	}
	c.End, c.Status = position, status
}

func (c *Ending) ever(status events.Status) bool {
	return c != nil && (c.Status == status || c.corrected.ever(status))
}

// said returns the position of the ending with this status, or else of the first.
func (c *Ending) said(status events.Status) int {
	for c.Status != status && c.corrected != nil {
		c = c.corrected
	}
	return c.End
}
