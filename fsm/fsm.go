// Package fsm is the state machine of one attempt.
//
// The first five states follow the facts of the turn, and an attempt moves
// freely among them. The last three (released, cancelled, ended) are entered
// once and never left for an earlier one. So the machine, not each rule, is what
// guarantees one release and one cancel at most.
//
// An attempt stores only its state. All functions are safe for concurrent use.
package fsm

import (
	"context"
	"slices"

	looplab "github.com/looplab/fsm"

	"github.com/turnkeeper/turnkeeper/events"
)

// Trigger is what moves an attempt.
type Trigger string

// The values of Trigger.
const (
	Think   Trigger = "think"
	Work    Trigger = "work"
	Wait    Trigger = "wait"
	Answer  Trigger = "answer"
	Stall   Trigger = "stall"
	Release Trigger = "release"
	Cancel  Trigger = "cancel"
	End     Trigger = "end"
)

// Initial is the state of a new attempt.
const Initial = events.StateThinking

const (
	thinking  = string(events.StateThinking)
	stalled   = string(events.StateStalled)
	working   = string(events.StateWorking)
	waiting   = string(events.StateWaiting)
	answered  = string(events.StateAnswered)
	released  = string(events.StateReleased)
	cancelled = string(events.StateCancelled)
	ended     = string(events.StateEnded)
)

// table has no self-transitions: looplab reports those as errors.
var table = looplab.Events{
	{Name: string(Think), Dst: thinking, Src: []string{stalled, working, waiting, answered}},
	{Name: string(Work), Dst: working, Src: []string{thinking, stalled, waiting, answered}},
	{Name: string(Wait), Dst: waiting, Src: []string{thinking, stalled, working, answered}},
	{Name: string(Answer), Dst: answered, Src: []string{thinking, stalled, working, waiting}},
	{Name: string(Stall), Dst: stalled, Src: []string{thinking}},
	{Name: string(Release), Dst: released, Src: []string{thinking, stalled, working, waiting, answered}},
	{Name: string(Cancel), Dst: cancelled, Src: []string{thinking, stalled, working, waiting, answered, released}},
	{Name: string(End), Dst: ended, Src: []string{thinking, stalled, working, waiting, answered, released, cancelled}},
}

// Facts are what the first five states follow.
type Facts struct {
	WaitOpen bool
	CallOpen bool // a tool or send of the attempt
	Answered bool // its latest response ended with stop
}

// Follow returns the state that the facts lead to.
func Follow(from events.State, f Facts) events.State {
	trigger := Think
	switch {
	case f.WaitOpen:
		trigger = Wait
	case f.CallOpen:
		trigger = Work
	case f.Answered:
		trigger = Answer
	}
	to, _ := Next(from, trigger)
	return to
}

// Next returns the state after a trigger, and whether the trigger applies. One
// that does not apply leaves the state as it is.
func Next(from events.State, trigger Trigger) (to events.State, applies bool) {
	if i := slices.Index(states, from); i >= 0 {
		for _, m := range moves[i] {
			if m.trigger == trigger {
				return m.to, true
			}
		}
	}
	return from, false
}

type move struct {
	trigger Trigger
	to      events.State
}

var states = events.State("").Values()

// moves holds what the machine does in each of states. It has no callbacks, so
// its answer to a trigger never changes and it is asked once. Asking at every
// event would cost a tenth of a replay.
var moves = func() [][]move {
	machine := looplab.NewFSM(string(Initial), table, nil)
	all := make([][]move, len(states))
	for i, from := range states {
		for _, row := range table {
			if machine.SetState(string(from)); machine.Event(context.Background(), row.Name) == nil {
				all[i] = append(all[i], move{Trigger(row.Name), events.State(machine.Current())})
			}
		}
	}
	return all
}()
