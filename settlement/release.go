package settlement

import (
	"fmt"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// terminalCall stops the running attempt once its reply is out and the model has
// nothing left to see. Progress never releases: the work has yet to happen.
func terminalCall(s *step) bool {
	a := s.Latest
	role, ok := s.lastCall()
	if !ok || !a.CanRelease() {
		return false
	}
	d := because(events.Release, events.ReasonFinal, "The final answer is out and the model has no other result to see, so the attempt can stop.")
	if role == projector.TerminalTool {
		d = because(events.Release, events.ReasonTerminalTool, "A tool ended the turn and the model has no other result to see, so the attempt can stop.")
	}
	d.Attempt, d.Evidence = a.ID, append(a.Endings(a.Response, role), a.Response.End)
	return s.decide(d)
}

// maxRepeats is how many responses running may do nothing but repeat a message.
const maxRepeats = 3

func onlyRepeats(s *step) bool {
	a := s.Latest
	if a.Repeats < maxRepeats || !a.CanRelease() {
		return false
	}
	s.cancel(a, events.ReasonLooping, fmt.Sprintf("In %d responses running, the model has only tried to send what it may not.", a.Repeats))
	return true
}

// lastCall returns what ends the latest attempt, if its latest response made
// a terminal call and otherwise only neutral ones, and all of them are in.
func (s *step) lastCall() (projector.Role, bool) {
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
