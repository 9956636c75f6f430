package projector

import (
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// Response is one provider answer with the calls it made.
type Response struct {
	ID         string
	Start, End int
	// Stop is empty until it ends.
	Stop events.Stop
	Text string
	// Announced is how many calls it said it made, and Reported how many are known.
	Announced, Reported int
	// Calls counts those that are known by their part in a release.
	Calls [roleCount]int

	// Refused is a final of its own that was suppressed as a second reply.
	Refused *Send

	usage events.Usage
	// learned is the position of the last thing that the model knew of when it began.
	learned      int
	sends        int
	afterRelease bool
}

// Role is the part that a call plays in a release.
type Role uint8

// The values of Role.
const (
	// Ordinary is a call that is open, or whose result the model has yet to see.
	Ordinary Role = iota
	// Neutral neither causes a release nor stands in its way.
	Neutral
	// FinalSend is a final that was delivered or suppressed.
	FinalSend
	// TerminalTool finished ok and asked for the attempt to stop.
	TerminalTool
	roleCount
)

// Short reports whether the response announced calls that nobody has reported.
func (r *Response) Short() bool { return r.Reported < r.Announced }

func (t *Turn) mentionResponse(a *Attempt, id string) *Response {
	r := a.responses.get(id)
	if r == nil {
		r = &Response{ID: id, Start: t.position, afterRelease: a.Release != nil, learned: t.work.learned}
		a.responses.add(id, r)
		a.Response = r
		if !a.Refused {
			t.noteSeen(t.position)
		}
	}
	return r
}

func (t *Turn) endResponse(a *Attempt, e *events.Event) {
	r := t.mentionResponse(a, e.Response)
	r.End, r.Stop, r.Text, r.usage = t.position, e.Stop, e.Text, e.Usage
	t.keepText(e.Text, t.position, true)
	if class, _ := t.closingOf(r); class == Visible && t.Speaks(a) {
		t.noteAnswer(r.End)
	}
	if e.Calls != nil && *e.Calls > 0 {
		r.Announced, t.work.done = *e.Calls, true
	}
	if r.Short() {
		i, _ := t.work.findShort(r)
		t.work.short = slices.Insert(t.work.short, i, r)
	}
}

// Speaks reports whether an attempt's closing text is for the user.
func (t *Turn) Speaks(a *Attempt) bool {
	return t.Mode == events.ModeAutomatic || a.Purpose == events.PurposeFinalizer
}

// noteAnswer keeps an answer until a send carries it, so that no notice takes its place.
func (t *Turn) noteAnswer(position int) {
	t.delivery.written = position
	if t.Delivery() == events.DeliveryMissing && t.Latest != nil {
		t.Unsent = position
		t.withdraw(events.Fallback)
	}
}

// AnswerBesideHousekeeping returns the latest attempt's last response with
// visible text, if its calls were only housekeeping and no news has followed.
func (t *Turn) AnswerBesideHousekeeping() *Response {
	for _, entry := range slices.Backward(t.Latest.responses.list) {
		r := entry.item
		if r.Start <= t.News.Position || r.Short() || r.sends > 0 {
			return nil
		}
		if class, _ := Classify(r.Text, t.Expect()); class == Visible && r.Stop != events.StopError {
			return r
		}
	}
	return nil
}

// addCall counts a new tool or tool send, and returns the response that made it.
func (t *Turn) addCall(a *Attempt, response string) *Response {
	r := a.Response
	switch {
	case response != "":
		r = t.mentionResponse(a, response)
	case r == nil:
		if a.unannounced == nil {
			a.unannounced = &Response{Start: t.position}
		}
		r = a.unannounced
	}
	r.Reported++
	t.work.done = true
	if r.Reported == r.Announced {
		if i, found := t.work.findShort(r); found {
			t.work.short = slices.Delete(t.work.short, i, i+1)
		}
	}
	return r
}
