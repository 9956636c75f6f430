package events

import "time"

// Mark is a change that settlement made to a turn without asking anything of
// the runtime. Marks are logged beside decisions, so that a turn can be rebuilt
// from its log without deciding again.
type Mark struct {
	Session string   `json:"session"`
	Turn    string   `json:"turn"`
	Kind    MarkKind `json:"kind"`
	// Time is when the event that caused the mark was taken.
	Time time.Time `json:"time,omitzero"`

	Reason  Reason  `json:"reason,omitzero"`
	Timer   Timer   `json:"timer,omitzero"`
	Attempt string  `json:"attempt,omitzero"`
	Send    string  `json:"send,omitzero"`
	Status  Status  `json:"status,omitzero"`
	Outcome Outcome `json:"outcome,omitzero"`
	Policy  *Policy `json:"policy,omitzero"`
}

// MarkKind is what a mark changes.
type MarkKind string

// The values of MarkKind.
const (
	MarkPolicy    MarkKind = "policy"    // Policy is in force for this turn
	MarkAllow     MarkKind = "allow"     // the named send may go; with Reason piece, as a further part of the reply
	MarkUnclaimed MarkKind = "unclaimed" // the send was not claimed, and would have been suppressed for Reason
	MarkPromote   MarkKind = "promote"   // the named send is the reply
	MarkReopen    MarkKind = "reopen"    // the reply and the finals before this event no longer count
	MarkEnd       MarkKind = "end"       // the named attempt counts as ended with Status
	MarkAdopt     MarkKind = "adopt"     // the named attempt is the one that the turn follows
	MarkRevive    MarkKind = "revive"    // the closed turn owes a reply again or, with Reason work_ended, may report
	MarkOutcome   MarkKind = "outcome"   // the revived turn is over, with Outcome and Reason
	MarkTimer     MarkKind = "timer"     // Timer fired
	MarkImported  MarkKind = "imported"  // the turn is history: no timers and nothing pending until a new event
)

// Values lists every MarkKind.
func (MarkKind) Values() []MarkKind {
	return []MarkKind{
		MarkPolicy, MarkAllow, MarkUnclaimed, MarkPromote, MarkReopen, MarkEnd, MarkAdopt, MarkRevive,
		MarkOutcome, MarkTimer, MarkImported,
	}
}

// Timer names a deadline.
type Timer string

// The values of Timer.
const (
	TimerSendOverdue      Timer = "send_overdue"
	TimerTurnExpired      Timer = "turn_expired"
	TimerStopOverdue      Timer = "stop_overdue"
	TimerWaitExpired      Timer = "wait_expired"
	TimerToolOverdue      Timer = "tool_overdue"
	TimerEndOverdue       Timer = "end_overdue"
	TimerStall            Timer = "stall"
	TimerIdle             Timer = "idle"
	TimerReconcileOverdue Timer = "reconcile_overdue"
	TimerDecisionIgnored  Timer = "decision_ignored"
	TimerRecoveryStale    Timer = "recovery_stale"
	TimerRetryOverdue     Timer = "retry_overdue"
	TimerYieldExpired     Timer = "yield_expired"
	TimerNeverStarted     Timer = "never_started"
	TimerCancelLapsed     Timer = "cancel_lapsed"
	TimerDecisionLapsed   Timer = "decision_lapsed"
	TimerRestart          Timer = "restart"
	TimerPartOverdue      Timer = "part_overdue"
	TimerSettleOverdue    Timer = "settle_overdue"
	TimerStatus           Timer = "status"
)

// Values lists every Timer.
func (Timer) Values() []Timer {
	return []Timer{
		TimerSendOverdue, TimerTurnExpired, TimerStopOverdue, TimerWaitExpired, TimerToolOverdue,
		TimerEndOverdue, TimerStall, TimerIdle, TimerReconcileOverdue, TimerDecisionIgnored,
		TimerRecoveryStale, TimerRetryOverdue, TimerYieldExpired, TimerNeverStarted, TimerCancelLapsed,
		TimerDecisionLapsed, TimerRestart, TimerPartOverdue, TimerSettleOverdue, TimerStatus,
	}
}
