package codexprojector

import (
	"errors"
	"fmt"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
)

// The types of rollout line that are read.
const (
	lineSession      = "session_meta"
	lineContext      = "turn_context"
	lineEvent        = "event_msg"
	lineResponseItem = "response_item"
	lineCompacted    = "compacted"
)

var errNoSession = errors.New("a Codex rollout starts with a session_meta line that names its thread; use the whole file")

// Rollout translates the lines of a session file, or of several that follow
// each other. A session is a thread, and a turn has one attempt.
type Rollout struct {
	tracker
	line    rolloutLine
	session *thread
	latest  *turn
	// legacy history has no items, only the transcript.
	legacy bool
	// inheriting is set while a fork's file repeats the history of its parent.
	inheriting bool
}

// rolloutLine holds all that is read of any line.
type rolloutLine struct {
	Timestamp view           `json:"timestamp"`
	Ordinal   view           `json:"ordinal"`
	Type      string         `json:"type"`
	Payload   rolloutPayload `json:"payload"`
	Metadata  struct {
		CompactionOutput bool `json:"compaction_output"`
	} `json:"metadata"`
}

type rolloutPayload struct {
	rawJSON
	Passthrough struct {
		TurnID string `json:"turn_id"`
	} `json:"internal_chat_message_metadata_passthrough"`

	Parent      string `json:"parent_thread_id"`
	ForkedFrom  string `json:"forked_from_id"`
	HistoryMode string `json:"history_mode"`
	Model       string `json:"model"`

	TurnID     string   `json:"turn_id"`
	RootTurnID string   `json:"root_turn_id"`
	Item       itemJSON `json:"item"`
	StartedAt  view     `json:"started_at_ms"`
	Error      view     `json:"error"`
	Info       *struct {
		Total struct {
			Tokens view `json:"total_tokens"`
		} `json:"total_token_usage"`
		Last struct {
			Input  view `json:"input_tokens"`
			Output view `json:"output_tokens"`
		} `json:"last_token_usage"`
	} `json:"info"`
}

// NewRollout returns a translator for session files.
func NewRollout(o Options) *Rollout { return &Rollout{tracker: newTracker(o)} }

// Translate takes the next line and returns the events that it causes. The
// slice is valid until the next call; the events are the caller's. A line that
// cannot be read is an error and changes nothing.
func (r *Rollout) Translate(line []byte) ([]*events.Event, error) {
	l := &r.line
	defer func() { *l = rolloutLine{} }()
	if err := decode(line, l); err != nil {
		return nil, err
	}
	p := &l.Payload
	if l.Type == lineSession && p.ID == "" || l.Type != lineSession && r.session == nil {
		return nil, errNoSession
	}
	if l.Timestamp.present() {
		now, err := events.ParseTime(strings.Trim(string(l.Timestamp), `"`))
		if err != nil {
			return nil, fmt.Errorf("timestamp: %w", err)
		}
		r.now = now
	}
	switch l.Type {
	case lineSession:
		if !r.inheriting || string(l.Ordinal) == "0" {
			r.startSession(p)
		}
	case lineContext:
		r.session.model = p.Model
	case lineEvent:
		r.event(p)
	case lineResponseItem:
		r.responseItem(l)
	case lineCompacted:
		if r.latest != nil {
			r.latest.compacting, r.latest.compacted = false, true
		}
	}
	return r.take(), nil
}

func (r *Rollout) startSession(p *rolloutPayload) {
	r.session, r.latest = r.thread(p.ID), nil
	r.session.child = p.Parent != ""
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
	if id == "" {
		return r.latest
	}
	return r.find(r.session.id, id)
}

func (r *Rollout) event(p *rolloutPayload) {
	if p.Type == "task_started" || p.Type == "turn_started" {
		r.startTurn(p)
		return
	}
	var usage events.Usage
	if info := p.Info; info != nil {
		usage = r.session.meter(info.Total.Tokens.number(), usageOf(info.Last.Input, info.Last.Output))
	}
	t := r.turn(p.TurnID)
	switch {
	case t == nil:
	case p.Type == "item_completed":
		if it := t.readItem(&p.Item, true, p.StartedAt.timeOr(r.now)); it.role != roleInput || !r.legacy {
			it.text = "" // An agent message's text is taken from the transcript.
			t.item(it)
		}
	case t.ended:
	case p.Type == "user_message" && r.legacy:
		t.userMessage("")
	case p.Type == "token_count" && (t.opened || !t.compacted):
		t.boundary(usage)
	case p.Type == "error":
		t.cut()
	case p.Type == "turn_aborted":
		t.interrupt()
	case p.Type == "task_complete" || p.Type == "turn_complete":
		completeTask(t, p.Error)
	}
}

func (r *Rollout) startTurn(p *rolloutPayload) {
	if r.inheriting = r.inheriting && older(p.TurnID, r.session.id); r.inheriting {
		return
	}
	r.latest = r.start(r.session.id, p.TurnID, p.RootTurnID)
	if r.latest == nil {
		return
	}
	r.latest.source.Evidence = EvidenceRollout
	if r.legacy {
		r.latest.source.Caveat = "Legacy history has no items, so it shows a send's result only through its output, and no call inside a code cell."
	}
}

func completeTask(t *turn, failure view) {
	// A turn with no input, in which Codex only compacted the history.
	t.chore = !t.opened && t.compacted
	if !failure.present() {
		t.complete()
		return
	}
	var cause struct {
		Message string `json:"message"`
	}
	if !failure.object(&cause) {
		cause.Message = failure.text()
	}
	t.fail(cause.Message)
}

func (r *Rollout) responseItem(l *rolloutLine) {
	p := &l.Payload
	switch t := r.turn(p.Passthrough.TurnID); {
	case t == nil:
		if p.Role == "assistant" && !r.inheriting {
			r.unplaced++
		}
	case l.Metadata.CompactionOutput:
		t.compacting = true
	case p.Role == "assistant":
		t.compacting = false
		t.say(strings.Join(p.Content.texts(), ""), p.Phase)
	default:
		t.raw(&p.rawJSON)
	}
}
