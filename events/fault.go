package events

import "slices"

// Fault is a way in which a turn let its user down. A fault that shares its name
// with a [Finding] is that finding. The other findings cost the user nothing.
type Fault string

// The values of Fault.
const (
	FaultWrongAddress   Fault = "wrong_address"
	FaultDuplicateReply Fault = "duplicate_reply"
	// FaultMissingReply means that a reply was owed, none came, and none is coming.
	FaultMissingReply Fault = "missing_reply"
	// FaultUnconfirmedReply means that nobody could tell whether the reply arrived.
	FaultUnconfirmedReply Fault = "unconfirmed_reply"
	FaultFalseNotice      Fault = "false_notice"
	FaultEarlyRelease     Fault = "early_release"
	FaultStalled          Fault = "stalled"
)

// Values lists every Fault, the worst first.
func (Fault) Values() []Fault {
	return []Fault{
		FaultWrongAddress, FaultDuplicateReply, FaultMissingReply, FaultUnconfirmedReply, FaultFalseNotice,
		FaultEarlyRelease, FaultStalled,
	}
}

var faults = Fault("").Values()

// Judge fills in Faults, Cause and Attention from the turn's other fields.
func (t *Turn) Judge() { t.judge(t.Imported) }

// JudgeRecording is [Turn.Judge] for a turn that was read from a file. As with
// imported history, what its log does not show never happened.
func (t *Turn) JudgeRecording() { t.judge(true) }

// AsHistory makes the turn what it would be once imported: nothing is pending,
// and it is not live.
func (t *Turn) AsHistory() {
	t.Imported = true
	for i := range t.Decisions {
		t.Decisions[i].Pending = false
	}
	t.Judge()
}

func (t *Turn) judge(over bool) {
	t.Faults, t.Cause, t.Attention = []Fault{}, "", false
	for _, f := range faults {
		if t.has(f, over) {
			t.Faults = append(t.Faults, f)
		}
	}
	if len(t.Faults) > 0 {
		t.Attention, t.Cause = true, t.Explain(t.Faults[0])
		return
	}
	if d := t.stuckAt(); d != nil && !over {
		t.Attention, t.Cause = true, d.Explanation
	}
}

func (t *Turn) has(f Fault, over bool) bool {
	switch f {
	case FaultMissingReply:
		return t.Delivery != DeliveryDelivered && (t.Outcome == OutcomeUnanswered && t.owed() || t.abandoned(over))
	case FaultUnconfirmedReply:
		return t.Delivery != DeliveryDelivered && t.Outcome == OutcomeUnknown
	default:
		return slices.Contains(t.Findings, Finding(f))
	}
}

// owed reports whether an unanswered turn had a reply to give. An optional one had
// only if its model wrote one; otherwise its run failed with nobody waiting.
func (t *Turn) owed() bool { return t.Expect == ExpectRequired || t.Reason == ReasonUndeliverable }

// abandoned reports whether a turn with no outcome owes a reply that nothing is
// working on. A live turn is between two steps many times, so there it takes an
// alert to say that the next step is overdue.
func (t *Turn) abandoned(over bool) bool {
	if !t.Open() || t.Expect != ExpectRequired || t.Delivery != DeliveryMissing || t.Working() {
		return false
	}
	return over || t.last(func(d *Decision) bool { return d.Kind == Alert && d.Reason != ReasonStalled }) != nil
}

// stuckAt returns the decision for which a live turn needs a person although it
// has no fault: an alert that no answer followed, or a message that has no turn.
func (t *Turn) stuckAt() *Decision {
	return t.last(func(d *Decision) bool { return d.NeedsOperator() && t.stands(d) || d.Kind == Requeue && d.Pending })
}

// stands reports whether nothing has put an alert right. One that comes with the
// last ending of an answered turn is about a report that was lost.
func (t *Turn) stands(alert *Decision) bool {
	if t.Open() || t.Outcome == OutcomeNotified || t.Outcome == OutcomeUnanswered {
		return true
	}
	closedBefore := t.last(func(d *Decision) bool { return d.Kind == Close && d.Number < alert.Number }) != nil
	return closedBefore && alert.Time.Equal(t.Closed)
}

// Live reports whether the turn is going on now: it has no outcome, and is not history.
func (t *Turn) Live() bool { return t.Open() && !t.Imported }

// Working reports whether the log ends while the runtime is at work on the turn,
// or waits for work of its own.
func (t *Turn) Working() bool {
	switch t.Phase {
	case PhaseQueued, PhaseRunning, PhaseSending, PhaseYielded:
		return true
	case PhaseClosed:
		return slices.ContainsFunc(t.Attempts, func(a Attempt) bool { return a.State != StateEnded })
	default:
		return false
	}
}

// Possible reports whether the turn's source suggests a fault but cannot prove it.
func (t *Turn) Possible(f Fault) bool { return slices.Contains(t.Uncertain, Finding(f)) }

// last returns the latest decision that matches, or nil.
func (t *Turn) last(match func(*Decision) bool) *Decision {
	for i := len(t.Decisions) - 1; i >= 0; i-- {
		if match(&t.Decisions[i]) {
			return &t.Decisions[i]
		}
	}
	return nil
}
