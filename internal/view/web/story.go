package web

import (
	"cmp"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// A row is one event: what the model or its runtime did, and what the user saw of it.
type row struct {
	*projector.Step
	Elapsed  time.Duration
	URL      string
	Says     string
	Tone     string
	Inferred bool
	Wasted   bool
	Notes    []string
	Raw      excerpt
	// Text is what was written here and did not reach the user at this event.
	Text   excerpt
	Bubble *bubble
}

func newStory(t *projector.Timeline, w window, seen []*bubble) []row {
	subjects := make(map[subject]*projector.Span, len(t.Spans))
	for i := range t.Spans {
		s := &t.Spans[i]
		subjects[subject{s.Lane, s.Attempt, s.ID}] = s
	}
	rows := make([]row, 0, windowSize)
	for position := w.First; position <= w.Last; position++ {
		step := &t.Steps[position-1]
		e := step.Event
		shorten := func(text string) excerpt { return w.excerpt(text, position) }
		span := cmp.Or(subjects[subjectOf(e)], &projector.Span{})
		r := row{
			Step: step, Elapsed: e.At.Sub(t.Turn.Started), Says: describe(e, span), Tone: spanTone(span),
			Inferred: e.Provenance().Inferred, Wasted: span.Wasted && position == span.Start,
			Notes: markNotes(step.Marks), Raw: shorten(indented(e)), Bubble: seen[position-1], URL: w.permalink(position),
		}
		switch {
		case e.Type == events.ResponseEnded:
			r.Text = shorten(e.Text)
		case e.Type == events.AttemptEnded:
			r.Text = shorten(e.Error)
		case span.Lane == projector.LaneSend && position == span.Start && !visible(span):
			r.Text = shorten(span.Text)
		}
		rows = append(rows, r)
	}
	return rows
}

// subject names the span that an event is about.
type subject struct {
	lane        projector.Lane
	attempt, id string
}

func subjectOf(e *events.Event) subject {
	// An event's type is its lane, a dot and a verb.
	name, _, _ := strings.Cut(string(e.Type), ".")
	switch lane := projector.Lane(name); lane {
	case projector.LaneAttempt:
		return subject{lane, "", e.Attempt}
	case projector.LaneWait:
		return subject{lane, "", e.Wait}
	default:
		return subject{lane, e.Attempt, cmp.Or(e.Call, e.Send, e.Response)}
	}
}
