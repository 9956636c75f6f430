package web

import (
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// verdict puts a turn's outcome and findings into plain words.
type verdict struct {
	Headline string
	// Tone is an outcome, "fault" or "doubt".
	Tone string
	// Basis is the decision that explains the headline, if one does.
	Basis    *events.Decision
	Findings []finding
}

type finding struct {
	Code events.Finding
	Says string
	// Possible is true if the recording cannot prove it.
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
	events.FindingDuplicateReply:   "A message went out when the user already had the reply, or that same text.",
	events.FindingEarlyRelease:     "The runtime ended the run after a progress message, before the model had finished.",
	events.FindingFailedAfterFinal: "The run failed after its reply was delivered.",
	events.FindingNeedlessAttempt:  "The runtime started the model again after the turn was over.",
	events.FindingStalled:          "The model went quiet after a progress message.",
}

func newVerdict(t *events.Turn) verdict {
	v := verdict{Headline: headlines[t.Outcome], Tone: outcomeName(t.Outcome), Basis: basis(t), Findings: findings(t)}
	switch duplicate := slices.Contains(t.Findings, events.FindingDuplicateReply); {
	case duplicate && slices.Contains(t.Uncertain, events.FindingDuplicateReply):
		v.Headline, v.Tone = "The user may have got a duplicate reply.", "doubt"
	case duplicate:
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
	return v
}

func findings(t *events.Turn) (all []finding) {
	for _, code := range t.Findings {
		all = append(all, finding{code, findingWords[code], slices.Contains(t.Uncertain, code)})
	}
	return all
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
