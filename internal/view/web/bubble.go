package web

import (
	"fmt"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// A bubble is a message in the user's conversation.
type bubble struct {
	Label, Tone string
	Text        excerpt
	FromUser    bool
	// Gone is true of a draft that was taken over or taken down.
	Gone bool
	// At holds the events that it stands for.
	At []int
}

// bubbles returns what the user did or saw at each event. Most entries are nil.
func bubbles(t *projector.Timeline, w window) []*bubble {
	all := make([]*bubble, len(t.Steps))
	for i := range t.Steps {
		all[i] = userBubble(t.Steps[i].Event)
	}
	for i := range t.Spans {
		if s := &t.Spans[i]; visible(s) {
			all[s.End-1] = sendBubble(s, w.excerpt(s.Text, s.End)) // Its end may be a timer's tick.
		}
	}
	return all
}

// maxEarlier is how many messages from before the window are recalled above it.
const maxEarlier = 3

// earlierBubbles returns the last messages that the user saw before the window.
func earlierBubbles(all []*bubble, w window) (earlier []*bubble) {
	for i := w.First - 2; i >= 0 && len(earlier) < maxEarlier; i-- {
		if b := all[i]; b != nil && !b.FromUser {
			b.Label += fmt.Sprint(" · event ", i+1)
			earlier = append(earlier, b)
		}
	}
	slices.Reverse(earlier)
	return earlier
}

// visible reports whether a send reached the source, or may have.
func visible(s *projector.Span) bool {
	return s.Seen || s.To == events.ToSource && (unsure(s) || s.Result == string(events.StatusRetracted))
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
	case s.Result == string(events.StatusRetracted):
		b.Label, b.Gone = b.Label+" · taken down", true
	case s.Replaced:
		b.Label, b.Gone = b.Label+" · replaced", true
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
