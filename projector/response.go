package projector

import (
	"cmp"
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

	usage        events.Usage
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
		r = &Response{ID: id, Start: t.position, afterRelease: a.Release != nil}
		a.responses.add(id, r)
		a.Response = r
	}
	return r
}

func (t *Turn) endResponse(r *Response, e *events.Event) {
	r.End, r.Stop, r.Text, r.usage = t.position, e.Stop, e.Text, e.Usage
	if e.Text != "" {
		t.texts = append(t.texts, positionedText{t.position, e.Text, true})
	}
	if e.Calls != nil && *e.Calls > 0 {
		r.Announced, t.work.done = *e.Calls, true
	}
	if r.Short() {
		i, _ := t.work.findShort(r)
		t.work.short = slices.Insert(t.work.short, i, r)
	}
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

// work is what the turn has done so far.
type work struct {
	done bool
	// effects counts the calls and inputs that a retry would repeat or lose.
	effects int
	// short holds the responses with unreported calls, in order of their start.
	short []*Response
}

func (w *work) findShort(r *Response) (int, bool) {
	return slices.BinarySearchFunc(w.short, r.Start, func(r *Response, start int) int { return cmp.Compare(r.Start, start) })
}

// DoneWork reports whether the turn had any tool, tool send or announced call.
func (t *Turn) DoneWork() bool { return t.work.done }

// HadEffects reports whether running the input again could repeat something.
func (t *Turn) HadEffects() bool { return t.work.effects > 0 || len(t.work.short) > 0 }
