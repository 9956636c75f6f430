package codexprojector

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/loose"
)

var errNoSession = errors.New("a Codex rollout starts with a session_meta line that names its thread; use the whole file")

// Rollout translates the lines of a session file, or of several that follow
// each other. A session is a thread, and a turn has one attempt.
type Rollout struct {
	tracker
	line    rolloutLine
	session *thread
	began   time.Time // of the session's file
	latest  *turn
	turns   int // how many turns of the session had no id
	// legacy history has no items, only the transcript.
	legacy bool
	// inheriting is set while a fork's file repeats the history of its parent.
	inheriting bool
	// promptUnread is set while only the transcript has shown a user's message.
	promptUnread bool
}

// NewRollout returns a translator for session files.
func NewRollout(o Options) *Rollout { return &Rollout{tracker: newTracker(o)} }

// Translate takes the next line and returns the events that it causes. The
// slice is valid until the next call; the events are the caller's. A line that
// cannot be read is an error and changes nothing.
func (r *Rollout) Translate(line []byte) ([]*events.Event, error) {
	l := &r.line
	defer func() { *l = rolloutLine{} }()
	if err := l.decode(line); err != nil {
		return nil, err
	}
	p := &l.Payload
	if l.Type == lineSession && p.ID == "" || l.Type != lineSession && r.session == nil {
		return nil, errNoSession
	}
	if l.Timestamp.Present() {
		now, err := events.ParseTime(strings.Trim(string(l.Timestamp), `"`))
		if err != nil {
			return nil, fmt.Errorf("timestamp: %w", err)
		}
		r.now = now
	}
	switch l.Type {
	case lineSession:
		r.startSession(l)
	case lineContext:
		r.session.model = p.Model
		if t := r.running(); t != nil && t.unmarked != nil {
			t.unmarked.contexts = true
			r.request(t)
		}
	case lineEvent:
		r.event(p)
	case lineResponseItem:
		r.responseItem(l)
	case lineCompacted:
		r.compacted()
	}
	return r.take(), nil
}

// Flush returns what is held back. Call it at the end of a file. A turn that
// the file leaves running stays open.
func (r *Rollout) Flush() []*events.Event {
	r.endUnmarked(false)
	return r.tracker.Flush()
}

func (r *Rollout) startSession(l *rolloutLine) {
	p := &l.Payload
	copied := r.inheriting && string(l.Ordinal) != "0"
	if copied || r.session != nil && r.session.id == p.ID && r.latest != nil && r.latest.unmarked != nil {
		return
	}
	r.endUnmarked(false)
	r.session, r.began, r.latest, r.turns, r.promptUnread = r.thread(p.ID), r.now, nil, 0, false
	r.session.child = p.Parent != "" || isSubAgent(p.Source)
	r.legacy, r.inheriting = p.HistoryMode != "paginated", p.ForkedFrom != ""
}

// older reports whether one id was made before another. Codex's ids are version
// 7 UUIDs, which begin with their time. Copied lines have no other mark in
// legacy history: their timestamps are those of the copy.
func older(id, than string) bool {
	const timeDigits, version = 13, 14
	timed := func(id string) bool { return len(id) > version && id[version] == '7' }
	return timed(id) && timed(than) && id[:timeDigits] < than[:timeDigits]
}

// turn returns the turn that a line names, or else the latest one.
func (r *Rollout) turn(id string) *turn {
	if id == "" || r.latest != nil && r.latest.unmarked != nil {
		return r.latest
	}
	if t := r.find(r.session.id, id); t != nil {
		return t
	}
	return r.inReview(r.session.id)
}

func (r *Rollout) event(p *rolloutPayload) {
	switch {
	case p.Type == "task_started" || p.Type == "turn_started":
		r.startTurn(p)
	case p.Type == "user_message" && r.legacy:
		r.prompt()
	case p.Type == "entered_review_mode" && r.legacy:
		r.startReview()
	case p.Type == "item_completed":
		r.completedItem(p)
	case p.Type == "token_count":
		r.tokenCount(p)
	default:
		if t := r.turn(p.TurnID); t != nil && !t.ended {
			r.turnEvent(t, p)
		}
	}
}

func (r *Rollout) turnEvent(t *turn, p *rolloutPayload) {
	switch p.Type {
	case "agent_message":
		if t.unmarked != nil && p.Phase != "commentary" {
			t.unmarked.shown, t.unmarked.active = p.Message.Text(), r.now
		}
	case "exited_review_mode":
		t.exitReview()
	case "error":
		t.cut()
	case "turn_aborted":
		t.interrupt()
	case "task_complete", "turn_complete":
		if last := p.LastMessage.Text(); last != "" && !t.transcribed {
			t.say(last, "") // The file was stripped of its transcript.
		}
		r.completeTask(t, p.Error)
	}
}

func (r *Rollout) startTurn(p *rolloutPayload) {
	r.inheriting = r.inheriting && older(p.TurnID, r.session.id)
	if review := r.inReview(r.session.id); r.inheriting || review != nil && review.takesReviewer() {
		return
	}
	r.endUnmarked(true)
	r.latest, r.promptUnread = r.start(r.session.id, p.TurnID, p.RootTurnID), false
	t := r.latest
	if t == nil {
		return
	}
	t.source.Evidence = EvidenceRollout
	t.showsInput, t.selfStarted = true, p.Attribution.Trigger == "goal"
	if r.legacy {
		t.source.Caveat = "Legacy history has no items, so it shows a send's result only through its output, and no call inside a code cell."
	}
}

// startReview takes the start of a review in legacy history, which names no turn.
func (r *Rollout) startReview() {
	t := r.running()
	if t == nil || t.responses > 0 {
		t = r.startUnmarked()
	}
	if t != nil {
		t.enterReview()
	}
}

func (r *Rollout) completedItem(p *rolloutPayload) {
	t := r.turn(p.TurnID)
	if t == nil && strings.EqualFold(p.Item.Type, "EnteredReviewMode") {
		r.startTurn(p) // A review's own id has no task_started.
		t = r.turn(p.TurnID)
	}
	if t == nil {
		return
	}
	it := t.readItem(&p.Item, true, p.StartedAt.TimeOr(r.now))
	if it.role != roleInput || !r.legacy {
		it.text = "" // An agent message's text is taken from the transcript.
		t.item(it)
	}
}

func (r *Rollout) tokenCount(p *rolloutPayload) {
	var usage events.Usage
	if info := p.Info; info != nil {
		usage = r.session.meter(info.Total.Tokens.Number(), usageOf(info.Last.Input, info.Last.Output))
	}
	switch t := r.turn(p.TurnID); {
	case t == nil || t.ended || t.compacted && !t.opened:
	case t.unmarked == nil:
		t.boundary(usage)
	case usage != events.Usage{}:
		t.unmarked.usage, t.unmarked.active = usage, r.now
	}
}

func (r *Rollout) compacted() {
	t := r.latest
	if t == nil {
		return
	}
	t.compacting, t.compacted = false, true
	if t.unmarked != nil && t.current != nil && t.responses > 1 {
		t.current.text = "" // It was the summary.
	}
}

func (r *Rollout) completeTask(t *turn, failure loose.Value) {
	// A turn with no input, in which Codex only compacted the history.
	t.chore = !t.opened && t.compacted
	var cause struct {
		Message string `json:"message"`
	}
	switch {
	case failure.Object(&cause):
		t.fail(cause.Message)
	case failure.Present():
		t.fail(failure.Text())
	case r.legacy && t.prompted && t.unmarked == nil && t.lacksLastResponse():
		t.endEarly(&events.Event{
			Status: events.StatusError, Error: "the turn ended with no last response",
			Meta: events.Provenance{Inferred: true, Caveat: "The model's last response is missing. Legacy history shows a provider's failure in no other way."}.Meta(),
		})
	default:
		t.complete()
	}
}

func (r *Rollout) responseItem(l *rolloutLine) {
	p := &l.Payload
	if p.Role == "user" {
		r.userItem(p)
		return
	}
	fromModel := p.fromModel()
	if fromModel && r.promptUnread {
		r.prompt()
	}
	t := r.turn(p.Passthrough.TurnID)
	if t == nil {
		if fromModel && !r.inheriting {
			r.unplaced++
		}
		return
	}
	t.transcribed = t.transcribed || fromModel
	if u := t.unmarked; u != nil && !t.ended {
		if s := t.current; fromModel && !u.contexts && s != nil && s.calls > 0 && s.awaited == 0 {
			r.request(t)
		}
		u.active = r.now
	}
	switch {
	case l.Metadata.CompactionOutput:
		t.compacting = true
	case p.Role == "assistant":
		t.compacting = false
		t.say(strings.Join(p.Content.Texts(), ""), p.Phase)
	default:
		t.raw(&p.rawJSON)
	}
}

// userItem notes a user's message in the transcript. An event or an item follows
// it in all but the earliest releases.
func (r *Rollout) userItem(p *rolloutPayload) {
	t := r.running()
	marked := t != nil && t.unmarked == nil
	if marked && t.prompted || !marked && !r.legacy {
		return
	}
	texts := p.Content.Texts()
	switch {
	case len(texts) > 0 && isContext(texts[0]):
	case marked:
		t.asked = true
	default:
		r.promptUnread = true
	}
}
