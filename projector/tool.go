package projector

import (
	"cmp"

	"github.com/turnkeeper/turnkeeper/events"
)

// Tool is one call of any tool but the message tool.
type Tool struct {
	ID, Name string
	Effect   events.Effect
	Attempt  *Attempt
	Response *Response
	Ending

	terminal, detached bool
}

// takes reports whether a tool.finished with this status says anything new.
func (c *Tool) takes(status events.Status) bool {
	return c.Open() || c.Status == events.StatusBackground && status != events.StatusBackground
}

func (t *Turn) applyTool(a *Attempt, e *events.Event) {
	c := a.tools.get(e.Call)
	if c == nil {
		c = &Tool{ID: e.Call, Name: e.Name, Effect: cmp.Or(e.Effect, events.EffectWrite), Attempt: a, detached: e.Detached}
		c.Start, c.Response = t.position, t.addCall(a, e.Response)
		a.tools.add(c.ID, c)
		t.tallyTool(c, +1)
	}
	housekeeping := c.Effect == events.EffectHousekeeping
	if e.Type == events.ToolFinished {
		t.tallyTool(c, -1)
		if c.detached = c.detached || e.Detached; c.owesReport() {
			t.noteWorkEnded(events.Work{Attempt: a.ID, Call: c.ID, Name: c.Name, Status: e.Status})
		}
		c.finish(t.position, e.Status)
		c.terminal = e.Terminal
		t.tallyTool(c, +1)
		if !housekeeping {
			a.LastSend = nil
		}
	}
	if !housekeeping || !c.Open() && c.Status != events.StatusOK {
		t.learn(News{Type: e.Type, Name: c.Name, Status: c.Status})
	}
}

// tallyTool adds a tool to every count that it belongs in, or with -1 takes it
// out before it changes.
func (t *Turn) tallyTool(c *Tool, n int) {
	c.Response.Calls[c.role()] += n
	if c.Open() {
		c.Attempt.OpenTools += n
	}
	if c.owesReport() {
		t.work.open += n
	}
	if c.Effect == events.EffectWrite && c.Status != events.StatusDeclined {
		t.work.writes += n
	}
}

func (c *Tool) owesReport() bool { return c.Status == events.StatusBackground && !c.detached }

func (c *Tool) role() Role {
	ok := c.Status == events.StatusOK
	switch {
	case ok && c.terminal:
		return TerminalTool
	case ok && c.Effect == events.EffectHousekeeping, c.Status == events.StatusBackground:
		return Neutral
	default:
		return Ordinary
	}
}

// OpenTool returns the attempt's first tool that has not finished, or nil.
func (a *Attempt) OpenTool() *Tool {
	if a.OpenTools > 0 {
		for c := range a.tools.all {
			if c.Open() {
				return c
			}
		}
	}
	return nil
}

// Endings returns where the calls that play a role in a response finished.
func (a *Attempt) Endings(r *Response, role Role) []int {
	var positions []int
	for c := range a.tools.all {
		if c.Response == r && c.role() == role {
			positions = append(positions, c.End)
		}
	}
	for s := range a.sends.all {
		if s.Response == r && s.role() == role {
			positions = append(positions, s.End)
		}
	}
	return positions
}
