package settlement_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// run steps one turn as the service would, with a clock that the test moves.
type run struct {
	t        *testing.T
	turn     *projector.Turn
	policies *settlement.Policies
	log      []events.Record
	now      time.Time

	// What the script below fills in for an event.
	attempt, response, last string
	ids, checked            int
	answer                  events.Answer
}

func newRun(t *testing.T, policy string) *run {
	t.Helper()
	policies, err := settlement.ParsePolicies([]byte(policy))
	if err != nil {
		t.Fatal(err)
	}
	return &run{t: t, policies: policies, now: time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)}
}

// at steps an event at its own time, after any deadlines before it.
func (r *run) at(e events.Event) (answer events.Answer) {
	if r.turn == nil {
		r.turn = projector.New(e.Key())
	}
	r.pass(e.At.Sub(r.now))
	r.step(&e)
	r.turn.Answer(&answer, &e)
	return answer
}

func (r *run) pass(d time.Duration) {
	r.now = r.now.Add(d)
	for range 1000 {
		due, armed := settlement.Deadline(r.turn)
		if !armed || due.After(r.now) {
			return
		}
		r.step(&events.Event{Type: events.Tick, Session: r.turn.Key.Session, Turn: r.turn.Key.Turn, At: due})
	}
	r.t.Fatalf("timers never stop: %s", r.codes())
}

func (r *run) step(e *events.Event) {
	var err error
	if r.log, err = settlement.Step(r.turn, e, r.policies, r.log); err != nil {
		r.t.Fatal(err)
	}
}

func (r *run) codes() string { return codesOf(r.turn.View().Decisions) }

func codesOf(decisions []events.Decision) string {
	var codes []string
	for _, d := range decisions {
		codes = append(codes, d.Code())
	}
	return strings.Join(codes, " ")
}

// A line of a script reports one or more events.
type line func(*run)

var (
	automatic = events.Event{}
	toolOnly  = events.Event{Mode: events.ModeToolOnly}
	optional  = events.Event{Expect: events.ExpectOptional}
)

// given leaves out the status line, which would come before every long timer.
func given(t *testing.T, start events.Event, lines ...line) *run {
	t.Helper()
	return givenPolicy(t, `status_after = "0s"`, start, lines...)
}

func givenPolicy(t *testing.T, policy string, start events.Event, lines ...line) *run {
	t.Helper()
	start.Type = events.TurnStarted
	r := newRun(t, policy).when(say(start), attempt(events.Event{})).when(lines...)
	r.checked = r.turn.Decided()
	return r
}

func (r *run) when(lines ...line) *run {
	for _, l := range lines {
		l(r)
	}
	return r
}

// then checks the decisions made since the last check.
func (r *run) then(want string) *run {
	r.t.Helper()
	if got := codesOf(r.turn.View().Decisions[r.checked:]); got != want {
		r.t.Errorf("decided %q, want %q", got, want)
	}
	r.checked = r.turn.Decided()
	return r
}

func (r *run) lastDecision() events.Decision { return r.turn.Decision(r.turn.Decided()) }

func (r *run) id() string {
	r.ids++
	r.last = fmt.Sprint("id", r.ids)
	return r.last
}

func say(e events.Event) line {
	return func(r *run) {
		e.Session, e.Turn, e.At = "chat", "turn", r.now
		r.answer = r.at(e)
	}
}

func quiet(d time.Duration) line { return func(r *run) { r.pass(d) } }

func attempt(e events.Event) line {
	return func(r *run) {
		r.attempt = r.id()
		e.Type, e.Attempt = events.AttemptStarted, r.attempt
		r.when(say(e))
	}
}

func ended(e events.Event) line {
	return func(r *run) {
		e.Type, e.Attempt = events.AttemptEnded, r.attempt
		r.when(say(e))
	}
}

func end(status events.Status) line { return ended(events.Event{Status: status}) }

func response(calls ...line) line {
	return func(r *run) {
		r.response = r.id()
		r.when(say(events.Event{Type: events.ResponseEnded, Attempt: r.attempt, Response: r.response, Stop: events.StopToolUse, Calls: new(len(calls))}))
		r.when(calls...)
	}
}

func lastResponse(stop events.Stop, text string) line {
	return func(r *run) {
		r.when(say(events.Event{Type: events.ResponseEnded, Attempt: r.attempt, Response: r.id(), Stop: stop, Text: text}))
	}
}

// stop ends the model's last response with a closing text, and then the attempt.
func stop(text string) line {
	return func(r *run) { r.when(lastResponse(events.StopStop, text), end(events.StatusOK)) }
}

// tool starts a tool and, given a status, finishes it.
func tool(effect events.Effect, status events.Status) line {
	return func(r *run) {
		e := events.Event{Type: events.ToolStarted, Attempt: r.attempt, Call: r.id(), Name: "exec", Effect: effect}
		if r.when(say(e)); status != "" {
			e.Type, e.Status = events.ToolFinished, status
			r.when(say(e))
		}
	}
}

func work() line { return tool(events.EffectWrite, events.StatusOK) }

// own claims a send of the runtime's and, if e has a status, finishes it.
func own(e events.Event) line {
	return func(r *run) {
		claim := e
		claim.Type, claim.Send, claim.Status = events.SendStarted, r.id(), ""
		if r.when(say(claim)); e.Status != "" {
			e.Type, e.Send = events.SendFinished, claim.Send
			r.when(say(e))
		}
	}
}

func send(e events.Event) line {
	return func(r *run) {
		e.Attempt = r.attempt
		r.when(own(e))
	}
}

func progress() line {
	return send(events.Event{Final: new(false), Text: "Started.", Status: events.StatusDelivered})
}

func final(text string, status events.Status) events.Event {
	return events.Event{Final: new(true), Text: text, Status: status, Retryable: true}
}

func notice(status events.Status) line {
	return own(events.Event{Kind: events.KindNotice, Status: status, Retryable: true})
}

// finish gives the last own send another ending.
func finish(status events.Status) line {
	return func(r *run) {
		r.when(say(events.Event{Type: events.SendFinished, Send: r.last, Status: status, Retryable: true}))
	}
}
