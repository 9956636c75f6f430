package explore

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// runtime is a kind of obedient runtime.
type runtime struct {
	mode events.Mode
	// heartbeats lets the service notice a crash. Without them the message is delivered again.
	heartbeats bool
	// unnumbered cuts its own sends with no part or parts. Nothing can tell that
	// such a runtime died between two pieces, so it never crashes.
	unnumbered bool
}

var runtimes = []runtime{
	{mode: events.ModeAutomatic, heartbeats: true},
	{mode: events.ModeToolOnly, heartbeats: true},
	{mode: events.ModeAutomatic},
	{mode: events.ModeToolOnly},
	{mode: events.ModeAutomatic, unnumbered: true},
}

const (
	thread = "thread"
	// lostAfter is how long the service takes to miss a worker's heartbeats.
	lostAfter = 10 * time.Second
	// maxSteps is far more than any history needs, unless it goes round in circles.
	maxSteps = 5000
)

// world is one history in the making.
type world struct {
	runtime
	*choices
	rules Rules
	turn  *projector.Turn
	log   []events.Record
	now   time.Time
	story *[]string
	ids   int
	err   error

	// tasks are in order of creation. worker is the one that takes new work.
	tasks  []*task
	worker string
	// offered holds each decision that a task was made for, and runs the attempts under way.
	offered []events.Decision
	runs    []*run
	// waiting are the user's further messages that the model has not been given.
	waiting []string

	model model
	chat  chat
	seen  observed
}

// task is a thread of the runtime, or of the world around it. Another task can
// come between any two of its steps.
type task struct {
	// worker is empty for a task that no crash stops.
	worker string
	wakes  time.Time
	steps  []func()
}

// next puts steps before those that the task has.
func (t *task) next(steps ...func()) { t.steps = append(steps, t.steps...) }

func play(rules Rules, r runtime, c *choices, story *[]string) (harm string) {
	w := &world{
		runtime: r, choices: c, rules: rules, story: story, worker: "w0",
		turn: projector.New(events.Key{Session: "chat", Turn: "m1"}), now: time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC),
	}
	w.seen.inputs = 1
	w.report(events.Event{Type: events.TurnStarted, Mode: r.mode, Address: thread, Worker: w.named(w.worker)})
	w.startAttempt(w.worker, events.PurposeMain, events.Decision{})
	for range maxSteps {
		if w.err != nil {
			return "fault: " + w.err.Error()
		}
		if !w.advance() {
			return w.seen.judge(&w.chat)
		}
	}
	return "hang: the turn goes round in circles"
}

// advance lets one thing happen, and reports whether anything could.
func (w *world) advance() bool {
	w.tasks = slices.DeleteFunc(w.tasks, func(t *task) bool { return len(t.steps) == 0 })
	var ready []*task
	for _, t := range w.tasks {
		if !t.wakes.After(w.now) {
			ready = append(ready, t)
		}
	}
	if w.spent < w.budget {
		mishaps := w.mishaps(ready)
		if i := w.pick(1+len(mishaps), 8); i > 0 {
			mishaps[i-1]()
			return true
		}
	}
	if len(ready) == 0 {
		return w.sleep()
	}
	t := ready[w.pick(len(ready), 3)]
	step := t.steps[0]
	t.steps = t.steps[1:]
	step()
	return true
}

// sleep moves the clock to whatever is due first.
func (w *world) sleep() bool {
	due, armed := w.rules.Deadline(w.turn)
	tick := armed
	for _, t := range w.tasks {
		if !armed || t.wakes.Before(due) {
			due, armed, tick = t.wakes, true, false
		}
	}
	if due.After(w.now) {
		w.now = due
	}
	if tick {
		w.report(events.Event{Type: events.Tick})
	}
	return armed
}

// mishaps lists what the world could do now, out of turn.
func (w *world) mishaps(ready []*task) []func() {
	var can []func()
	if !w.seen.stopped {
		can = append(can, w.redeliver, w.stop)
		if w.seen.inputs < 3 {
			can = append(can, w.steer)
		}
	}
	if w.chat.bounceable() != nil {
		can = append(can, w.bounce)
	}
	if len(ready) > 0 && ready[0].worker != "" && !w.unnumbered {
		worker := ready[0].worker
		if can = append(can, func() { w.crash(worker) }); w.heartbeats {
			can = append(can, func() { w.pause(worker) })
		}
	}
	return can
}

func (w *world) redeliver() {
	w.tell("the message is delivered again")
	w.startAttempt(w.id("w"), events.PurposeMain, events.Decision{})
}

func (w *world) stop() {
	w.tell("the user presses Stop")
	w.seen.stopped = true
	w.report(events.Event{Type: events.TurnCancelled})
}

func (w *world) steer() {
	w.seen.inputs++
	input := "m" + strconv.Itoa(w.seen.inputs)
	w.waiting = append(w.waiting, input)
	w.report(events.Event{Type: events.InputAdded, Input: input, Address: thread})
}

func (w *world) crash(worker string) {
	w.tell("%s is killed", worker)
	w.tasks = slices.DeleteFunc(w.tasks, func(t *task) bool { return t.worker == worker })
	w.replace(worker)
	if !w.heartbeats && w.pick(2, 3) == 0 {
		w.after(lostAfter, w.redeliver)
	}
}

func (w *world) pause(worker string) {
	w.tell("%s is paused", worker)
	for _, t := range w.tasks {
		if t.worker == worker {
			t.wakes = later(t.wakes, w.now.Add(3*lostAfter))
		}
	}
	w.replace(worker)
}

// replace has another worker take over, which reads what is pending.
func (w *world) replace(worker string) {
	w.seen.unheard = true
	if w.worker == worker {
		w.worker = w.id("w")
	}
	w.after(lostAfter, func() {
		for _, d := range w.offered {
			if w.turn.Decision(d.Number).Pending {
				w.carryOut(w.worker, d)
			}
		}
		if w.heartbeats {
			w.report(events.Event{Type: events.WorkerLost, Worker: worker})
		}
	})
}

func (w *world) after(d time.Duration, step func()) {
	w.tasks = append(w.tasks, &task{wakes: w.now.Add(d), steps: []func(){step}})
}

// report steps an event, acts on what it caused, and returns whether its claim holds.
func (w *world) report(e events.Event) (answer events.Answer) {
	e.Session, e.Turn, e.At = w.turn.Key.Session, w.turn.Key.Turn, w.now
	if w.err != nil {
		return answer
	}
	if w.log, w.err = w.rules.Step(w.turn, &e, w.log[:0]); w.err != nil {
		return answer
	}
	w.tellLog()
	w.turn.Answer(&answer, &e)
	for _, d := range answer.Decisions {
		if len(w.log) > 0 && d.Cause == e.Position {
			w.receive(d)
		}
	}
	return answer
}

func (w *world) named(worker string) string {
	if w.heartbeats {
		return worker
	}
	return ""
}

func (w *world) id(prefix string) string {
	w.ids++
	return prefix + strconv.Itoa(w.ids)
}

func (w *world) tell(format string, args ...any) {
	if w.story != nil {
		*w.story = append(*w.story, w.now.Format("15:04:05  ")+fmt.Sprintf(format, args...))
	}
}

func (w *world) tellLog() {
	if w.story == nil {
		return
	}
	for _, r := range w.log {
		switch {
		case r.Decision != nil:
			w.tell("    => %d %s (%s) %q", r.Decision.Number, r.Decision.Code(), r.Decision.Rule, w.turn.Decision(r.Decision.Number).Text)
		case r.Mark != nil && r.Mark.Kind != events.MarkAllow:
			w.tell("    -> %s %s%s %s", r.Mark.Kind, r.Mark.Timer, r.Mark.Outcome, r.Mark.Reason)
		case r.Event != nil:
			e := *r.Event
			e.Session, e.Turn, e.At, e.Address = "", "", time.Time{}, ""
			line, _ := events.Marshal(&e)
			w.tell("  %s", line)
		}
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
