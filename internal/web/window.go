package web

import (
	"strconv"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// windowSize keeps a page quick to open, however long its turn is.
const windowSize = 200

// A window is the stretch of a turn's events that a page shows.
type window struct {
	key                events.Key
	First, Last, Total int
}

// newWindow starts at from. With 0 it holds the end of the turn, where the
// verdict is reached and new events arrive.
func newWindow(key events.Key, from, total int) window {
	latest := max(1, total-windowSize+1)
	if from == 0 || from > latest {
		from = latest
	}
	return window{key, from, min(from+windowSize-1, total), total}
}

func (w window) steps(t *projector.Timeline) []projector.Step { return t.Steps[w.First-1 : w.Last] }

func (w window) holds(position int) bool { return w.First <= position && position <= w.Last }

// Partial reports whether any event is left out.
func (w window) Partial() bool { return w.Total > windowSize }

// From returns the address of the window that starts at position.
func (w window) From(position int) string {
	return TurnURL(w.key) + "&from=" + strconv.Itoa(max(1, position))
}

// Earlier returns the address of the window before.
func (w window) Earlier() string { return w.From(w.First - windowSize) }

// Later returns the address of the window after.
func (w window) Later() string { return w.From(w.Last + 1) }

// Latest returns the address of the window that follows the end of the turn.
func (w window) Latest() string { return TurnURL(w.key) }

// Link returns the address of an event, in this window if it is here.
func (w window) Link(position int) string {
	fragment := "#e" + strconv.Itoa(position)
	if w.holds(position) {
		return fragment
	}
	return w.From(position-windowSize/2) + fragment
}
