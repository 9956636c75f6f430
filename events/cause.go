package events

import (
	"cmp"
	"fmt"
)

// Explain gives the cause of one of the turn's faults in a sentence. It never
// quotes a message.
func (t *Turn) Explain(f Fault) string {
	switch f {
	case FaultWrongAddress:
		return "The runtime posted a message to another chat than the one that asked."
	case FaultDuplicateReply:
		return t.whyDuplicate()
	case FaultMissingReply, FaultUnconfirmedReply:
		return t.whyNoReply()
	case FaultFalseNotice:
		return "The runtime told the user that something went wrong when no notice was due."
	case FaultEarlyRelease:
		verb := "ended"
		if t.Possible(f) {
			verb = "may have ended"
		}
		return "The runtime " + verb + " the attempt on a message that was not marked final, before the model was done."
	case FaultStalled:
		if d := t.last(func(d *Decision) bool { return d.Kind == Alert && d.Reason == ReasonStalled }); d != nil {
			return d.Explanation
		}
		return "The model went quiet after a progress message."
	default:
		return ""
	}
}

func (t *Turn) whyDuplicate() string {
	needless := t.last(func(d *Decision) bool { return d.Kind == Cancel && d.Reason == ReasonTurnClosed })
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

// leftAt says where each reason for a recovery leaves the user, and remedies
// what that kind of decision would have produced.
var (
	leftAt = map[Reason]string{
		ReasonClosingText:   "The model wrote an answer",
		ReasonTruncated:     "The model wrote part of an answer",
		ReasonResend:        "A message failed to send",
		ReasonFailed:        "The attempt failed",
		ReasonInterrupted:   "The attempt failed part way",
		ReasonNoAnswer:      "The model stopped without saying how its work ended",
		ReasonResumed:       "What the attempt was waiting for is over",
		ReasonEndedEarly:    "The attempt ended before the model was done",
		ReasonTextNotSent:   "The model's answer stayed private, as text that it never sent",
		ReasonWorkerLost:    "The worker that ran the turn was lost",
		ReasonRestarted:     "The runtime restarted",
		ReasonWouldRepeat:   "A rerun was refused, since it would have repeated a write",
		ReasonLooping:       "The model kept repeating its progress",
		ReasonUndeliverable: "The chat refused the answer",
		ReasonSteered:       "The user wrote again",
		ReasonRest:          "Part of the answer is missing",
		ReasonUnsent:        "The model wrote an answer",
		ReasonEmpty:         "The model did nothing and gave no answer",
	}
	remedies = map[DecisionKind]string{
		Deliver:  "post of it",
		Fallback: "notice to the user",
		Finalize: "answer from a finalizer",
		Continue: "attempt that went on to an answer",
		Retry:    "answer from a retry",
	}
)

// whyNoReply tells the last thing that was decided about the reply.
func (t *Turn) whyNoReply() string {
	if !t.Open() {
		// An outcome that was revised after the close has an alert of its own.
		if d := t.last(func(d *Decision) bool { return d.Kind == Alert || d.Outcome == t.Outcome }); d != nil {
			return d.Explanation
		}
	}
	if len(t.Attempts) == 0 && t.last(func(d *Decision) bool { return d.Kind == Deliver }) == nil {
		return "No attempt ever started."
	}
	if d := t.last(func(d *Decision) bool { return remedies[d.Kind] != "" }); d != nil {
		return fmt.Sprintf("%s, and the log shows no %s after event %d.",
			cmp.Or(leftAt[d.Reason], "The turn was left without an answer"), remedies[d.Kind], d.Cause)
	}
	return "The last attempt ended without a reply, and no other followed."
}
