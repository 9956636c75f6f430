package projector

import (
	"cmp"
	"errors"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// Timeline is a turn laid out for people: what each event led to, and how long
// each thing lasted.
type Timeline struct {
	Turn events.Turn
	// Steps has one entry per event: the event at position n is Steps[n-1].
	Steps []Step
	// Spans are in order of start.
	Spans []Span
}

// Step is one event with everything that followed from it.
type Step struct {
	Event *events.Event
	Marks []events.Mark
	// Decisions are whole, and pending as of the end of the log.
	Decisions   []events.Decision
	Transitions []Transition
	// News is true if the model may have learned something here.
	News bool
	// Delivery is as it stood after the step.
	Delivery events.Delivery
}

// Transition is one move of an attempt's machine.
type Transition struct {
	Attempt  string
	From, To events.State
}

// Lane says what kind of thing a span is.
type Lane string

// The values of Lane.
const (
	LaneAttempt  Lane = "attempt"
	LaneResponse Lane = "response"
	LaneTool     Lane = "tool"
	LaneSend     Lane = "send"
	LaneWait     Lane = "wait"
)

// Span is one attempt, response, tool, send or wait.
type Span struct {
	Lane Lane
	ID   string
	// Attempt and Response are what it belongs to, if anything.
	Attempt, Response string
	// Start and End are positions. End is 0 while it is open.
	Start, End int
	// Name is an attempt's purpose, a tool's name, or a send's or wait's kind.
	Name string
	// Result is its status, or a response's stop.
	Result string
	Text   string

	// Effect is a tool's.
	Effect events.Effect
	// Usage is a response's. Wasted is true if that call could change nothing.
	Usage  events.Usage
	Wasted bool

	// The rest are a send's. Seen is true if it was delivered to the source, and
	// Reply if it counts as the turn's reply.
	To          events.To
	Final       *bool
	Suppressed  events.Reason
	Seen, Reply bool
	Part, Parts int
	// Replaced is true of a draft that a later send took over, and StatusLine of
	// a send that carries out a status decision.
	Replaced, StatusLine bool
}

// BuildTimeline folds the whole log of one turn, or a prefix of it that ends
// before an event.
func BuildTimeline(log []events.Record) (*Timeline, error) {
	if len(log) == 0 {
		return nil, errors.New("build a timeline: the log is empty")
	}
	var steps []Step
	t := New(log[0].Key())
	t.onTransition = func(move Transition) {
		step := &steps[len(steps)-1]
		step.Transitions = append(step.Transitions, move)
	}
	for _, r := range log {
		if r.Event != nil {
			steps = append(steps, Step{Event: r.Event})
		}
		if err := t.Apply(r); err != nil {
			return nil, err
		}
		step := &steps[len(steps)-1]
		step.News, step.Delivery = t.News.Position == t.position, t.Delivery()
		if r.Mark != nil {
			step.Marks = append(step.Marks, *r.Mark)
		}
	}
	view := t.View()
	for _, d := range view.Decisions {
		steps[d.Cause-1].Decisions = append(steps[d.Cause-1].Decisions, d)
	}
	return &Timeline{Turn: view, Steps: steps, Spans: t.spans()}, nil
}

func (t *Turn) spans() []Span {
	var spans []Span
	for a := range t.attempts.all {
		spans = append(spans, Span{Lane: LaneAttempt, ID: a.ID, Start: a.Start, End: a.End, Name: string(a.Purpose), Result: string(a.Status)})
		for r := range a.responses.all {
			spans = append(spans, Span{
				Lane: LaneResponse, ID: r.ID, Attempt: a.ID, Start: r.Start, End: r.End,
				Result: string(r.Stop), Text: r.Text, Usage: r.usage, Wasted: a.wasted(r),
			})
		}
		for c := range a.tools.all {
			spans = append(spans, Span{
				Lane: LaneTool, ID: c.ID, Attempt: a.ID, Response: c.Response.ID, Start: c.Start, End: c.End,
				Name: c.Name, Result: string(c.Status), Effect: c.Effect,
			})
		}
		for s := range a.sends.all {
			spans = append(spans, t.sendSpan(s))
		}
	}
	for s := range t.ownSends.all {
		spans = append(spans, t.sendSpan(s))
	}
	for w := range t.waits.all {
		spans = append(spans, Span{Lane: LaneWait, ID: w.ID, Start: w.Start, End: w.End, Name: string(w.Kind)})
	}
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	return spans
}

func (t *Turn) sendSpan(s *Send) Span {
	span := Span{
		Lane: LaneSend, ID: s.ID, Attempt: s.AttemptID(), Start: s.Start, End: s.End,
		Name: string(s.Kind), Result: string(s.Status), Text: s.Text,
		To: s.To, Final: s.Final, Suppressed: s.Suppressed,
		Part: s.Part, Parts: s.Parts, Replaced: s.replaced(), StatusLine: s.IsStatusLine(),
		Seen: s.Delivered() && s.To == events.ToSource, Reply: t.Reply != nil && (t.Reply.Send == s || t.IsPart(s)),
	}
	if !s.Own() {
		span.Response = s.Response.ID
	}
	return span
}
