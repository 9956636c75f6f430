package fsm

import "github.com/turnkeeper/turnkeeper/events"

// The triggers of [Turn].
const (
	Start   Trigger = "start"
	Queue   Trigger = "queue"
	Run     Trigger = "run"
	Send    Trigger = "send"
	Doubt   Trigger = "doubt"
	Deliver Trigger = "deliver"
	Recover Trigger = "recover"
	Retry   Trigger = "retry"
	Yield   Trigger = "yield"
	Settle  Trigger = "settle"
	Close   Trigger = "close"
	Revive  Trigger = "revive"
)

var (
	// unrun are the phases that a turn can be in before its first attempt.
	unrun = []events.Phase{
		events.PhaseStarting, events.PhaseQueued, events.PhaseSending, events.PhaseReconciling,
		events.PhaseDelivering, events.PhaseRecovering, events.PhaseSettling,
	}
	open = with(unrun, events.PhaseRunning, events.PhaseRetrying, events.PhaseYielded)
)

// Turn is the machine of a whole turn.
var Turn = &Machine[events.Phase]{
	Initial: events.PhaseStarting, box: "open", facts: open,
	rows: []row[events.Phase]{
		{Start, events.PhaseStarting, unrun},
		{Queue, events.PhaseQueued, unrun},
		{Run, events.PhaseRunning, open},
		{Send, events.PhaseSending, open},
		{Doubt, events.PhaseReconciling, open},
		{Deliver, events.PhaseDelivering, open},
		{Recover, events.PhaseRecovering, open},
		{Retry, events.PhaseRetrying, open},
		{Yield, events.PhaseYielded, open},
		{Settle, events.PhaseSettling, open},
		{Close, events.PhaseClosed, open},
		{Revive, events.PhaseSettling, []events.Phase{events.PhaseClosed}},
	},
}
