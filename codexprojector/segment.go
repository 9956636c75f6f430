package codexprojector

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// usageOnly is the provenance of a turn without raw items.
var usageOnly = events.Provenance{
	Evidence: EvidenceUsage,
	Caveat:   "Without raw events, a call that leaves no item is invisible beside a message.",
}

// segment is what happens in a turn between two boundaries: one model response
// and its calls, in no particular order.
type segment struct {
	id    string // empty until response.started is out
	text  string
	usage events.Usage
	end   time.Time

	calls, sends int
	// cells counts the code cells that did not outlive the segment, and nested
	// the calls that were made from inside a cell.
	cells, nested int
	// followed is set by a call whose result the model must be given, which
	// proves that this response is not the turn's last.
	followed bool
	// awaited counts the raw calls that have no output yet, and due is set if the
	// boundary has come all the same.
	awaited int
	due     bool
	// scripts are the sources of its cells, and answers what its sends told the model.
	scripts, answers []string
}

// begin returns the segment under way, starting one if need be. It returns nil
// once the turn has ended: late items belong to no response.
func (t *turn) begin() *segment {
	if t.current == nil && !t.ended {
		t.passHeld()
		t.current = new(segment)
		t.announce(t.current)
		t.catchUp()
	}
	return t.current
}

// announce starts a response at the turn's latest event, which is when Codex
// asked the model, so that whatever happened since counts as news to it.
func (t *turn) announce(s *segment) {
	if s.id != "" {
		return
	}
	t.responses++
	s.id = "r" + strconv.Itoa(t.responses)
	start := &events.Event{Type: events.ResponseStarted, Time: t.last, Attempt: attemptID, Response: s.id}
	if t.responses == 1 {
		start.Meta = usageOnly.Meta()
		if t.listsCalls() {
			start.Meta = t.source.Meta()
		}
	}
	t.emit(start)
}

func (t *turn) listsCalls() bool { return t.source.Evidence != "" }

// say adds an agent message to the response's answer text.
func (t *turn) say(text, phase string) {
	s := t.begin()
	if s == nil || phase == "commentary" || strings.TrimSpace(text) == "" {
		return
	}
	if s.text != "" {
		text = s.text + "\n\n" + text
	}
	s.text = clipText(text)
}

// boundary notes that a response has ended and all its calls have returned.
func (t *turn) boundary(usage events.Usage) {
	if t.ended || t.compacting {
		return
	}
	if len(t.postponed) > 0 {
		t.begin()
	}
	if t.current == nil {
		if t.held != nil && t.held.text != "" && usage == (events.Usage{}) {
			return // Codex repeated the boundary of an answer.
		}
		t.passHeld()
		t.current = new(segment)
	}
	s := t.current
	s.usage = s.usage.Add(usage)
	if s.awaited > 0 && slices.ContainsFunc(t.pending, func(c *call) bool { return c.awaited && c.status == "" }) {
		// Older releases report usage as soon as the model's stream ends.
		s.due, t.thread.earlyUsage = true, true
		return
	}
	t.hold()
	if t.held.followed {
		t.releaseHeld(events.StopToolUse)
	}
}

// noteOutput passes a boundary that has waited for the output of a call.
func (t *turn) noteOutput(c *call) {
	s := t.current
	if !c.awaited || s == nil || s.awaited == 0 {
		return
	}
	c.awaited = false
	s.awaited--
	if s.awaited == 0 && s.due {
		t.boundary(events.Usage{})
	}
}

// lacksLastResponse reports whether nothing shows that the model answered the
// latest request. Older releases also repeat a boundary as each request begins.
func (t *turn) lacksLastResponse() bool {
	s := t.held
	return t.current == nil && (s == nil || t.thread.earlyUsage && t.thread.metered && s.id == "" && s.usage == events.Usage{})
}

// hold closes the segment under way, and keeps its end until more is known.
func (t *turn) hold() {
	s := t.current
	if s == nil {
		return
	}
	if s.sends > 0 {
		t.hiddenCalls = s.hidesCalls()
	}
	for range s.cells - s.nested {
		t.unnamedTool(s)
	}
	t.backgroundOpenTools()
	s.end = t.tracker.now
	t.held, t.current = s, nil
}

// passHeld ends the held segment now that another follows it. Codex asks the
// model again only after a call, so without a list of calls, one is inferred.
func (t *turn) passHeld() {
	switch s := t.held; {
	case s == nil:
	case s.calls == 0 && !t.listsCalls():
		t.unnamedTool(s)
	case s.id == "" && s.usage == events.Usage{}:
		t.held = nil // Codex repeated a boundary.
	}
	t.releaseHeld(events.StopStop)
}

// cut ends the latest segment because something broke in on it.
func (t *turn) cut() {
	t.compacting = false
	t.hold()
	t.releaseHeld(events.StopError)
}

// releaseHeld ends the held segment: with tool_use, or if it has no calls, with stop.
func (t *turn) releaseHeld(stop events.Stop) {
	if t.held != nil && t.held.calls > 0 {
		stop = events.StopToolUse
	}
	t.endHeld(stop)
}

// endLastSegment ends the last response of a completed turn, and returns its text.
func (t *turn) endLastSegment() string {
	if t.held == nil {
		t.begin()
		t.hold()
	}
	s := t.held
	if s.sends > 0 {
		// The model is asked again after any send of its own, so this one came
		// from a cell that is still running, or boundaries are missing.
		t.unnamedTool(s)
	}
	t.endHeld(events.StopStop)
	return s.text
}

func (t *turn) endHeld(stop events.Stop) {
	s := t.held
	if s == nil {
		return
	}
	t.held = nil
	t.announce(s)
	end := &events.Event{
		Type: events.ResponseEnded, Time: s.end, Attempt: attemptID, Response: s.id,
		Stop: stop, Text: s.text, Usage: s.usage,
	}
	if s.calls > 0 {
		end.Calls = new(s.calls)
	}
	t.emit(end)
}

// catchUp reports the items that waited for a held segment.
func (t *turn) catchUp() {
	postponed := t.postponed
	t.postponed = nil
	for i := range postponed {
		t.item(&postponed[i])
	}
}

// unnamedTool reports work that left no item of its own.
func (t *turn) unnamedTool(s *segment) {
	t.announce(s)
	s.calls++
	t.lastCall = nil
	id := t.newID("unseen")
	t.emit(&events.Event{Type: events.ToolStarted, Time: s.end, Attempt: attemptID, Response: s.id, Call: id, Meta: inferred.Meta()})
	t.emit(&events.Event{Type: events.ToolFinished, Time: s.end, Attempt: attemptID, Call: id, Status: events.StatusOK, Meta: inferred.Meta()})
}
