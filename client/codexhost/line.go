package codexhost

import (
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// slot is a turn's place in its session's line. It lasts while anything holds it.
type slot struct {
	key     events.Key
	session *session
	// first is closed when the turn has the thread to itself.
	first chan struct{}

	// Host.mu guards the rest.
	holds   [2]int
	changed chan struct{} // closed and replaced when a hold is given up
	sampled string        // a finalizer's answer that the thread lacks
}

// hold is a reason for a turn to keep its place.
type hold int

const (
	asWaiter hold = iota // something waits for its close
	asWork               // an attempt or a decision is under way
)

func (t *slot) isFirst() bool {
	select {
	case <-t.first:
		return true
	default:
		return false
	}
}

func (h *Host) enter(key events.Key, as hold) *slot {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.sessionNamed(key.Session)
	s.idle.Stop()
	at := slices.IndexFunc(s.line, func(t *slot) bool { return t.key == key })
	if at < 0 {
		at = len(s.line)
		s.line = append(s.line, &slot{key: key, session: s, first: make(chan struct{}), changed: make(chan struct{})})
		if at == 0 {
			close(s.line[0].first)
		}
	}
	s.line[at].holds[as]++
	return s.line[at]
}

func (h *Host) leave(t *slot, as hold) {
	h.mu.Lock()
	defer h.mu.Unlock()
	t.holds[as]--
	close(t.changed)
	t.changed = make(chan struct{})
	if t.holds != [2]int{} {
		return
	}
	s := t.session
	s.line = slices.DeleteFunc(s.line, func(other *slot) bool { return other == t })
	if len(s.line) == 0 {
		h.startIdling(s)
	} else if t.isFirst() {
		close(s.line[0].first)
	}
}
