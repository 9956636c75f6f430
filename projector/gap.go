package projector

import (
	"cmp"
	"slices"
)

// Gap is the first stretch of the answer that the user lacks and nobody is sending.
type Gap struct {
	// Failed is the send that should have carried it, or nil if none was claimed.
	Failed *Send
	// Announcer is the first send of its numbering.
	Announcer *Send
	// TextFrom and TextOffset say where its text is, if the turn has that.
	TextFrom, TextOffset int
}

// Resendable reports whether the gap has a text that the channel could still take.
func (g Gap) Resendable() bool { return g.TextFrom != 0 && (g.Failed == nil || g.Failed.Retryable) }

// Missing returns the first gap in the answer.
func (t *Turn) Missing() (gap Gap, found bool) {
	parts := t.delivery.parts
	i := slices.IndexFunc(parts, part.missing)
	if i < 0 {
		return Gap{}, false
	}
	gap = Gap{Failed: parts[i].send, Announcer: parts[i].announcer}
	if gap.TextFrom, gap.TextOffset = t.restFrom(i); gap.TextFrom == 0 && gap.Failed != nil && !isBlank(gap.Failed.Text) {
		gap.TextFrom = gap.Failed.Start
	}
	return gap, true
}

// restFrom finds the text that is left of a cut answer, when every part from the
// first missing one on is missing. A sender stops at its first failure, so the
// later pieces may never have been reported.
func (t *Turn) restFrom(first int) (position, offset int) {
	parts := t.delivery.parts
	failed := parts[first].send
	position = parts[first].source()
	if position == 0 || slices.ContainsFunc(parts[first:t.endOfSource(first)], func(p part) bool { return !p.missing() }) {
		return 0, 0
	}
	whole, found := t.textAt(position), true
	for _, p := range parts[:first] {
		if p.send != nil && p.send.source == position && found {
			offset, found = endOfPiece(p.send.Text, whole, offset)
		}
	}
	if failed != nil && found && len(parts) > 1 && isBlank(failed.Text) {
		found = false // A picture beside the text.
	} else if failed != nil && found {
		_, found = endOfPiece(failed.Text, whole, offset)
	}
	if !found || offset >= len(whole) || bare(textFrom(whole, offset)) == "" && offset > 0 {
		return 0, 0
	}
	return position, offset
}

// endOfSource returns the index after the last part that was cut from the same text as this one.
func (t *Turn) endOfSource(first int) int {
	parts, end := t.delivery.parts, first+1
	for i := end; i < len(parts); i++ {
		if parts[i].source() == parts[first].source() {
			end = i + 1
		}
	}
	return end
}

// Resendable reports whether the answer has a gap that can be sent again.
func (t *Turn) Resendable() bool {
	gap, _ := t.Missing()
	return gap.Resendable()
}

// RefusedAnswer returns a send of the answer if the user cannot get all of that,
// and the model has had no chance to write another.
func (t *Turn) RefusedAnswer() *Send {
	gap, found := t.Missing()
	s := cmp.Or(gap.Failed, gap.Announcer)
	if !found || gap.Resendable() || t.finishingOld() || t.Latest != nil && t.Latest.Start > s.End {
		return nil
	}
	if !s.Own() && (gap.Failed == nil || s.Attempt.Running() || s.End < s.Attempt.End) {
		return nil
	}
	return s
}
