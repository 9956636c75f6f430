package settlement

import (
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// release stops the running attempt once its reply is out and the model has
// nothing left to see. Progress never releases: the work has yet to happen.
func (s *step) release() {
	a := s.Latest
	role, ok := s.terminalCall()
	if !ok || !a.CanRelease() {
		return
	}
	d := because(events.Release, events.ReasonFinal, "The final answer is out and the model has no other result to see, so the attempt can stop.")
	if role == projector.TerminalTool {
		d = because(events.Release, events.ReasonTerminalTool, "A tool ended the turn and the model has no other result to see, so the attempt can stop.")
	}
	d.Attempt, d.Evidence = a.ID, append(a.Endings(a.Response, role), a.Response.End)
	s.decide(d)
}

// terminalCall returns what ends the latest attempt, if its latest response made
// a terminal call and otherwise only neutral ones, and all of them are in.
func (s *step) terminalCall() (projector.Role, bool) {
	a := s.Latest
	if !a.Stopped(events.StopToolUse) || a.OpenTools+a.OpenSends > 0 || s.Waiting() {
		return 0, false
	}
	switch r := a.Response; {
	case r.Short() || r.Calls[projector.Ordinary] > 0:
		return 0, false
	case r.Calls[projector.FinalSend] > 0 && s.Reply != nil:
		return projector.FinalSend, true
	default:
		return projector.TerminalTool, r.Calls[projector.TerminalTool] > 0
	}
}
