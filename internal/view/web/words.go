package web

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
	"github.com/turnkeeper/turnkeeper/projector"
)

// describe says what happened at e. s is what it is about, and may be empty.
func describe(e *events.Event, s *projector.Span) string {
	switch e.Type {
	case events.AttemptStarted:
		return phrase("Attempt", s.ID, when(s.Name != string(events.PurposeMain), "("+s.Name+")"), "starts", when(e.Refused, "and is refused")) +
			when(e.Model != "", ", model "+e.Model) + when(e.Worker != "", ", on worker "+e.Worker) + forDecision(e)
	case events.AttemptEnded:
		return phrase("Attempt", s.ID, "ends:", string(e.Status)) + when(e.Retryable, ", retryable") + when(e.WillRetry, ", and the runtime will retry")
	case events.ResponseEnded:
		return ending(e)
	case events.ToolStarted:
		return phrase("Tool", spanName(s), "starts", "("+string(s.Effect)+when(e.Detached, ", detached")+")")
	case events.ToolFinished:
		return phrase("Tool", spanName(s), "finishes:", string(e.Status)) + when(e.Terminal, ", terminal")
	case events.SendStarted:
		return phrase("The", sender(s), "asks to send its", sendName(s), when(s.To == events.ToOther, "to another conversation"),
			when(e.Replaces != "", "in place of the draft")) + forDecision(e)
	case events.SendFinished:
		return phrase("The", sendName(s), sendEndings[e.Status]) + when(e.Retryable, ", retryable") +
			when(e.RetryAfter > 0, fmt.Sprintf(", and the channel asks for a wait of %gs", e.RetryAfter))
	case events.WorkerLost:
		return "Worker " + e.Worker + " is lost: its heartbeats have stopped"
	case events.WaitStarted:
		return "A wait begins: " + s.Name
	case events.WaitEnded:
		return "The wait ends: " + s.Name
	default:
		return cmp.Or(plainEvents[e.Type], string(e.Type))
	}
}

func forDecision(e *events.Event) string {
	return when(e.Decision != 0, fmt.Sprint(", for decision ", e.Decision))
}

var plainEvents = map[events.Type]string{
	events.TurnStarted:     "The turn starts",
	events.TurnCancelled:   "The turn is cancelled",
	events.InputAdded:      "A message joins the turn",
	events.InputConsumed:   "The model is given the new message",
	events.InputRequeued:   "The new message gets its own turn",
	events.ResponseStarted: "The model is called",
	events.Activity:        "Output is flowing",
	events.Tick:            "Time passes",
}

var sendEndings = map[events.Status]string{
	events.StatusDelivered: "is delivered",
	events.StatusFailed:    "fails",
	events.StatusPartial:   "is delivered in part",
	events.StatusUnknown:   "may or may not have arrived",
	events.StatusBounced:   "bounces: it did not arrive after all",
	events.StatusRetracted: "is taken down",
}

func ending(e *events.Event) string {
	switch {
	case e.Stop == events.StopToolUse && e.Calls != nil:
		return "The response ends with " + terminal.Count(*e.Calls, "tool call")
	case e.Stop == events.StopLength:
		return "The model runs out of tokens"
	case e.Stop == events.StopRefusal:
		return "The model refuses"
	case e.Stop == events.StopError:
		return "The model call fails"
	case strings.TrimSpace(e.Text) == "":
		return "The model stops with no text"
	default:
		return "The model stops, having written"
	}
}

func sender(s *projector.Span) string {
	if s.Response == "" {
		return "runtime"
	}
	return "model"
}

func sendName(s *projector.Span) string {
	return sendKind(s) + when(s.Parts > 1, fmt.Sprintf(" (part %d of %d)", s.Part, s.Parts))
}

func sendKind(s *projector.Span) string {
	switch {
	case s.StatusLine:
		return "status line"
	case s.Name != string(events.KindText):
		return s.Name
	case s.Final == nil:
		return "unmarked text"
	case *s.Final:
		return "final"
	default:
		return "progress"
	}
}

// spanName is a span's label on the timeline.
func spanName(s *projector.Span) string {
	switch s.Lane {
	case projector.LaneSend:
		return sendName(s)
	case projector.LaneResponse:
		return cmp.Or(s.Result, "response")
	case projector.LaneAttempt:
		return s.Name + " " + s.ID
	default:
		return cmp.Or(s.Name, s.ID)
	}
}

// spanTone is a span's colour: its lane's, unless something went wrong.
func spanTone(s *projector.Span) string {
	switch result := events.Status(s.Result); {
	case s.Wasted, s.Seen && s.Suppressed != "", result == events.StatusError, result == events.StatusFailed, result == events.StatusBounced,
		result == events.StatusTimeout:
		return "fault"
	case unsure(s):
		return "doubt"
	case s.Lane == "", s.Lane == projector.LaneAttempt, s.Suppressed != "", result == events.StatusDeclined:
		return "quiet"
	default:
		return string(s.Lane)
	}
}

// markNotes words the changes that settlement made without a decision.
func markNotes(marks []events.Mark) (notes []string) {
	for i := range marks {
		if note := terminal.Mark(&marks[i]); note != "" {
			notes = append(notes, capital(note))
		}
	}
	return notes
}

func phrase(words ...string) string {
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// capital is for our own words, which are ASCII.
func capital(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
