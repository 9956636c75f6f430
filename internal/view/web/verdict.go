package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

// verdict puts what the core has judged of a turn into plain words.
type verdict struct {
	Headline string
	// Tone is a status, "fault" or "doubt".
	Tone string
	// Basis holds the sentences under the headline. Each flaw has its own.
	Basis []string
	Flaws []flaw
}

// A flaw is a fault, or a finding that cost the user nothing.
type flaw struct {
	Code, Says, Tone string
	// Possible is true if the recording cannot prove it.
	Possible bool
}

var outcomeHeadlines = map[events.Outcome]string{
	events.OutcomeDelivered:  "The user got the reply.",
	events.OutcomeSilent:     "No reply was owed.",
	events.OutcomeNotified:   "The user got a notice instead of an answer.",
	events.OutcomeUnanswered: "The user got no answer.",
	events.OutcomeUnknown:    "Nobody knows whether the reply arrived.",
	events.OutcomeCancelled:  "The user stopped this turn.",
}

// faultHeadlines has the faults that say more than the turn's status does.
var faultHeadlines = map[events.Fault]string{
	events.FaultWrongAddress:   "A message went to the wrong chat.",
	events.FaultDuplicateReply: "The user got a duplicate reply.",
	events.FaultMissingReply:   "The user got no answer.",
	events.FaultFalseNotice:    "The user got a notice that was not due.",
}

var findingWords = map[events.Finding]string{
	events.FindingFailedAfterFinal: "The run failed after its reply was delivered.",
	events.FindingNeedlessAttempt:  "The runtime started the model again after the turn was over.",
}

func newVerdict(t *events.Turn) verdict {
	v := verdict{Headline: headline(t), Tone: terminal.Status(t), Basis: basis(t), Flaws: flaws(t)}
	if len(t.Faults) == 0 {
		return v
	}
	worst := t.Faults[0]
	v.Tone = v.Flaws[0].Tone
	switch {
	case worst == events.FaultDuplicateReply && t.Possible(worst):
		v.Headline = "The user may have got a duplicate reply."
	case worst == events.FaultMissingReply && t.Live():
		v.Headline = "The user has no reply, and the runtime is not acting."
	case faultHeadlines[worst] != "":
		v.Headline = faultHeadlines[worst]
	}
	return v
}

func headline(t *events.Turn) string {
	delivered, pending := t.Delivery == events.DeliveryDelivered, t.Delivery == events.DeliveryPending
	switch {
	case t.Outcome == events.OutcomeCancelled && pending:
		return "The user stopped this turn, and the reply may have arrived."
	case t.Outcome == events.OutcomeUnanswered && t.Expect != events.ExpectRequired:
		return "The run failed, but no reply was owed."
	case !t.Open():
		return outcomeHeadlines[t.Outcome]
	case t.Live() && delivered:
		return "The user has the reply, and the turn is still open."
	case t.Live() && pending:
		return "The reply is sent, but not yet confirmed."
	case t.Live():
		return "The user has no reply yet."
	case delivered:
		return outcomeHeadlines[events.OutcomeDelivered]
	case pending:
		return "The reply may have arrived."
	case t.Working():
		return "The record is cut off before any reply."
	default:
		return "The record ends without a reply."
	}
}

var phaseWords = map[events.Phase]string{
	events.PhaseStarting:    "No attempt has started.",
	events.PhaseQueued:      "It is queued behind another turn.",
	events.PhaseRunning:     "An attempt is running.",
	events.PhaseSending:     "A message is on its way.",
	events.PhaseReconciling: "A send may or may not have arrived.",
	events.PhaseRetrying:    "The runtime has promised another attempt.",
	events.PhaseYielded:     "The attempt has yielded to other work.",
}

// basis says how the turn closed or where it stands, and what it waits for.
func basis(t *events.Turn) []string {
	said := []string{closing(t)}
	switch {
	case t.Live():
		said = append(said, phaseWords[t.Phase])
	case t.Open() && t.Working():
		said = append(said, fmt.Sprintf("The record is cut off at event %d, while the runtime was still at work.", t.Events))
	case t.Open():
		said = append(said, fmt.Sprintf("The record ends at event %d.", t.Events))
	}
	if t.OpenWork > 0 && !t.Imported {
		said = append(said, "Background work is still open, and its end may bring a report.")
	}
	if len(t.Faults) == 0 && !strings.Contains(said[0], t.Cause) {
		said = append(said, t.Cause)
	}
	if awaited := terminal.Awaited(t); awaited != "" {
		said = append(said, "Waiting for the runtime to act on: "+awaited+".")
	}
	return slices.DeleteFunc(said, func(sentence string) bool { return sentence == "" })
}

// closing tells of the close, if there was one. Its explanation is left out where
// it would be taken for the cause of a fault, or no longer holds.
func closing(t *events.Turn) string {
	i := slices.IndexFunc(t.Decisions, func(d events.Decision) bool { return d.Kind == events.Close })
	if i < 0 {
		return ""
	}
	d := &t.Decisions[i]
	closed := fmt.Sprintf("Closed as %s at event %d.", d.Outcome, d.Cause)
	switch {
	case t.Open():
		return closed + " Since then a reply is owed again."
	case t.Outcome != d.Outcome:
		return closed + " What happened afterwards revised that to " + string(t.Outcome) + "."
	case len(t.Faults) > 0 || t.Outcome == events.OutcomeCancelled && t.Delivery == events.DeliveryPending:
		return closed
	default:
		return closed + " " + d.Explanation
	}
}

func flaws(t *events.Turn) (all []flaw) {
	for _, f := range t.Faults {
		tone := "fault"
		if t.Possible(f) {
			tone = "doubt"
		}
		all = append(all, flaw{string(f), t.Explain(f), tone, t.Possible(f)})
	}
	for _, f := range terminal.OtherFindings(t) {
		all = append(all, flaw{string(f), findingWords[f], "quiet", t.Possible(events.Fault(f))})
	}
	return all
}
