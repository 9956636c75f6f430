package openclaw

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

const (
	// unnamedSession stands for the id of a transcript that has lost its first line.
	unnamedSession = "openclaw"
	// heldRequests is how many requests are held back for rows that may still join
	// them. It bounds the memory that a session takes.
	heldRequests = 64

	// These begin the id of a run that carries a sub-agent's result, and of one that our plugin starts.
	announcePrefix = "announce:"
	pluginPrefix   = "turnkeeper:"
)

// request is a message and the runs that answer it: one turn. A second run
// follows a yield, or an answer that stayed private.
type request struct {
	key     events.Key
	session *session
	started time.Time
	// input is nil if no user row came before the first run.
	input *input
	runs  []*run
	// recovered is true if a run was started because an answer had stayed private.
	recovered bool
	// rows has the id and the fingerprint of each row, to know it if it is written again.
	ids    []string
	prints []uint64
}

// run is one OpenClaw run.
type run struct {
	id      string
	request *request
	rows    []*row
	facts   *runtimeFacts
	yielded bool
}

func (q *request) lastRun() *run { return q.runs[len(q.runs)-1] }

// session gathers the rows of one OpenClaw session into requests.
type session struct {
	id, key string
	// exported is when a trajectory was written. Other sources leave it zero.
	exported time.Time
	listed   runLists
	out      *output

	held  []*request
	count int
	runs  map[string]*run
	facts map[string]*runtimeFacts
	// rowless lists, in order, the runs that the gateway logged and that may have no row.
	rowless []*runtimeFacts
	// waiting is the latest user row that no run has taken yet.
	waiting *row

	ids    map[string]bool
	prints map[uint64]bool
	leaf   string
	// repeating is true from a branch until the first row that is new.
	repeating bool
}

func newSession(id, key string, out *output) *session {
	return &session{
		id: id, key: key, out: out,
		runs: map[string]*run{}, facts: map[string]*runtimeFacts{}, ids: map[string]bool{}, prints: map[uint64]bool{},
	}
}

// follow notices a branch. After a context overflow OpenClaw goes back to an
// earlier row, and writes the ones after it again under new ids.
func (s *session) follow(id, parent string) {
	s.repeating = s.repeating || s.leaf != "" && parent != s.leaf
	s.leaf = cmp.Or(id, s.leaf)
}

var seed = maphash.MakeSeed()

// fingerprint covers what stays the same when a row is written again.
func fingerprint(r *row, m *message) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	_, _ = h.Write(m.Timestamp)
	for _, part := range []string{m.Role, m.Key, r.run, r.text, r.result.call} {
		_, _ = h.WriteString(part)
	}
	for i := range r.calls {
		_, _ = h.WriteString(r.calls[i].id)
	}
	if r.kind == rowInput {
		_, _ = h.Write(m.Content)
	}
	return h.Sum64()
}

func (s *session) addMessage(id string, stamp raw, m *message) error {
	r, err := parseRow(id, stamp, m)
	if err != nil || r.kind == rowIgnored || s.ids[r.id] {
		return err
	}
	if r.kind == rowUnknown {
		s.out.unknownRole(fold(m.Role))
		return nil
	}
	r.print = fingerprint(r, m)
	if s.repeating && s.prints[r.print] {
		return nil
	}
	s.repeating = false

	switch {
	case r.kind == rowMirror:
		s.addMirror(r)
	case r.kind == rowInput && r.input.steers:
		if s.waiting != nil && s.waiting.id == r.id {
			s.waiting = nil // It was written again once it had joined a run.
		}
		s.keep(s.runOf(r), r)
	case r.kind == rowInput:
		s.startRowless(r.time)
		s.waiting = r
		if r.run != "" { // Codex writes no other row for a run that fails or says nothing.
			s.runOf(r)
		}
	default:
		s.keep(s.runOf(r), r)
	}
	return s.release(heldRequests)
}

func (s *session) keep(in *run, r *row) {
	in.rows, in.yielded = append(in.rows, r), in.yielded || r.result.yields
	s.remember(in.request, r)
}

func (s *session) remember(q *request, r *row) {
	q.prints, s.prints[r.print] = append(q.prints, r.print), true
	if r.id != "" && (r.kind != rowInput || r.input.steers) {
		q.ids, s.ids[r.id] = append(q.ids, r.id), true
	}
}

// addMirror gives a copy of a post to the latest run. It names none, and starts none.
func (s *session) addMirror(r *row) {
	if len(s.held) > 0 {
		s.keep(s.held[len(s.held)-1].lastRun(), r)
	}
}

// runOf finds or starts the run of a row. Rows that name no run belong to the
// user row before them.
func (s *session) runOf(r *row) *run {
	id := r.run
	if id == "" {
		if len(s.held) > 0 && (s.waiting == nil || r.kind != rowResponse) {
			return s.held[len(s.held)-1].lastRun()
		}
		id = cmp.Or(cmp.Or(s.waiting, r).id, strconv.Itoa(s.count+1))
	}
	return s.start(id, r)
}

// start returns the run of an id, which it starts at a row if it is new.
func (s *session) start(id string, first *row) *run {
	if known := s.runs[id]; known != nil {
		if s.waiting != nil && s.waiting.run == id {
			s.waiting = nil
		}
		return known
	}
	q := s.continued(id, first)
	if q == nil {
		s.count++
		key := events.Key{Session: cmp.Or(clipID(s.id), unnamedSession), Turn: clipID(id)}
		q = &request{key: key, session: s, started: cmp.Or(s.waiting, first).time, input: cmp.Or(s.waiting, &row{}).input}
		s.held = append(s.held, q)
	}
	if s.waiting != nil {
		s.remember(q, s.waiting)
	}
	started := &run{id: id, request: q, facts: s.factsOf(id)}
	started.facts.hasRun = true
	q.runs, s.runs[id], s.waiting = append(q.runs, started), started, nil
	return started
}

// continued returns the request that a new run goes on with, or nil.
func (s *session) continued(id string, first *row) *request {
	if earlier := s.runs[strings.TrimPrefix(id, pluginPrefix)]; earlier != nil {
		earlier.request.recovered = true
		return earlier.request
	}
	if strings.HasPrefix(id, announcePrefix) || s.waiting != nil && s.waiting.input.interSession {
		for _, q := range slices.Backward(s.held) {
			if q.lastRun().yielded {
				return q
			}
		}
		return nil
	}
	if s.waiting != nil || len(s.held) == 0 {
		return nil
	}
	// OpenClaw's own recovery has no user row, and only the message tool.
	q := s.held[len(s.held)-1]
	rows := q.lastRun().rows
	sends := len(first.calls) > 0 && first.calls[0].kind != ""
	if len(rows) == 0 || source.Posted(rows[len(rows)-1].text) == "" || rows[len(rows)-1].kind != rowResponse || !sends && !q.lastRun().facts.toolOnly {
		return nil
	}
	q.recovered = true
	return q
}

// startRowless starts the run that took the waiting message and left no row, as
// one does that is stopped in its first model call. A zero time is the session's end.
func (s *session) startRowless(before time.Time) {
	for len(s.rowless) > 0 && (before.IsZero() || s.rowless[0].started.Before(before)) {
		facts := s.rowless[0]
		s.rowless = s.rowless[1:]
		if s.waiting != nil && !facts.hasRun && facts.status != "" && !facts.ended.Before(s.waiting.time) {
			s.start(facts.run, s.waiting)
		}
	}
}

// release puts out the oldest requests, until no more than keep are held.
func (s *session) release(keep int) error {
	for len(s.held) > keep {
		q := s.held[0]
		s.held[0], s.held = nil, s.held[1:]
		for _, r := range q.runs {
			delete(s.runs, r.id)
			delete(s.facts, r.id)
		}
		for _, id := range q.ids {
			delete(s.ids, id)
		}
		for _, p := range q.prints {
			delete(s.prints, p)
		}
		if len(q.runs[0].rows) == 0 && q.runs[0].facts.status == "" {
			continue // Nothing says that the model was ever called.
		}
		if err := s.out.put(q); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) finish() error {
	s.startRowless(time.Time{})
	return s.release(0)
}
