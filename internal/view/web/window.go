package web

import (
	"fmt"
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
	// whole is the event whose texts are not shortened.
	whole int
}

// newWindow starts at from. With 0 it holds the end of the turn, where the
// verdict is reached and new events arrive.
func newWindow(key events.Key, from, whole, total int) window {
	latest := max(1, total-windowSize+1)
	if from == 0 || from > latest {
		from = latest
	}
	return window{key, from, min(from+windowSize-1, total), total, whole}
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

// link returns the address of an event, in this window if it is here.
func (w window) link(position int) string {
	if w.holds(position) {
		return fragment(position)
	}
	return w.permalink(position)
}

// permalink returns an address that shows an event however long the turn grows.
func (w window) permalink(position int) string {
	return w.From(position-windowSize/2) + fragment(position)
}

// evidenceLink is [window.link] for a decision's evidence, and keeps that decision lit.
func (w window) evidenceLink(position, decision int) string {
	if w.holds(position) {
		return fragment(position)
	}
	return w.From(position-windowSize/2) + "&decision=" + strconv.Itoa(decision) + fragment(position)
}

func fragment(position int) string { return "#e" + strconv.Itoa(position) }

// maxShownBytes is how much of a text or a raw event shows until more is asked for.
const maxShownBytes = 1500

// An excerpt is a text, or its beginning and the address of the whole.
type excerpt struct{ Text, WholeURL string }

func (w window) excerpt(text string, position int) excerpt {
	if len(text) <= maxShownBytes || position == w.whole {
		return excerpt{Text: text}
	}
	return excerpt{events.Clip(text, maxShownBytes), fmt.Sprintf("%s&whole=%d#e%[2]d", w.From(max(min(w.First, position), position-windowSize+1)), position)}
}
