package openclaw

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// Run is one OpenClaw run: a turn, and whatever its source says about it.
type Run struct {
	Key events.Key
	// UnknownRoles names the roles of the messages in its session that were passed
	// over unread. If there are any, the run may lack what they tell.
	UnknownRoles []string

	sessionKey string
	started    time.Time
	rows       []*row
	runtime    runtimeFacts
	// exported is when a trajectory was written. Other sources leave it zero.
	exported time.Time
}

// Chat returns the kind of chat, or else what the caller assumes, which may be
// empty.
func (r *Run) Chat(assumed events.Chat) events.Chat {
	parts := strings.Split(r.sessionKey, ":")
	if len(parts) > 2 && parts[0] == "agent" {
		parts = parts[2:] // An agent may have any name.
	}
	for _, part := range parts {
		switch part {
		case "group", "channel":
			return events.ChatGroup
		case "direct":
			return events.ChatDirect
		}
	}
	return assumed
}

// Mode returns the reply mode in force for a kind of chat, or else what the
// caller assumes, which may be empty.
func (r *Run) Mode(chat events.Chat, assumed events.Mode) events.Mode {
	if r.runtime.config == nil {
		return assumed
	}
	return r.runtime.config.mode(chat)
}

// unnamedSession stands for the id of a transcript that has lost its first line.
const unnamedSession = "openclaw"

// maxUnknownRoles is how many unknown roles of a session are named.
const maxUnknownRoles = 8

// session gathers the rows of one OpenClaw session into runs.
type session struct {
	id, key  string
	exported time.Time

	runs    []*Run
	byID    map[string]*Run
	runtime map[string]*runtimeFacts
	seen    map[string]bool
	// input is the latest user row that no run has taken yet.
	input        *row
	unknownRoles []string
}

func newSession(id, key string) *session {
	return &session{
		id: id, key: key,
		byID: map[string]*Run{}, runtime: map[string]*runtimeFacts{}, seen: map[string]bool{},
	}
}

func (s *session) addMessage(id, stamp string, message []byte) error {
	r, err := parseRow(id, stamp, message)
	switch {
	case err != nil || r == nil || s.seen[r.id]:
		return err
	case r.role != roleUser && r.role != roleAssistant && r.role != roleResult:
		if role := clipID(r.role); len(s.unknownRoles) < maxUnknownRoles && !slices.Contains(s.unknownRoles, role) {
			s.unknownRoles = append(s.unknownRoles, role)
		}
		return nil
	case r.role == roleUser && r.run == "":
		s.input = r
		return nil
	case s.input != nil && r.id != "" && s.input.id == r.id:
		s.input = nil // It was written again once it had joined a run.
	}
	if r.id != "" {
		s.seen[r.id] = true
	}
	run := s.runOf(r)
	run.rows = append(run.rows, r)
	return nil
}

// runOf finds or starts the run of a row. Rows that name no run belong to the
// user row before them.
func (s *session) runOf(r *row) *Run {
	id := r.run
	if id == "" {
		if len(s.runs) > 0 && (s.input == nil || r.role == roleResult) {
			return s.runs[len(s.runs)-1]
		}
		id = cmp.Or(cmp.Or(s.input, r).id, strconv.Itoa(len(s.runs)+1))
	}
	id = clipID(id)
	run := s.byID[id]
	if run == nil {
		run = &Run{
			Key:     events.Key{Session: cmp.Or(clipID(s.id), unnamedSession), Turn: id},
			started: cmp.Or(s.input, r).time,
		}
		s.byID[id], s.runs, s.input = run, append(s.runs, run), nil
	}
	return run
}

// finish yields the session's runs, and reports whether to go on.
func (s *session) finish(yield func(*Run, error) bool) bool {
	for _, run := range s.runs {
		run.sessionKey, run.exported, run.UnknownRoles = s.key, s.exported, s.unknownRoles
		if facts := s.runtime[run.Key.Turn]; facts != nil {
			run.runtime = *facts
		}
		if !yield(run, nil) {
			return false
		}
	}
	return true
}
