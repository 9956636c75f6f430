package codexprojector

import (
	"slices"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/chattool"
)

// Codex's own tools that the translation knows by name.
const (
	planTool  = "update_plan"
	sleepTool = "sleep"
	cellTool  = "exec"
	waitTool  = "wait"
)

// nestedPrefix starts the id of a call that was made from inside a code cell.
const nestedPrefix = "exec-"

// call is a tool or a send. A raw call and its item share an id, and are one call.
type call struct {
	id, name string
	send     *chattool.Message // nil for a tool

	status     events.Status // empty while it is open
	finishedAt time.Time
	hasItem    bool
	// awaited is set while the transcript has the call but not its output.
	awaited bool

	cell     cellState
	waitsFor string // the cell that a wait names
}

func (c *call) isSend() bool { return c.send != nil }

// resolved reports whether nothing more can be learned of the call.
func (c *call) resolved() bool {
	return c.status != "" && c.status != events.StatusBackground && c.status != events.StatusUnknown
}

// startCall reports a call that is seen for the first time, as one of the
// calls of the segment under way. It is a send if s is not nil.
func (t *turn) startCall(id, name string, s *chattool.Message, at time.Time) *call {
	if id == "" {
		id = t.newID("call")
	}
	c := &call{id: id, name: name, send: s}
	start := &events.Event{Time: at, Attempt: attemptID}
	if seg := t.begin(); seg != nil {
		start.Response = seg.id
		seg.calls++
		if c.isSend() {
			seg.sends++
		}
		if strings.HasPrefix(id, nestedPrefix) {
			seg.nested++
		}
		t.pending, t.lastCall = append(t.pending, c), c
	}
	t.calls[id] = c
	if c.isSend() {
		s.Describe(start, id)
	} else {
		start.Type, start.Call, start.Name = events.ToolStarted, id, clipID(name)
		if slices.Contains(t.tracker.options.Housekeeping, name) {
			start.Effect = events.EffectHousekeeping
		}
	}
	t.emit(start)
	return c
}

// finishTool reports a tool's first result, or the end of its background work.
func (t *turn) finishTool(c *call, status events.Status, at time.Time) {
	if c.resolved() || c.status == status {
		return
	}
	c.status = status
	t.emit(&events.Event{
		Type: events.ToolFinished, Time: at, Attempt: attemptID, Call: c.id, Status: status,
		Detached: status == events.StatusBackground && t.private(), // Nobody could be given a report.
	})
}

// backgroundOpenTools runs at a boundary. The model has been given something
// for every call by then, so a tool that is still open gave it a handle. A
// live cell stays open instead: it may yet call anything, the message tool too.
func (t *turn) backgroundOpenTools() {
	t.pending = slices.DeleteFunc(t.pending, func(c *call) bool {
		if c.status == "" && !c.isSend() && c.cell != cellLive {
			t.finishTool(c, events.StatusBackground, time.Time{})
		}
		return c.status != ""
	})
}

// planUpdated notes a call of the plan tool, which has no item.
func (t *turn) planUpdated() {
	if t.ended || slices.ContainsFunc(t.pending, func(c *call) bool { return c.name == planTool && c.status == "" }) {
		return
	}
	t.finishTool(t.startCall("", planTool, nil, time.Time{}), events.StatusOK, time.Time{})
	if t.listsCalls() {
		t.current.nested++ // It had no raw call, so a cell made it.
	}
}
