// Package history makes up turns for property tests. A seed always gives the
// same one.
//
// Its runtime is careless: it mostly runs a model loop, but it also drops,
// repeats and delays events, ignores decisions, and goes quiet for hours. Every
// event is valid, so the rules must cope with all of it.
package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

var (
	texts = []string{
		"", "", " ", "NO_REPLY", "`no_reply`", "Started the run.", "Started  the run.\n", "It has 42 rows.",
		"It has 42 rows. NO_REPLY", "NO_REPLY\nIt has 43 rows.", "I will not write NO_REPLY here.",
	}
	pauses = []time.Duration{50 * time.Second, 3 * time.Minute, 40 * time.Minute, 2 * time.Hour, 25 * time.Hour}
)

type generator struct {
	*rand.Rand
	events []events.Event
	ids    int
}

// Turn returns the events of one turn, each with its At, from turn.started on.
func Turn(seed uint64) []events.Event {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	for range 1 + g.IntN(4) {
		g.attempt()
		for g.one(2) {
			g.send("", "")
		}
	}
	g.disorder()
	start := events.Event{
		Type: events.TurnStarted, Mode: pick(g, events.Mode("").Values()...), Chat: pick(g, events.Chat("").Values()...),
		Expect: pick(g, "", "", "", events.ExpectOptional),
	}
	all := append([]events.Event{start}, g.events...)

	now := time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)
	for i := range all {
		if now = now.Add(100 * time.Millisecond); g.one(25) {
			now = now.Add(pick(g, pauses...))
		}
		all[i].Session, all[i].Turn, all[i].At, all[i].Time = "chat", fmt.Sprint("turn-", seed), now, now
	}
	return all
}

func (g *generator) attempt() {
	id := g.id("a")
	g.emit(events.Event{Type: events.AttemptStarted, Attempt: id, Purpose: pick(g, "", "", events.PurposeFinalizer), Decision: pick(g, 0, 0, 0, 1, 2)})
	for g.IntN(3) > 0 {
		response, calls := g.id("r"), 1+g.IntN(2)
		g.emit(events.Event{Type: events.ResponseStarted, Attempt: id, Response: response})
		g.emit(events.Event{Type: events.ResponseEnded, Attempt: id, Response: response, Stop: events.StopToolUse, Calls: &calls})
		for range calls {
			if g.one(2) {
				g.send(id, response)
			} else {
				g.tool(id)
			}
		}
		g.interruption()
	}
	if !g.one(4) {
		g.emit(events.Event{
			Type: events.ResponseEnded, Attempt: id, Response: g.id("r"), Text: pick(g, texts...),
			Stop: mostly(g, events.StopStop, events.StopLength, events.StopRefusal, events.StopError),
		})
	}
	g.emit(events.Event{
		Type: events.AttemptEnded, Attempt: id, Retryable: g.one(2), WillRetry: g.one(10),
		Status: mostly(g, events.StatusOK, events.ShapeOf(events.AttemptEnded).Statuses...),
	})
}

func (g *generator) tool(attempt string) {
	e := events.Event{Type: events.ToolStarted, Attempt: attempt, Call: g.id("c"), Name: "exec", Effect: pick(g, events.Effect("").Values()...)}
	g.emit(e)
	for e.Type = events.ToolFinished; ; {
		e.Status, e.Terminal = mostly(g, events.StatusOK, events.ShapeOf(e.Type).Statuses...), g.one(12)
		if g.emit(e); !g.one(6) {
			return
		}
	}
}

func (g *generator) send(attempt, response string) {
	e := events.Event{
		Type: events.SendStarted, Attempt: attempt, Response: response, Send: g.id("s"), Text: pick(g, texts...),
		Final: pick(g, nil, new(false), new(true), new(true)), To: mostly(g, events.ToSource, events.ToOther),
		Kind: mostly(g, events.KindText, events.KindReaction, events.KindNotice),
	}
	g.emit(e)
	for e.Type = events.SendFinished; ; {
		e.Status, e.Retryable = mostly(g, events.StatusDelivered, events.ShapeOf(e.Type).Statuses...), !g.one(4)
		if g.emit(e); !g.one(6) {
			return
		}
	}
}

func (g *generator) interruption() {
	switch id := g.id("x"); g.IntN(24) {
	case 0, 1:
		g.emit(events.Event{Type: events.InputAdded, Input: id})
		g.emit(events.Event{Type: pick(g, events.InputConsumed, events.InputRequeued, events.InputAdded), Input: id})
	case 2, 3:
		g.emit(events.Event{Type: events.WaitStarted, Wait: id, Kind: pick(g, events.ShapeOf(events.WaitStarted).Kinds...)})
		g.emit(events.Event{Type: pick(g, events.WaitEnded, events.WaitEnded, events.WaitStarted), Wait: id})
	case 4:
		g.emit(events.Event{Type: events.Activity})
	case 5:
		g.emit(events.Event{Type: events.TurnCancelled})
	}
}

// disorder drops and delays a few events, in half of the turns.
func (g *generator) disorder() {
	for range g.IntN(2) * g.IntN(5) {
		if len(g.events) < 2 {
			return
		}
		i := g.IntN(len(g.events))
		e := g.events[i]
		if g.events = slices.Delete(g.events, i, i+1); g.one(2) {
			g.events = slices.Insert(g.events, i+g.IntN(len(g.events)-i+1), e)
		}
	}
}

func (g *generator) emit(e events.Event) { g.events = append(g.events, e) }

func (g *generator) id(prefix string) string {
	g.ids++
	return fmt.Sprint(prefix, g.ids)
}

func (g *generator) one(in int) bool { return g.IntN(in) == 0 }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func mostly[T any](g *generator, usual T, others ...T) T {
	if g.one(4) {
		return pick(g, others...)
	}
	return usual
}
