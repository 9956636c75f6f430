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
		"```secretlabel\nNO_REPLY\n```",
	}
	workers = []string{"", "w1", "w2"}
	pauses  = []time.Duration{50 * time.Second, 3 * time.Minute, 40 * time.Minute, 2 * time.Hour, 25 * time.Hour}
)

type generator struct {
	*rand.Rand
	events []events.Event
	// late are the ends of background work, which come after the attempt.
	late  []events.Event
	ids   int
	draft string
}

// Turn returns the events of one turn, each with its At, from turn.started on.
func Turn(seed uint64) []events.Event {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	for range 1 + g.IntN(4) {
		g.interruption()
		if g.one(40) {
			g.failOver()
		}
		g.attempt()
		for g.one(2) {
			g.send("", "")
		}
		g.events, g.late = append(g.events, g.late...), nil
	}
	g.disorder()
	start := events.Event{
		Type: events.TurnStarted, Mode: pick(g, events.Mode("").Values()...), Chat: pick(g, events.Chat("").Values()...),
		Expect: pick(g, "", "", "", events.ExpectOptional), Address: "thread-1", Worker: pick(g, workers...),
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
	g.emit(events.Event{
		Type: events.AttemptStarted, Attempt: id, Worker: pick(g, workers...), Decision: pick(g, 0, 0, 0, 1, 2),
		Purpose: mostly(g, "", events.Purpose("").Values()...),
	})
	switch g.IntN(40) {
	case 0:
		g.loop(id)
	case 1:
		g.emit(events.Event{Type: events.SendFinished, Attempt: id, Send: g.id("s"), Kind: events.KindReaction, Final: new(true), Status: events.StatusDelivered})
	}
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

// loop has the model say the same thing again and again.
func (g *generator) loop(attempt string) {
	for range 5 {
		g.emit(events.Event{Type: events.ResponseEnded, Attempt: attempt, Response: g.id("r"), Stop: events.StopToolUse, Calls: new(1)})
		e := events.Event{Type: events.SendStarted, Attempt: attempt, Send: g.id("s"), Text: "Started the run."}
		if g.emit(e); g.one(2) {
			e.Type, e.Status = events.SendFinished, events.StatusDelivered
			g.emit(e)
		}
	}
}

// failOver has the runtime try one model after another.
func (g *generator) failOver() {
	for range 7 {
		id := g.id("a")
		g.emit(events.Event{Type: events.AttemptStarted, Attempt: id, Purpose: events.PurposeContinue})
		g.emit(events.Event{Type: events.AttemptEnded, Attempt: id, Status: events.StatusError, WillRetry: true})
	}
}

func (g *generator) tool(attempt string) {
	e := events.Event{Type: events.ToolStarted, Attempt: attempt, Call: g.id("c"), Name: "exec", Effect: pick(g, events.Effect("").Values()...)}
	g.emit(e)
	for e.Type = events.ToolFinished; ; {
		e.Status, e.Terminal, e.Detached = mostly(g, events.StatusOK, events.ShapeOf(e.Type).Statuses...), g.one(12), g.one(6)
		if g.emit(e); e.Status == events.StatusBackground {
			e.Status = events.StatusOK
			g.late = append(g.late, e)
		}
		if !g.one(6) {
			return
		}
	}
}

func (g *generator) send(attempt, response string) {
	e := events.Event{
		Type: events.SendStarted, Attempt: attempt, Response: response, Send: g.id("s"), Text: pick(g, texts...),
		Final: pick(g, nil, new(false), new(true), new(true)), To: mostly(g, events.ToSource, events.ToOther),
		Kind: mostly(g, events.KindText, events.ShapeOf(events.SendStarted).Kinds...), Address: mostly(g, "", "thread-1", "thread-1", "thread-2"),
		Decision: mostly(g, 0, 0, 1, 2), Replaces: mostly(g, "", "", g.draft), Worker: mostly(g, "", workers...),
	}
	if e.Kind == events.KindDraft {
		g.draft = e.Send
	}
	if g.one(5) {
		e.Parts = 1 + g.IntN(3)
		e.Part = 1 + g.IntN(e.Parts)
	}
	g.emit(e)
	for e.Type = events.SendFinished; ; {
		e.Status, e.Retryable = mostly(g, events.StatusDelivered, events.ShapeOf(e.Type).Statuses...), !g.one(4)
		e.RetryAfter = mostly(g, 0.0, 0, 0, 30)
		if g.emit(e); !g.one(6) {
			return
		}
	}
}

func (g *generator) interruption() {
	switch id := g.id("x"); g.IntN(24) {
	case 0, 1:
		g.emit(events.Event{Type: events.InputAdded, Input: id, Address: mostly(g, "", "thread-2")})
		g.emit(events.Event{Type: pick(g, events.InputConsumed, events.InputRequeued, events.InputAdded), Input: id})
	case 2, 3:
		g.emit(events.Event{Type: events.WaitStarted, Wait: id, Kind: pick(g, events.ShapeOf(events.WaitStarted).Kinds...)})
		g.emit(events.Event{Type: pick(g, events.WaitEnded, events.WaitEnded, events.WaitStarted), Wait: id})
	case 4:
		g.emit(events.Event{Type: events.Activity})
	case 5:
		if g.one(2) {
			g.emit(events.Event{Type: events.TurnCancelled})
		}
	case 6:
		g.emit(events.Event{Type: events.WorkerLost, Worker: pick(g, workers[1:]...)})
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
