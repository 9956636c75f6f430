package explore

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// model is the transcript that every attempt of the turn shares.
type model struct {
	// knows counts the results and inputs that it has been given, and input is the latest of those.
	knows, input int
	// wrote is true once the transcript shows the write, or that its result is unknown.
	wrote bool
	// background is true once it has started work that outlives its call.
	background bool
	// woken is true from a follow_up until a new input. Meanwhile it may keep what it learns to itself.
	woken bool
}

// run is one attempt.
type run struct {
	*task
	id          string
	purpose     events.Purpose
	calls       int
	interrupted bool
	// thinking is true during a model call or a tool, which an interrupt cuts short.
	thinking bool
}

func (r *run) interrupt(now time.Time) {
	if r.interrupted = true; r.thinking {
		r.wakes = now
	}
}

var purposes = map[events.DecisionKind]events.Purpose{
	events.Finalize: events.PurposeFinalizer, events.Continue: events.PurposeContinue,
	events.Retry: events.PurposeRetry, events.FollowUp: events.PurposeFollowUp,
}

// startAttempt runs the model loop, for a decision or else unasked.
func (w *world) startAttempt(worker string, unasked events.Purpose, d events.Decision) {
	r := &run{task: &task{worker: worker}, id: w.id("a"), purpose: purposes[d.Kind] + unasked}
	r.next(func() {
		claim := events.Event{Type: events.AttemptStarted, Attempt: r.id, Purpose: r.purpose, Decision: d.Number, Worker: w.named(worker)}
		if unasked == events.PurposeMain {
			claim.Input = w.turn.Key.Turn
		}
		if len(w.report(claim).Granted) == 0 {
			r.next(func() { w.end(r, events.Event{Status: events.StatusAborted}) })
			return
		}
		w.model.woken = w.model.woken || r.purpose == events.PurposeFollowUp
		if r.purpose == events.PurposeMain || r.purpose == events.PurposeRetry {
			w.model.wrote = false // It starts from the input alone.
		}
		w.model.wrote = w.model.wrote || slices.ContainsFunc(d.Work, func(c events.Work) bool { return c.Name == "write" })
		if slices.ContainsFunc(d.Work, func(c events.Work) bool { return c.Status == events.StatusUnknown }) {
			w.model.knows++ // It is told that it was cut short.
		}
		r.next(func() { w.callModel(r) })
	})
	w.tasks, w.runs = append(w.tasks, r.task), append(w.runs, r)
}

func (w *world) end(r *run, e events.Event) {
	e.Type, e.Attempt, r.steps = events.AttemptEnded, r.id, nil
	w.report(e)
}

// stopped ends an attempt that has been told to stop.
func (w *world) stopped(r *run) bool {
	if r.thinking = false; r.interrupted {
		w.end(r, events.Event{Status: events.StatusAborted})
	}
	return r.interrupted
}

// mayHang lets a model call or a tool take ten minutes, or two hours.
func (w *world) mayHang(r *run) {
	r.thinking, r.wakes = true, w.now.Add([]time.Duration{0, 10 * time.Minute, 2 * time.Hour}[w.pick(3, 12)])
}

// consume gives the model the user's further messages.
func (w *world) consume() {
	for _, input := range w.waiting {
		w.model.knows++
		w.model.input++
		w.model.woken = false
		w.report(events.Event{Type: events.InputConsumed, Input: input})
	}
	w.seen.input, w.waiting = w.model.input, nil
}

func (w *world) callModel(r *run) {
	if w.stopped(r) {
		return
	}
	w.consume()
	c := &call{world: w, run: r, response: w.id("r"), known: w.model}
	w.report(events.Event{Type: events.ResponseStarted, Attempt: r.id, Response: c.response})
	if w.stopped(r) {
		return
	}
	w.seen.unreported = false
	w.mayHang(r)
	r.next(func() {
		if !w.stopped(r) {
			w.seen.calls++
			moves := c.moves()
			moves[w.pick(len(moves), 1+len(w.seen.texts)/3+w.spent/4)]()
		}
	})
}

// call is one call of the model.
type call struct {
	*world
	run      *run
	response string
	known    model
}

// moves lists what the model could do. The first is to answer.
func (c *call) moves() []func() {
	closes := func(parts int) func() { return func() { c.closeWith(c.write(answer, parts, c.speaks())) } }
	moves := []func(){closes(1), closes(3), func() { c.closeWith("") }, func() { c.closeWith("NO_REPLY") }, c.stream,
		func() { c.fail(events.Event{}) }, func() { c.fail(events.Event{Retryable: true}) }, func() { c.fail(events.Event{WillRetry: true}) },
	}
	if c.run.purpose == events.PurposeFinalizer {
		return moves
	}
	final := func(parts int) func() { return func() { c.calls(c.message(answer, c.write(answer, parts, false))) } }
	byTool := len(moves)
	moves = append(moves,
		final(1),
		func() { c.calls(c.message(progress, c.write(progress, 1, false))) },
		func() { c.calls(c.tool("read")) },
		func() { c.calls(c.tool("write")) },
		func() { c.calls(c.message(progress, c.write(progress, 1, false)), c.tool("read")) },
		func() { c.calls(c.message(answer, c.write(answer, 1, false)), c.tool("read")) },
		func() {
			c.calls(c.message(answer, c.write(answer, 1, false)), c.message(progress, c.write(progress, 1, false)))
		},
		func() {
			first, second, _ := strings.Cut(c.write(answer, 2, false), " ")
			c.calls(c.message(answer, first), c.message(answer, second))
		},
	)
	if !c.unnumbered {
		moves = append(moves, final(3))
	}
	if !c.model.background {
		moves = append(moves, func() { c.calls(c.tool("background")) })
	}
	if n := len(c.seen.texts); n > 0 && c.seen.texts[n-1].kind == progress && c.seen.texts[n-1].input == c.known.input {
		moves = append(moves, func() {
			again := c.seen.texts[n-1]
			again.knows = c.known.knows
			c.calls(c.message(progress, again.words[0]))
		})
	}
	if c.run.calls++; c.run.calls > 8 { // Even a chat that stays down does not keep it talking for ever.
		moves[0], moves[2] = moves[2], moves[0]
	} else if !c.speaks() {
		moves[0], moves[byTool] = moves[byTool], moves[0]
	}
	return moves
}

func (c *call) speaks() bool {
	return c.mode == events.ModeAutomatic || c.run.purpose == events.PurposeFinalizer
}

// write makes up a new text of so many words, each of which fills a chat
// message. A closing text is for the user at once, and a message once it is sent.
func (c *call) write(kind kind, words int, forUser bool) string {
	t := &text{kind: kind, knows: c.known.knows, input: c.known.input, call: c.seen.calls}
	for i := range words {
		t.words = append(t.words, string(kind)+strconv.Itoa(len(c.seen.texts))+"part"+strconv.Itoa(i+1)+".")
	}
	if forUser {
		t.offered = slices.Clone(t.words)
	}
	c.seen.texts = append(c.seen.texts, t)
	return strings.Join(t.words, " ")
}

func (c *call) respond(e events.Event) {
	e.Type, e.Attempt, e.Response = events.ResponseEnded, c.run.id, c.response
	c.report(e)
}

func (c *call) closeWith(text string) {
	c.respond(events.Event{Stop: events.StopStop, Text: text})
	c.run.next(func() {
		if len(c.waiting) > 0 && !c.run.interrupted && c.pick(2, 2) == 1 { // The runtime takes a message that the model will not see.
			c.consume()
		}
		c.end(c.run, events.Event{Status: events.StatusOK})
	})
}

// stream shows a draft, and then the model carries on with the same call.
func (c *call) stream() {
	c.run.next(func() {
		if !c.stopped(c.run) {
			moves := c.moves()
			moves[c.pick(len(moves), 2)]()
		}
	})
	c.send(c.run.task, events.Event{Kind: events.KindDraft}, draft)
}

func (c *call) fail(e events.Event) {
	c.respond(events.Event{Stop: events.StopError})
	c.run.next(func() {
		e.Status = events.StatusError
		if c.end(c.run, e); e.WillRetry {
			c.startAttempt(c.run.worker, events.PurposeRetry, events.Decision{})
		}
	})
}

func (c *call) calls(calls ...func()) {
	c.respond(events.Event{Stop: events.StopToolUse, Calls: new(len(calls))})
	c.run.next(append(calls, func() { c.callModel(c.run) })...)
}

func (c *call) message(kind kind, text string) func() {
	e := events.Event{Attempt: c.run.id, Response: c.response, Final: new(kind == answer), Address: thread}
	return func() {
		if !c.stopped(c.run) {
			c.send(c.run.task, e, text)
		}
	}
}

func (c *call) tool(name string) func() {
	e := events.Event{Type: events.ToolStarted, Attempt: c.run.id, Response: c.response, Call: c.id("c"), Name: name, Effect: events.EffectWrite}
	if name == "read" || name == "write" && c.model.wrote {
		e.Name, e.Effect = "read", events.EffectRead
	}
	return func() {
		if c.stopped(c.run) {
			return
		}
		if c.report(e); c.stopped(c.run) {
			return
		}
		if e.Name == "write" {
			c.tell("tool: the write takes effect")
			c.seen.writes++
		}
		c.mayHang(c.run)
		c.run.next(func() { c.finishTool(e) })
	}
}

func (c *call) finishTool(e events.Event) {
	if c.stopped(c.run) {
		return
	}
	e.Type, e.Status = events.ToolFinished, events.StatusOK
	c.model.knows++
	c.model.wrote = c.model.wrote || e.Name == "write"
	if !c.model.woken {
		c.seen.knows = c.model.knows
	}
	if e.Name == "background" {
		done := e
		e.Status, c.model.background = events.StatusBackground, true
		c.after([]time.Duration{8 * time.Minute, 0}[c.pick(2, 2)], func() {
			c.model.knows++
			c.seen.unreported = true
			c.report(done)
		})
	}
	c.report(e)
}
