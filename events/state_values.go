package events

// Outcome is how a turn closed. It is empty, and null in JSON, while the turn is open.
type Outcome string

// The values of Outcome.
const (
	OutcomeDelivered  Outcome = "delivered"
	OutcomeSilent     Outcome = "silent"   // no text was owed
	OutcomeNotified   Outcome = "notified" // the user got a notice
	OutcomeUnanswered Outcome = "unanswered"
	OutcomeUnknown    Outcome = "unknown"
	OutcomeCancelled  Outcome = "cancelled"
)

// Values lists every Outcome.
func (Outcome) Values() []Outcome {
	return []Outcome{
		OutcomeDelivered, OutcomeSilent, OutcomeNotified, OutcomeUnanswered, OutcomeUnknown,
		OutcomeCancelled,
	}
}

// Delivery says whether the reply has reached the user.
type Delivery string

// The values of Delivery.
const (
	DeliveryMissing   Delivery = "missing"
	DeliveryPending   Delivery = "pending"
	DeliveryDelivered Delivery = "delivered"
)

// Values lists every Delivery.
func (Delivery) Values() []Delivery {
	return []Delivery{DeliveryMissing, DeliveryPending, DeliveryDelivered}
}

// Finding is something the runtime did wrong.
type Finding string

// The values of Finding.
const (
	FindingDuplicateReply   Finding = "duplicate_reply"
	FindingEarlyRelease     Finding = "early_release"
	FindingFailedAfterFinal Finding = "failed_after_final"
	FindingFalseNotice      Finding = "false_notice"
	FindingNeedlessAttempt  Finding = "needless_attempt"
	// FindingStaleProgress is raised by no rule. A source names it as uncertain
	// when it cannot show that promoted progress was fresh.
	FindingStaleProgress Finding = "stale_progress"
	FindingStalled       Finding = "stalled"
	FindingWrongAddress  Finding = "wrong_address"
)

// Values lists every Finding.
func (Finding) Values() []Finding {
	return []Finding{
		FindingDuplicateReply, FindingEarlyRelease, FindingFailedAfterFinal, FindingFalseNotice,
		FindingNeedlessAttempt, FindingStaleProgress, FindingStalled, FindingWrongAddress,
	}
}

// State is where an attempt's machine stands.
type State string

// The values of State.
const (
	StateThinking  State = "thinking"
	StateStalled   State = "stalled"
	StateWorking   State = "working"
	StateWaiting   State = "waiting"
	StateAnswered  State = "answered"
	StateReleased  State = "released"
	StateCancelled State = "cancelled"
	StateEnded     State = "ended"
)

// Values lists every State.
func (State) Values() []State {
	return []State{
		StateThinking, StateStalled, StateWorking, StateWaiting, StateAnswered, StateReleased,
		StateCancelled, StateEnded,
	}
}

// Phase is where a turn's machine stands: what the turn is waiting for.
type Phase string

// The values of Phase.
const (
	PhaseStarting    Phase = "starting"    // for its first attempt
	PhaseQueued      Phase = "queued"      // behind another turn
	PhaseRunning     Phase = "running"     // for an attempt to end
	PhaseSending     Phase = "sending"     // for a send to finish, or for the next part
	PhaseReconciling Phase = "reconciling" // to hear whether the reply arrived
	PhaseDelivering  Phase = "delivering"  // for the runtime to carry out a deliver or fallback
	PhaseRecovering  Phase = "recovering"  // for an attempt that a decision asked for
	PhaseRetrying    Phase = "retrying"    // for an attempt that the runtime promised
	PhaseYielded     Phase = "yielded"     // for what an attempt yielded to
	PhaseSettling    Phase = "settling"    // for the rules; it never outlasts the event in hand
	PhaseClosed      Phase = "closed"      // for nothing
)

// Values lists every Phase.
func (Phase) Values() []Phase {
	return []Phase{
		PhaseStarting, PhaseQueued, PhaseRunning, PhaseSending, PhaseReconciling, PhaseDelivering,
		PhaseRecovering, PhaseRetrying, PhaseYielded, PhaseSettling, PhaseClosed,
	}
}
