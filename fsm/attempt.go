package fsm

import "github.com/turnkeeper/turnkeeper/events"

// The triggers of [Attempt].
const (
	Think   Trigger = "think"
	Work    Trigger = "work"
	Wait    Trigger = "wait"
	Answer  Trigger = "answer"
	Stall   Trigger = "stall"
	Release Trigger = "release"
	Cancel  Trigger = "cancel"
	Adopt   Trigger = "adopt"
	End     Trigger = "end"
)

var active = []events.State{events.StateThinking, events.StateStalled, events.StateWorking, events.StateWaiting, events.StateAnswered}

// Attempt is the machine of one run of the model loop.
var Attempt = &Machine[events.State]{
	Initial: events.StateThinking, box: "active", facts: active,
	rows: []row[events.State]{
		{Think, events.StateThinking, active},
		{Work, events.StateWorking, active},
		{Wait, events.StateWaiting, active},
		{Answer, events.StateAnswered, active},
		{Stall, events.StateStalled, []events.State{events.StateThinking}},
		{Release, events.StateReleased, active},
		{Cancel, events.StateCancelled, with(active, events.StateReleased)},
		{Adopt, events.StateThinking, []events.State{events.StateCancelled}},
		{End, events.StateEnded, with(active, events.StateReleased, events.StateCancelled)},
	},
}
