package codexprojector

import (
	"strconv"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// Early releases mark neither the start nor the end of a turn in their rollouts.
// There a turn starts at a user's message, each request to the model begins with
// a turn_context line, and token_count has no fixed place.

// steerWindow is how soon after a call's output a user's message joins the turn.
// One that comes later found the turn dead.
const steerWindow = 2 * time.Second

// unmarked is the state of a turn whose end has to be inferred.
type unmarked struct {
	// active is the time of the turn's latest line.
	active time.Time
	// contexts is set once a turn_context line has shown that they part the responses.
	contexts bool
	// usage is that of the request under way, which has been answered if it is set.
	usage events.Usage
	// shown is the latest message that Codex displayed, for want of a transcript.
	shown string
}

var noTurnMarks = events.Provenance{
	Evidence: EvidenceRollout,
	Caveat:   "This release of Codex records neither the end of a turn nor a provider's failure, so the end was inferred.",
}

// isContext reports whether a message with the role "user" is Codex's own.
func isContext(text string) bool {
	text = strings.TrimSpace(text)
	tag, _, closed := strings.Cut(text, ">")
	return closed && strings.HasPrefix(tag, "<") && strings.Contains(tag, "_") || strings.HasPrefix(text, "# AGENTS.md")
}

// running returns the latest turn, unless it has ended.
func (r *Rollout) running() *turn {
	if r.latest == nil || r.latest.ended {
		return nil
	}
	return r.latest
}

// prompt takes a user's message that no item records.
func (r *Rollout) prompt() {
	r.promptUnread = false
	t := r.running()
	if t == nil || t.unmarked != nil && !r.steers(t) {
		t = r.startUnmarked()
	}
	if t != nil {
		t.userMessage("")
	}
}

func (r *Rollout) steers(t *turn) bool {
	if t.review {
		return t.unmarked.shown == "" && !t.reviewed
	}
	return t.current != nil && t.current.calls > 0 && r.now.Sub(t.unmarked.active) <= steerWindow
}

func (r *Rollout) startUnmarked() *turn {
	// What a fork copies bears the time of the copy.
	r.inheriting = r.inheriting && r.now.Sub(r.began) < time.Second
	if r.inheriting {
		return nil
	}
	r.endUnmarked(true)
	r.turns++
	r.latest = r.start(r.session.id, "turn-"+strconv.Itoa(r.turns), "")
	r.latest.source, r.latest.unmarked = noTurnMarks, &unmarked{active: r.now}
	return r.latest
}

// request ends the response under way, since Codex asks for another. After an
// answer, that request is no part of the turn.
func (r *Rollout) request(t *turn) {
	u := t.unmarked
	switch s := t.current; {
	case s == nil:
	case s.calls == 0 && s.text != "":
		r.endUnmarked(true)
	default:
		s.awaited = 0
		t.boundary(u.usage)
	}
	u.usage, u.shown = events.Usage{}, ""
}

// endUnmarked ends the running turn at its last line, if that turn has no marks.
// One that shows no last response has failed if the thread has moved on.
func (r *Rollout) endUnmarked(movedOn bool) {
	t := r.running()
	if t == nil || t.unmarked == nil {
		return
	}
	now, u := r.now, t.unmarked
	defer func() { r.now = now }()
	r.now = u.active
	working := t.current != nil && t.current.calls > 0
	if !working && (t.current == nil || t.current.text == "") && u.shown != "" {
		t.say(u.shown, "")
	}
	switch answered := t.current != nil && t.current.text != ""; {
	case !working && (answered || u.usage != events.Usage{}):
		t.boundary(u.usage)
		t.complete()
	case movedOn:
		t.abandon()
	}
}
