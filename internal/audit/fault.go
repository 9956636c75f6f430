package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
)

// Fault is a way in which a turn let its user down.
type Fault string

// The values of Fault. All but Silent are findings.
const (
	Duplicate = Fault(events.FindingDuplicateReply)
	// Silent means that a reply was owed, none came, and no attempt is running.
	Silent       Fault = "silent"
	EarlyRelease       = Fault(events.FindingEarlyRelease)
	Stalled            = Fault(events.FindingStalled)
)

// Values lists every Fault, the worst first.
func (Fault) Values() []Fault { return []Fault{Duplicate, Silent, EarlyRelease, Stalled} }

// diagnose returns a turn's faults, and their cause in a sentence or two each.
func diagnose(t *events.Turn) (faults []Fault, cause string) {
	var causes []string
	add := func(f Fault, why string) { faults, causes = append(faults, f), append(causes, why) }
	found := func(f Fault) bool { return slices.Contains(t.Findings, events.Finding(f)) }

	if found(Duplicate) {
		add(Duplicate, whyDuplicate(t))
	}
	if wentSilent(t) {
		add(Silent, whySilent(t))
	}
	if found(EarlyRelease) {
		verb := "ended"
		if slices.Contains(t.Uncertain, events.FindingEarlyRelease) {
			verb = "may have ended"
		}
		add(EarlyRelease, "The runtime "+verb+" the attempt on a message that was not marked final, before the model was done.")
	}
	if d := first(t, events.Alert, events.ReasonStalled); d != nil {
		add(Stalled, d.Explanation)
	}
	return faults, strings.Join(causes, " ")
}

func isRunning(t *events.Turn) bool {
	return slices.ContainsFunc(t.Attempts, func(a events.Attempt) bool { return a.State != events.StateEnded })
}

func wentSilent(t *events.Turn) bool {
	switch {
	case t.Expect != events.ExpectRequired || t.Delivery == events.DeliveryDelivered:
		return false
	case t.Open():
		return !isRunning(t) && t.Delivery == events.DeliveryMissing
	default:
		return t.Outcome == events.OutcomeUnanswered || t.Outcome == events.OutcomeUnknown
	}
}

func whyDuplicate(t *events.Turn) string {
	needless := first(t, events.Cancel, events.ReasonTurnClosed)
	switch {
	case t.Reply == nil:
		return "The runtime posted again what the user already had, or may have had."
	case needless == nil:
		return fmt.Sprintf("The message at event %d was the reply, and the runtime posted a repeat or a second one.", t.Reply.Position)
	default:
		return fmt.Sprintf("The message at event %d was already the reply, but the runtime called the model again at event %d and posted that too.",
			t.Reply.Position, needless.Cause)
	}
}

// leftAt says where each reason for a recovery leaves the user, and remedy what
// that kind of decision would have produced.
var (
	leftAt = map[events.Reason]string{
		events.ReasonClosingText: "The model wrote an answer",
		events.ReasonTruncated:   "The model wrote part of an answer",
		events.ReasonResend:      "A send failed",
		events.ReasonFailed:      "The attempt failed",
		events.ReasonInterrupted: "The attempt failed part way",
		events.ReasonNoAnswer:    "The model stopped without saying how its work ended",
		events.ReasonResumed:     "What the attempt was waiting for is over",
		events.ReasonEndedEarly:  "The attempt ended before the model was done",
		events.ReasonTextNotSent: "The model's answer stayed private, as text that it never sent",
		events.ReasonEmpty:       "The model did nothing and gave no answer",
	}
	remedy = map[events.DecisionKind]string{
		events.Deliver:  "post of it",
		events.Fallback: "notice to the user",
		events.Finalize: "answer from a finalizer",
		events.Continue: "attempt that went on to an answer",
		events.Retry:    "answer from a retry",
	}
)

// whySilent tells the last thing that was decided about the reply.
func whySilent(t *events.Turn) string {
	for _, d := range slices.Backward(t.Decisions) {
		switch d.Kind {
		case events.Close:
			return d.Explanation
		case events.Deliver, events.Fallback, events.Finalize, events.Continue, events.Retry:
			if t.Open() {
				return fmt.Sprintf("%s, and the log shows no %s after event %d.", leftAt[d.Reason], remedy[d.Kind], d.Cause)
			}
		default:
		}
	}
	if len(t.Attempts) == 0 {
		return "No attempt ever started."
	}
	return "The last attempt ended without a reply, and no other followed."
}

func first(t *events.Turn, kind events.DecisionKind, reason events.Reason) *events.Decision {
	if i := slices.IndexFunc(t.Decisions, func(d events.Decision) bool { return d.Kind == kind && d.Reason == reason }); i >= 0 {
		return &t.Decisions[i]
	}
	return nil
}
