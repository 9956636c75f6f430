package settlement

import (
	"cmp"
	"fmt"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// These sentences say why the nearest alternative to a decision did not apply.
// They name events and tools, and never quote a message.

func (s *step) whyNotPromoted() (why string, evidence []int) {
	send := s.Channel.LastNonFinal
	if send == nil {
		return "not promoted: the model delivered no progress message to the user", nil
	}
	obstacle, position := s.promotionObstacle(send)
	return "not promoted: " + obstacle, []int{send.Start, position}
}

// staleness says why a tool send is not fresh, and the event that shows it.
func (s *step) staleness(send *projector.Send, name string) (why string, evidence int) {
	if s.NewsSince(send) {
		when := "after"
		if s.News.Position < send.Start {
			when = "in the same response as"
		}
		return fmt.Sprintf("%s at event %d, %s the %s", describe(s.News), s.News.Position, when, name), s.News.Position
	}
	if r := s.Unreported(send); r != nil {
		return fmt.Sprintf("event %d announced %d calls and only %d were reported", r.End, r.Announced, r.Reported), r.End
	}
	tool := s.Latest.OpenTool()
	return fmt.Sprintf("%s, started at event %d, has not finished", toolName(tool.Name), tool.Start), tool.Start
}

func describe(n projector.News) string {
	switch n.Type {
	case events.ToolStarted:
		return toolName(n.Name) + " started"
	case events.ToolFinished:
		return toolName(n.Name) + " finished"
	case events.InputConsumed:
		return "the model was given a new message"
	case events.WaitEnded:
		return "a wait ended"
	default:
		if n.Status == events.StatusDelivered {
			return "another send went out"
		}
		return "a send ended as " + string(n.Status)
	}
}

func toolName(name string) string { return cmp.Or(name, "a tool") }

func (s *step) whyNotAllowed(send *projector.Send) string {
	const prefix = "not allowed as a correction: "
	switch r := s.Reply; {
	case r == nil:
		return ""
	case r.Promoted != "":
		return "not allowed as a report: nothing has happened since that message became the reply"
	case send.Own():
		return prefix + "only the model can correct its answer"
	case !s.Open():
		return prefix + "the turn has closed"
	case send.Attempt.Release != nil:
		return prefix + fmt.Sprintf("the attempt was released at event %d", send.Attempt.Release.Cause)
	case r.Attempt != send.Attempt || send.Attempt != s.Latest || !s.Running():
		return prefix + "only the attempt that replied can, while it runs"
	default:
		return prefix + "the model has learned nothing since its reply"
	}
}

func (s *step) whyNotRecovered() string {
	switch {
	case !s.ending().retryable:
		return "not run again: the failure is not retryable"
	case s.Spent.Finalizers > 0:
		return "not run again: a finalizer has already been used"
	case s.HadEffects():
		return fmt.Sprintf("not continued: max_continues (%d) is spent", s.Policy.MaxContinues)
	default:
		return s.retriesSpent()
	}
}

func (s *step) whyNotAskedAgain() string {
	if s.hasSomethingToSay() {
		return fmt.Sprintf("not finalized: max_finalizers (%d) is spent", s.Policy.MaxFinalizers)
	}
	return s.retriesSpent()
}

func (s *step) retriesSpent() string {
	return fmt.Sprintf("not retried: max_retries (%d) is spent", s.Policy.MaxRetries)
}
