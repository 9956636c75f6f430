package events

// DecisionKind is what a decision asks of the runtime.
type DecisionKind string

// The values of DecisionKind.
const (
	Release   DecisionKind = "release"   // stop the attempt: its reply is out
	Cancel    DecisionKind = "cancel"    // stop the named attempt
	Suppress  DecisionKind = "suppress"  // do not make the named send
	Deliver   DecisionKind = "deliver"   // send Text to the source
	Fallback  DecisionKind = "fallback"  // send one notice
	Finalize  DecisionKind = "finalize"  // call the model once with no tools
	Continue  DecisionKind = "continue"  // call the model on the same transcript
	Retry     DecisionKind = "retry"     // run the input again
	Reconcile DecisionKind = "reconcile" // find out whether the named send arrived
	Requeue   DecisionKind = "requeue"   // start a new turn for the named input
	Alert     DecisionKind = "alert"     // tell the operator
	Close     DecisionKind = "close"     // nothing: the turn is over
)

// Values lists every DecisionKind.
func (DecisionKind) Values() []DecisionKind {
	return []DecisionKind{
		Release, Cancel, Suppress, Deliver, Fallback, Finalize, Continue, Retry, Reconcile, Requeue, Alert,
		Close,
	}
}

// Reason is the stable code for why a decision was made.
type Reason string

// The values of Reason.
const (
	ReasonFinal            Reason = "final"
	ReasonTerminalTool     Reason = "terminal_tool"
	ReasonStale            Reason = "stale"
	ReasonSuperseded       Reason = "superseded"
	ReasonTurnClosed       Reason = "turn_closed"
	ReasonTurnCancelled    Reason = "turn_cancelled"
	ReasonExpired          Reason = "expired"
	ReasonWaitExpired      Reason = "wait_expired"
	ReasonToolTimeout      Reason = "tool_timeout"
	ReasonNoEnd            Reason = "no_end"
	ReasonStalled          Reason = "stalled"
	ReasonIdle             Reason = "idle"
	ReasonAlreadyDelivered Reason = "already_delivered"
	ReasonDeliveryPending  Reason = "delivery_pending"
	ReasonNoNoticeDue      Reason = "no_notice_due"
	ReasonStaySilent       Reason = "stay_silent"
	ReasonAlreadySent      Reason = "already_sent"
	ReasonClosingText      Reason = "closing_text"
	ReasonTruncated        Reason = "truncated"
	ReasonResend           Reason = "resend"
	ReasonFailed           Reason = "failed"
	ReasonNoAnswer         Reason = "no_answer"
	ReasonResumed          Reason = "resumed"
	ReasonInterrupted      Reason = "interrupted"
	ReasonEndedEarly       Reason = "ended_early"
	ReasonTextNotSent      Reason = "text_not_sent"
	ReasonEmpty            Reason = "empty"
	ReasonSendUnknown      Reason = "send_unknown"
	ReasonUnconsumed       Reason = "unconsumed"
	ReasonDecisionIgnored  Reason = "decision_ignored"
	ReasonNeverStarted     Reason = "never_started"
	ReasonNotice           Reason = "notice"
	ReasonUndeliverable    Reason = "undeliverable"
	ReasonProgressLast     Reason = "progress_last"
	ReasonUnmarkedLast     Reason = "unmarked_last"
	ReasonReaction         Reason = "reaction"
	ReasonNotOwed          Reason = "not_owed"
	ReasonCancelled        Reason = "cancelled"
)

// Values lists every Reason.
func (Reason) Values() []Reason {
	return []Reason{
		ReasonFinal, ReasonTerminalTool, ReasonStale, ReasonSuperseded, ReasonTurnClosed,
		ReasonTurnCancelled, ReasonExpired, ReasonWaitExpired, ReasonToolTimeout, ReasonNoEnd,
		ReasonStalled, ReasonIdle, ReasonAlreadyDelivered, ReasonDeliveryPending, ReasonNoNoticeDue,
		ReasonStaySilent, ReasonAlreadySent, ReasonClosingText, ReasonTruncated, ReasonResend,
		ReasonFailed, ReasonNoAnswer, ReasonResumed, ReasonInterrupted, ReasonEndedEarly,
		ReasonTextNotSent, ReasonEmpty, ReasonSendUnknown, ReasonUnconsumed, ReasonDecisionIgnored,
		ReasonNeverStarted, ReasonNotice, ReasonUndeliverable, ReasonProgressLast, ReasonUnmarkedLast,
		ReasonReaction, ReasonNotOwed, ReasonCancelled,
	}
}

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
	FindingNeedlessAttempt  Finding = "needless_attempt"
	FindingStalled          Finding = "stalled"
)

// Values lists every Finding.
func (Finding) Values() []Finding {
	return []Finding{
		FindingDuplicateReply, FindingEarlyRelease, FindingFailedAfterFinal, FindingNeedlessAttempt,
		FindingStalled,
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
