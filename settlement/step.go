// Package settlement decides: it judges claims, releases attempts, settles turns
// and fires timers.
//
// It is pure. It sees time only in events, and it changes a turn only by folding
// the records that it returns. So the same events under the same policy always
// give the same decisions, and folding those records again gives the same turn.
//
// Each decision comes from a named row of one of the lists in rule.go and
// timer.go, and docs/rules.md explains the rows in the same order.
package settlement

import (
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// Step folds one valid event into a turn and decides what follows. It appends to
// log the event, then the marks and decisions that it caused.
//
// The caller sets e.At. Step sets e.Position and e.Refused, and keeps e.At from
// going backwards. A repeat appends nothing and gets its original's position.
//
// An [*events.Error] is a refusal, and nothing has changed. After any other
// error the turn must be thrown away.
func Step(t *projector.Turn, e *events.Event, policies *Policies, log []events.Record) ([]events.Record, error) {
	return rules.step(t, e, policies, log)
}

func (b *rulebook) step(t *projector.Turn, e *events.Event, policies *Policies, log []events.Record) ([]events.Record, error) {
	if position, repeat := t.Repeats(e); repeat {
		e.Position = position
		return log, nil
	}
	var policy *events.Policy
	if t.Len() == 0 {
		if e.Type != events.TurnStarted {
			return log, UnknownTurn(t.Key)
		}
		var err error
		if policy, err = policies.lookup(e.Policy); err != nil {
			return log, err
		}
	}
	e.Position = t.Len() + 1
	if e.At.Before(t.Now) {
		e.At = t.Now
	}

	// An attempt is judged against the turn as it was, and its event carries the verdict.
	s := step{Turn: t, book: b, event: e, log: log}
	e.Refused = e.Attempt != "" && t.Attempt(e.Attempt) == nil && s.first(b.admission)
	s.record(events.Record{Event: e})
	if policy != nil {
		s.mark(events.Mark{Kind: events.MarkPolicy, Policy: policy})
	}
	if s.err == nil {
		s.react()
	}
	return s.log, s.err
}

// UnknownTurn is the refusal of an event whose turn has not started. Guessing
// the turn's mode could post text that was meant to stay private.
func UnknownTurn(key events.Key) *events.Error {
	err := events.Errorf(events.ErrUnknownTurn, "turn %q of session %q has not started; report turn.started first", key.Turn, key.Session)
	err.Field = "turn"
	return err
}

// step is the work on one event. Each record is folded as it is made, so a rule
// sees what the rules before it did.
type step struct {
	*projector.Turn
	book  *rulebook
	event *events.Event
	// attempt and send are those that the event names, if it names any.
	attempt *projector.Attempt
	send    *projector.Send
	// rule names the row in hand.
	rule string
	// refusal is the cancel of a new attempt, until its event has been folded.
	refusal *events.Decision

	log []events.Record
	err error
}

func (s *step) react() {
	e := s.event
	if e.Attempt != "" {
		s.attempt = s.Attempt(e.Attempt)
		s.refuseAttempt()
		s.first(s.book.adoption)
	}
	if e.Send != "" {
		s.send = s.Send(e.Attempt, e.Send)
		s.judge()
	}
	if e.Type == events.Tick {
		s.fire()
	}
	if !s.Open() {
		s.first(s.book.revival)
	}
	s.proceed()
	if !s.Open() {
		s.each(s.book.afterClose)
	}
}

// proceed takes the turn on to whatever it has to wait for next.
func (s *step) proceed() {
	s.each(s.book.reactions)
	switch s.Phase {
	case events.PhaseRunning:
		s.first(s.book.release)
	case events.PhaseSettling:
		s.first(s.book.settlement)
	default:
	}
}

func (s *step) record(r events.Record) {
	if s.err == nil {
		s.log = append(s.log, r)
		s.err = s.Apply(r)
	}
}

func (s *step) mark(m events.Mark) bool {
	m.Session, m.Turn, m.Time = s.Key.Session, s.Key.Turn, s.Now
	s.record(events.Record{Mark: &m})
	return true
}

func (s *step) markSend(kind events.MarkKind, send *projector.Send, reason events.Reason) bool {
	return s.mark(events.Mark{Kind: kind, Attempt: send.AttemptID(), Send: send.ID, Reason: reason})
}

// decide logs a decision. The event in hand is always part of its evidence, and
// positions of things that never happened are dropped.
func (s *step) decide(d events.Decision) bool {
	d.Session, d.Turn, d.Runtime, d.Time, d.Cause = s.Key.Session, s.Key.Turn, s.Runtime, s.Now, s.Len()
	d.Number, d.Rule = s.Decided()+1, s.rule
	d.ID = events.DecisionID(events.Key{Session: s.Key.Session, Turn: s.Key.Turn + s.Salt}, d.Number)
	d.Evidence = slices.DeleteFunc(append(d.Evidence, d.Cause), func(position int) bool { return position == 0 })
	slices.Sort(d.Evidence)
	d.Evidence = slices.Compact(d.Evidence)
	s.record(events.Record{Decision: &d})
	return true
}

// because starts a decision.
func because(kind events.DecisionKind, reason events.Reason, explanation string, evidence ...int) events.Decision {
	return events.Decision{Kind: kind, Reason: reason, Explanation: explanation, Evidence: evidence}
}
