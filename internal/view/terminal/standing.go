package terminal

import (
	"slices"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
)

// These stand where a turn that has an outcome shows it.
const (
	StatusOpen       = "open"
	StatusUnfinished = "unfinished"
)

// Status is a turn's outcome in one word, or why it has none.
func Status(t *events.Turn) string {
	switch {
	case t.Live():
		return StatusOpen
	case t.Open():
		return StatusUnfinished
	default:
		return string(t.Outcome)
	}
}

// Standing adds a few words to [Status]: the reason for the outcome, or where the
// turn has got to.
func Standing(t *events.Turn) string {
	switch {
	case !t.Open():
		return string(t.Reason) + when(t.Phase != events.PhaseClosed && !t.Imported, ", reporting")
	case t.Live():
		return string(t.Phase)
	case t.Working():
		return "cut off"
	default:
		return "record ends"
	}
}

// Awaited lists the decisions that the runtime has yet to act on, such as
// "deliver (overdue)". A closed turn can have some too.
func Awaited(t *events.Turn) string {
	var kinds []string
	overdue := false
	for _, d := range slices.Backward(t.Decisions) {
		if d.Pending {
			kinds = append(kinds, string(d.Kind)+when(overdue, " (overdue)"))
		}
		overdue = overdue || d.Kind == events.Alert && d.Reason == events.ReasonDecisionIgnored
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), ", ")
}

// Outcome returns a turn's status and standing, in the colour of its verdict.
func (s Style) Outcome(t *events.Turn) string {
	words, paint := Status(t)+" ("+Standing(t)+")", s.Strong
	if !t.Open() {
		words, paint = "closed "+Status(t)+"/"+Standing(t), s.Good
	}
	if awaited := Awaited(t); awaited != "" {
		words += ", awaits " + awaited
	}
	if t.Attention {
		paint = s.Bad
	}
	return paint(Safe(words))
}

// Faults lists a turn's faults, and marks those that its source cannot prove.
func Faults(t *events.Turn) string { return listed(t, t.Faults) }

// Findings is [Faults] for findings.
func Findings(t *events.Turn) string { return listed(t, t.Findings) }

// OtherFindings returns the findings that are not faults, since they cost the user nothing.
func OtherFindings(t *events.Turn) []events.Finding {
	return slices.DeleteFunc(slices.Clone(t.Findings), func(f events.Finding) bool { return slices.Contains(t.Faults, events.Fault(f)) })
}

func listed[T ~string](t *events.Turn, codes []T) string {
	names := make([]string, len(codes))
	for i, code := range codes {
		names[i] = string(code) + when(t.Possible(events.Fault(code)), " (possible)")
	}
	return strings.Join(names, ", ")
}
