// Package fsm holds the two state machines of a turn, both run on looplab/fsm:
// [Attempt] for each run of the model, and [Turn] for what the turn waits for.
//
// In each, most states follow the facts of the log. The rest are entered by a
// decision and are not left for an earlier one by accident. So the machines, not
// each rule, guarantee one release, one cancel and one close at a time.
//
// An attempt or a turn stores only its state. A [Machine] is safe for concurrent use.
package fsm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	looplab "github.com/looplab/fsm"
)

// Trigger is what moves a machine.
type Trigger string

// ErrIllegalMove is wrapped by the error of a trigger that does not apply.
var ErrIllegalMove = errors.New("illegal move")

// Machine is a transition table over states of type S.
type Machine[S ~string] struct {
	// Initial is the state that it starts in.
	Initial S

	// box names the states that follow the facts, in the diagram.
	box   string
	facts []S
	rows  []row[S]
	// idle holds looplab machines, which cost ten moves to build.
	idle sync.Pool
}

type row[S ~string] struct {
	trigger Trigger
	to      S
	from    []S
}

// Fire returns the state after a trigger.
func (m *Machine[S]) Fire(from S, trigger Trigger) (S, error) {
	live := m.borrow(from)
	defer m.idle.Put(live)
	// A context that ends would wedge the machine for good.
	if live.Event(context.Background(), string(trigger)) != nil {
		return from, fmt.Errorf("%w: %s while %s", ErrIllegalMove, trigger, from)
	}
	return S(live.Current()), nil
}

// Can reports whether a trigger applies in a state.
func (m *Machine[S]) Can(from S, trigger Trigger) bool {
	live := m.borrow(from)
	defer m.idle.Put(live)
	return live.Can(string(trigger))
}

// Track returns the state after the facts have come to call for another. A
// state that a decision entered does not follow the facts, and stays.
func (m *Machine[S]) Track(from, wanted S) (S, error) {
	if from == wanted || !slices.Contains(m.facts, from) {
		return from, nil
	}
	for _, r := range m.rows {
		if r.to == wanted {
			return m.Fire(from, r.trigger)
		}
	}
	return from, fmt.Errorf("%w: nothing leads to %s", ErrIllegalMove, wanted)
}

func (m *Machine[S]) borrow(state S) *looplab.FSM {
	live, ok := m.idle.Get().(*looplab.FSM)
	if !ok {
		live = looplab.NewFSM(string(m.Initial), m.table(), nil)
	}
	live.SetState(string(state))
	return live
}

// table leaves out self-transitions, which looplab reports as errors.
func (m *Machine[S]) table() looplab.Events {
	var table looplab.Events
	for _, r := range m.rows {
		event := looplab.EventDesc{Name: string(r.trigger), Dst: string(r.to)}
		for _, from := range r.from {
			if from != r.to {
				event.Src = append(event.Src, string(from))
			}
		}
		table = append(table, event)
	}
	return table
}

func with[S any](states []S, more ...S) []S { return slices.Concat(states, more) }
