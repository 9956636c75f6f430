package partition_test

import (
	"errors"
	"fmt"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// worker is a part of a simulated runtime. It sends one request at a time, and
// sends it again until it hears the answer.
type worker struct {
	key    events.Key
	script [][]events.Event
	// sent counts the requests that were answered, so that a stale answer is ignored.
	sent int
}

// witness is what the runtime has been told about a turn.
type witness struct {
	acknowledged []events.Event
	decisions    []events.Decision
	// replies holds the finals that were granted and that will not fail.
	replies map[string]bool
	// carriers maps a decision to the attempt that may carry it out.
	carriers map[int]string
}

func (s *sim) spawn(key events.Key, script ...[]events.Event) {
	for _, request := range script {
		for i := range request {
			request[i].Session, request[i].Turn = key.Session, key.Turn
		}
	}
	s.workers = append(s.workers, &worker{key: key, script: script})
}

// startTurn adds a model loop and some rivals that each want to send the reply.
func (s *sim) startTurn() {
	key := events.Key{Session: fmt.Sprint("s", s.IntN(3)), Turn: fmt.Sprint("t", len(s.keys))}
	s.keys, s.told[key] = append(s.keys, key), &witness{replies: map[string]bool{}, carriers: map[int]string{}}
	start := events.Event{Type: events.TurnStarted, Mode: pick(s, events.ModeAutomatic, events.ModeToolOnly)}
	loop := append([]events.Event{start, {Type: events.AttemptStarted, Attempt: "main"}}, s.attempt("main")...)
	var script [][]events.Event
	for request := range slices.Chunk(loop, 1+s.IntN(4)) {
		script = append(script, request)
	}
	s.spawn(key, script...)
	for i := range s.IntN(4) {
		id := fmt.Sprint(pick(s, "good", "good", "failing"), i)
		s.spawn(key, []events.Event{{Type: events.SendStarted, Send: id, Final: new(true), Text: "Done."}})
	}
}

// attempt returns what an attempt does after its start. Some never end.
func (s *sim) attempt(id string) (history []events.Event) {
	for i := range s.IntN(4) {
		step := events.Event{Type: events.ToolFinished, Attempt: id, Response: fmt.Sprint("r", i), Call: fmt.Sprint("c", i), Status: events.StatusOK}
		if s.percent(40) {
			step = events.Event{
				Type: events.SendFinished, Attempt: id, Response: step.Response, Send: step.Call,
				Final: new(false), Text: "Step " + step.Call, Status: events.StatusDelivered,
			}
		}
		history = append(history, events.Event{Type: events.ResponseEnded, Attempt: id, Response: step.Response, Stop: events.StopToolUse, Calls: new(1)}, step)
	}
	if s.percent(20) {
		return history
	}
	return append(history,
		events.Event{Type: events.ResponseEnded, Attempt: id, Response: "last", Stop: events.StopStop, Text: pick(s, "", "Done.")},
		events.Event{Type: events.AttemptEnded, Attempt: id, Status: pick(s, events.StatusOK, events.StatusOK, events.StatusError), Retryable: true})
}

func pick[T any](s *sim, choices ...T) T { return choices[s.IntN(len(choices))] }

// request is a worker's request on its way to some node.
type request struct {
	*worker
	number int
	// started is true if the turn's start was acknowledged before this was sent.
	started bool
}

// takeAnswer checks every answer, also one that the worker never gets.
func (s *sim) takeAnswer(r request, answer events.Answer, err error) {
	sent, told := r.script[r.number], s.told[r.key]
	switch {
	case s.deleted(r.key):
		r.sent = len(r.script) // Its id may have begun another turn, which only has to end.
		return
	case errors.Is(err, events.ErrUnknownTurn) && r.started:
		s.fail(errLost, "turn %v is unknown after its start was acknowledged", r.key)
	case err != nil && !errors.Is(err, events.ErrUnknownTurn) && !errors.Is(err, events.ErrUnavailable):
		s.fail(errRefused, "%v", err)
	}
	if err != nil {
		return
	}
	told.acknowledged, told.decisions = append(told.acknowledged, sent...), append(told.decisions, answer.Decisions...)
	claim := sent[0]
	granted := len(answer.Granted) > 0
	switch {
	case granted && claim.Decision != 0:
		if other, ok := told.carriers[claim.Decision]; ok && other != claim.Attempt {
			s.fail(errGrantedTwice, "attempts %s and %s both carry out decision %d of %v", other, claim.Attempt, claim.Decision, r.key)
		}
		told.carriers[claim.Decision] = claim.Attempt
	case granted && claim.Send != "" && !failing(claim.Send):
		if told.replies[claim.Send] = true; len(told.replies) > 1 {
			s.fail(errGrantedTwice, "turn %v has the replies %v", r.key, told.replies)
		}
	}
	if r.number == r.sent && !s.fault() {
		r.sent++
		s.act(r.key, claim, granted, answer.Decisions)
	}
}

func failing(send string) bool { return send[0] == 'f' }

// act does what an answer allows or asks for, though not always.
func (s *sim) act(key events.Key, claim events.Event, granted bool, decisions []events.Decision) {
	switch {
	case !granted || s.percent(10):
	case claim.Decision != 0:
		if history := s.attempt(claim.Attempt); len(history) > 0 {
			s.spawn(key, history)
		}
	case claim.Send == "":
	case failing(claim.Send):
		s.spawn(key, []events.Event{{Type: events.SendFinished, Send: claim.Send, Status: events.StatusFailed, Retryable: true}})
	default:
		s.spawn(key, []events.Event{{Type: events.SendFinished, Send: claim.Send, Status: events.StatusDelivered}})
	}
	for _, d := range decisions {
		for rival := range s.IntN(3) {
			switch id := fmt.Sprintf("d%d-%d", d.Number, rival); d.Kind {
			case events.Finalize, events.Continue, events.Retry:
				s.spawn(key, []events.Event{{Type: events.AttemptStarted, Attempt: id, Decision: d.Number}})
			case events.Deliver:
				s.spawn(key, []events.Event{{Type: events.SendStarted, Send: id, Final: new(true), Text: d.Text}})
			default:
			}
		}
	}
}
