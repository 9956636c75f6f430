package web

import (
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// verdict puts a turn's outcome and findings into plain words.
type verdict struct {
	Headline string
	// Tone is an outcome, or "fault".
	Tone string
	// Basis is the decision that explains the headline, if one does.
	Basis    *events.Decision
	Findings []finding
}

type finding struct {
	Code events.Finding
	Says string
	// Possible is true if the source cannot prove it.
	Possible bool
}

var headlines = map[events.Outcome]string{
	events.OutcomeDelivered:  "The user got the reply.",
	events.OutcomeSilent:     "No reply was owed.",
	events.OutcomeNotified:   "The user got a notice instead of an answer.",
	events.OutcomeUnanswered: "The user got no answer.",
	events.OutcomeUnknown:    "Nobody knows whether the reply arrived.",
	events.OutcomeCancelled:  "The user stopped this turn.",
}

var findingWords = map[events.Finding]string{
	events.FindingDuplicateReply:   "A message went out although the user already had it, or had the reply.",
	events.FindingEarlyRelease:     "The runtime ended the run after a progress message, before the model had finished.",
	events.FindingFailedAfterFinal: "The run failed after its reply was delivered.",
	events.FindingNeedlessAttempt:  "The runtime started the model again after the turn was over.",
	events.FindingStalled:          "The model went quiet after a progress message.",
}

func newVerdict(t *events.Turn) verdict {
	v := verdict{Headline: headlines[t.Outcome], Tone: outcomeName(t.Outcome), Basis: basis(t)}
	switch {
	case slices.Contains(t.Findings, events.FindingDuplicateReply):
		v.Headline, v.Tone = "The user got a duplicate reply.", "fault"
	case t.Open() && t.Delivery == events.DeliveryDelivered:
		v.Headline = "The user has the reply, and the turn is still open."
	case t.Open() && t.Delivery == events.DeliveryPending:
		v.Headline = "The reply is on its way."
	case t.Open() && t.Imported:
		v.Headline = "The record ends without a reply."
	case t.Open():
		v.Headline = "The user has no reply yet."
	case t.Outcome != events.OutcomeDelivered && t.Delivery == events.DeliveryDelivered:
		v.Headline, v.Tone = "The user got a reply after the turn had closed.", string(events.OutcomeDelivered)
	}
	for _, code := range events.Finding("").Values() {
		possible := slices.Contains(t.Uncertain, code)
		if possible || slices.Contains(t.Findings, code) {
			v.Findings = append(v.Findings, finding{code, findingWords[code], possible})
		}
	}
	return v
}

// basis returns the close or, while the turn is open, what it last waited for.
func basis(t *events.Turn) *events.Decision {
	for i, d := range slices.Backward(t.Decisions) {
		if d.Kind == events.Close || t.Open() && (d.Pending || d.Kind == events.Alert || t.Imported) {
			return &t.Decisions[i]
		}
	}
	return nil
}

// standing says in a few words where an open turn is.
func standing(t *events.Turn) string {
	if d := basis(t); d != nil && d.Pending {
		return "awaits " + string(d.Kind)
	}
	if n := len(t.Attempts); n > 0 {
		return "attempt " + string(t.Attempts[n-1].State)
	}
	return "no attempt yet"
}
