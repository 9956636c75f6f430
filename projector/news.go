package projector

import (
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// News is something that the model may have learned.
type News struct {
	Position int
	Type     events.Type
	// Name is the tool's, and Status how the tool or send finished.
	Name   string
	Status events.Status
}

// learn notes news of the world, as against the failure of a message to the user.
func (t *Turn) learn(n News) {
	t.work.learned = t.position
	t.noteNews(n)
}

func (t *Turn) noteNews(n News) {
	n.Position = t.position
	t.News = n
	if t.Latest != nil {
		t.Latest.Repeats = 0
	}
	if r := t.Reply; r != nil && r.Promoted != "" && r.Overtaken == 0 {
		r.Overtaken = t.position
	}
}

// NewsAfterClose reports whether the model may have learned anything since the turn closed.
func (t *Turn) NewsAfterClose() bool { return t.Closure != nil && t.News.Position > t.Closure.Position }

// Fresh reports whether the model wrote a tool send knowing all that it knows
// now, and all that it is about to learn. An own send is never fresh.
func (t *Turn) Fresh(s *Send) bool {
	return !s.Own() && !t.NewsSince(s) && t.Unreported(s) == nil && (t.Latest == nil || t.Latest.OpenTools == 0)
}

// KnowsMore reports whether the model may have learned anything between writing
// one response and a later one. That a message to the user failed does not
// count, since it tells the model nothing which the user needs.
func (t *Turn) KnowsMore(later, earlier *Response) bool {
	unreported := func(r *Response) bool { return earlier.Start <= r.Start && r.Start < later.Start }
	return later.learned >= earlier.Start || slices.ContainsFunc(t.work.short, unreported)
}

// NewsSince reports whether there has been news since a tool send's response
// began. Its text was written by then, so work beside it counts as work after it.
func (t *Turn) NewsSince(s *Send) bool { return t.News.Position >= s.Response.Start }

// Unreported returns a response, the tool send's own or a later one, that has
// calls nobody has reported. It is nil if there is none.
func (t *Turn) Unreported(s *Send) *Response {
	if n := len(t.work.short); n > 0 && t.work.short[n-1].Start >= s.Response.Start {
		return t.work.short[n-1]
	}
	return nil
}
