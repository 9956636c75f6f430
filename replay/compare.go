package replay

import (
	"fmt"

	"github.com/turnkeeper/turnkeeper/events"
)

// Difference is the first place where two accounts of a turn decide otherwise.
// What follows it is unknown: the runtime would have acted on the other decision.
type Difference struct {
	events.Key
	// Number is the decision's.
	Number int `json:"number"`
	// Was and Would are null where that side made no such decision.
	Was   *events.Decision `json:"was"`
	Would *events.Decision `json:"would"`
}

// Compare returns the first difference between two lists of a turn's decisions,
// or nil. Wording, times and positions do not count.
func Compare(key events.Key, was, would []events.Decision) *Difference {
	for i := range max(len(was), len(would)) {
		a, b := at(was, i), at(would, i)
		if a == nil || b == nil || a.Code() != b.Code() || a.Attempt != b.Attempt || a.Send != b.Send || a.Input != b.Input {
			return &Difference{key, i + 1, a, b}
		}
	}
	return nil
}

// Drift returns where an exported turn's replay first departs from what the
// service recorded, or nil.
func (t *Result) Drift() *Difference {
	if !t.Exported {
		return nil
	}
	return Compare(t.Key, t.Recorded, t.View().Decisions)
}

func at(decisions []events.Decision, i int) *events.Decision {
	if i < len(decisions) {
		return &decisions[i]
	}
	return nil
}

// Describe gives one side of a difference in short.
func Describe(d *events.Decision) string {
	if d == nil {
		return "no decision"
	}
	return fmt.Sprintf("%s at event %d", d.Code(), d.Cause)
}
