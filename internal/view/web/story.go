package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// A row is one event: what the model or its runtime did, and what the user saw of it.
type row struct {
	*projector.Step
	Elapsed  time.Duration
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

// A bubble is a message in the user's conversation.
type bubble struct {
	Label, Tone string
	Text        excerpt
	FromUser    bool
	// At holds the events that it stands for.
	At []int
}

func newStory(t *projector.Timeline, w window) []row {
	subjects := make(map[subject]*projector.Span, len(t.Spans))
	arrivals := map[int]*projector.Span{} // by their end, which may be a timer's tick
	for i := range t.Spans {
		s := &t.Spans[i]
		subjects[subject{s.Lane, s.Attempt, s.ID}] = s
		if visible(s) {
			arrivals[s.End] = s
		}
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
			Notes: markNotes(step.Marks), Raw: shorten(indented(e)), Bubble: userBubble(e),
		}
		switch send := arrivals[position]; {
		case send != nil:
			r.Bubble = sendBubble(send, shorten(send.Text))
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

// maxEarlier is how many messages from before the window are recalled above it.
const maxEarlier = 3

// earlierBubbles returns the last messages that the user saw before the window.
func earlierBubbles(t *projector.Timeline, w window) (bubbles []*bubble) {
	for i := len(t.Spans) - 1; i >= 0 && len(bubbles) < maxEarlier; i-- {
		if s := &t.Spans[i]; visible(s) && s.End < w.First {
			b := sendBubble(s, w.excerpt(s.Text, s.End))
			b.Label += fmt.Sprint(" · event ", s.End)
			bubbles = append(bubbles, b)
		}
	}
	slices.Reverse(bubbles)
	return bubbles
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

// visible reports whether a send reached the source, or may have.
func visible(s *projector.Span) bool {
	return s.Seen || s.To == events.ToSource && unsure(s)
}

func unsure(s *projector.Span) bool {
	return s.Result == string(events.StatusUnknown) || s.Result == string(events.StatusPartial)
}

// userBubble returns what the user did at e, if anything. Events do not hold their words.
func userBubble(e *events.Event) *bubble {
	b := &bubble{Tone: "quiet", FromUser: true, At: []int{e.Position}}
	switch {
	case e.Type == events.TurnStarted && e.Expect != events.ExpectOptional:
		b.Label = "The user asks"
	case e.Type == events.InputAdded:
		b.Label = "The user writes again"
	case e.Type == events.TurnCancelled:
		b.Label = "The user stops the turn"
	default:
		return nil
	}
	return b
}

func sendBubble(s *projector.Span, text excerpt) *bubble {
	b := &bubble{Label: capital(sendName(s)), Tone: "quiet", Text: text, At: []int{s.Start, s.End}}
	switch {
	case !s.Seen:
		b.Label, b.Tone = b.Label+" · may have arrived", "doubt"
	case s.Suppressed != "":
		b.Label, b.Tone = b.Label+" · should not have been sent", "fault"
	case s.Reply:
		b.Label, b.Tone = b.Label+" · counts as the reply", "delivered"
	case s.Name == string(events.KindNotice):
		b.Tone = "notified"
	}
	return b
}
