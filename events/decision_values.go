package events

// DecisionKind is what a decision asks of the runtime.
type DecisionKind string

// The values of DecisionKind.
const (
	Release    DecisionKind = "release"   // stop the attempt: its reply is out
	Cancel     DecisionKind = "cancel"    // stop the named attempt
	Suppress   DecisionKind = "suppress"  // do not make the named send
	Deliver    DecisionKind = "deliver"   // send Text to the source
	Fallback   DecisionKind = "fallback"  // send one notice
	Finalize   DecisionKind = "finalize"  // call the model once with no tools
	Continue   DecisionKind = "continue"  // call the model on the same transcript
	Retry      DecisionKind = "retry"     // run the input again
	Reconcile  DecisionKind = "reconcile" // find out whether the named send arrived
	Requeue    DecisionKind = "requeue"   // start a new turn for the named input
	Retract    DecisionKind = "retract"   // take down the named draft
	FollowUp   DecisionKind = "follow_up" // wake the model to report on work that has ended
	StatusLine DecisionKind = "status"    // tell the user that the work goes on
	Alert      DecisionKind = "alert"     // tell the operator
	Close      DecisionKind = "close"     // nothing: the turn is over
)

// Values lists every DecisionKind.
func (DecisionKind) Values() []DecisionKind {
	return []DecisionKind{
		Release, Cancel, Suppress, Deliver, Fallback, Finalize, Continue, Retry, Reconcile, Requeue, Retract,
		FollowUp, StatusLine, Alert, Close,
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
	ReasonAlreadyRunning   Reason = "already_running"
	ReasonWouldRepeat      Reason = "would_repeat"
	ReasonTooManyRuns      Reason = "too_many_runs"
	ReasonWorkerLost       Reason = "worker_lost"
	ReasonRestarted        Reason = "restarted"
	ReasonLooping          Reason = "looping"
	ReasonWrongAddress     Reason = "wrong_address"
	ReasonSteered          Reason = "steered"
	ReasonRest             Reason = "rest"
	ReasonUnsent           Reason = "unsent"
	ReasonWorkEnded        Reason = "work_ended"
	ReasonQuiet            Reason = "quiet"
	ReasonAbandoned        Reason = "abandoned"
	ReasonPiece            Reason = "piece"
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
		ReasonAlreadyRunning, ReasonWouldRepeat, ReasonTooManyRuns, ReasonWorkerLost, ReasonRestarted,
		ReasonLooping, ReasonWrongAddress, ReasonSteered, ReasonRest, ReasonUnsent,
		ReasonWorkEnded, ReasonQuiet, ReasonAbandoned, ReasonPiece,
	}
}
