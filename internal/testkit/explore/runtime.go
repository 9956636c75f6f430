package explore

import (
	"slices"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// receive is the runtime hearing of a decision.
func (w *world) receive(d events.Decision) {
	w.seen.alerted = w.seen.alerted || d.NeedsOperator() && d.Reason != events.ReasonStalled
	switch d.Kind {
	case events.Release, events.Cancel:
		for _, r := range w.runs {
			if r.id == d.Attempt {
				r.interrupt(w.now)
			}
		}
	case events.Suppress, events.Alert, events.Close:
	default:
		w.offered = append(w.offered, d)
		w.carryOut(w.worker, d)
		if w.pick(2, 8) == 1 {
			w.tell("a second worker takes decision %d, at once or late", d.Number)
			d.After = later(d.After, w.now.Add(time.Duration(w.pick(2, 2))*time.Minute))
			w.carryOut(w.id("w"), d)
		}
	}
}

func (w *world) carryOut(worker string, d events.Decision) {
	t := &task{worker: worker, wakes: d.After}
	own := events.Event{Decision: d.Number, Address: d.Address, Replaces: d.Replaces}
	switch d.Kind {
	case events.Finalize, events.Continue, events.Retry, events.FollowUp:
		w.startAttempt(worker, "", d)
		return
	case events.Deliver:
		own.Final = new(true)
		w.send(t, own, d.Text)
	case events.Fallback:
		own.Kind = events.KindNotice
		w.send(t, own, apology)
	case events.StatusLine:
		own.Final = new(false)
		w.send(t, own, "working")
	case events.Retract:
		t.next(func() {
			w.tell("chat: %s is deleted", d.Send)
			w.chat.remove(d.Send)
			w.report(events.Event{Type: events.SendFinished, Send: d.Send, Status: events.StatusRetracted})
		})
	case events.Reconcile:
		t.next(func() { w.reconcile(d) })
	case events.Requeue:
		t.next(func() { w.requeue(d.Input) })
	default:
	}
	w.tasks = append(w.tasks, t)
}

// reconcile looks in the chat, if it can. While the sender may yet post, it cannot tell,
// and like a real client it drops a decision that is no longer pending.
func (w *world) reconcile(d events.Decision) {
	posting := slices.ContainsFunc(w.tasks, func(t *task) bool { return len(t.steps) > 0 && w.chat.posting[d.Send] == t })
	if posting || !w.turn.Decision(d.Number).Pending || w.pick(2, 2) == 1 {
		w.seen.doubted = true
		return
	}
	e := events.Event{Type: events.SendFinished, Attempt: d.Attempt, Send: d.Send, Status: events.StatusFailed, Retryable: true}
	if w.chat.has(d.Send) {
		e.Status = events.StatusDelivered
	}
	w.report(e)
}

// requeue gives an input a turn of its own, which is another history.
func (w *world) requeue(input string) {
	if i := slices.Index(w.waiting, input); i >= 0 {
		w.waiting = slices.Delete(w.waiting, i, i+1)
		w.seen.requeued++
		w.report(events.Event{Type: events.InputRequeued, Input: input})
	}
}

// send cuts a text at its spaces, and claims and posts each part in turn. It
// stops at a refusal or a failure.
func (w *world) send(t *task, e events.Event, text string) {
	parts := strings.Fields(text)
	e.Worker = w.named(t.worker)
	numbered := func(i int) events.Event {
		part := e
		part.Send, part.Text = w.id("s"), parts[i]
		if !w.unnumbered {
			part.Part, part.Parts = i+1, len(parts)
		}
		if i > 0 {
			if part.Replaces = ""; w.unnumbered {
				part.Decision = 0
			}
		}
		return part
	}
	var claim func(i int)
	claim = func(i int) {
		if i == len(parts) {
			return
		}
		part := numbered(i)
		part.Type = events.SendStarted
		answer := w.report(part)
		if !slices.ContainsFunc(answer.Decisions, func(d events.Decision) bool { return d.Reason == events.ReasonWorkerLost }) {
			w.seen.offer(part.Text)
		}
		if !slices.Contains(answer.Granted, part.Send) {
			if slices.ContainsFunc(answer.Decisions, func(d events.Decision) bool { return d.Reason == events.ReasonAlreadySent }) {
				t.next(func() { claim(i + 1) })
			}
			return
		}
		w.chat.begin(part, t)
		var result events.Event
		p := &post{send: part, input: w.model.input, call: w.seen.calls, offers: w.seen.offers}
		t.next(func() { result = w.post(p) }, func() {
			if p.traceable = result.Status == events.StatusDelivered; result.Status == events.StatusFailed {
				w.chat.trace(part.Replaces, true)
			}
			if w.report(result); result.Status == events.StatusDelivered {
				t.next(func() { claim(i + 1) })
				return
			}
			for i++; i < len(parts) && !w.unnumbered; i++ {
				rest := numbered(i)
				rest.Type, rest.Status, rest.Retryable = events.SendFinished, events.StatusFailed, result.Retryable
				w.report(rest)
				w.seen.offer(rest.Text)
			}
		})
	}
	t.next(func() { claim(0) })
}
