package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// Lengths at which a line of a timeline cuts what it quotes.
const (
	maxText = 60
	maxID   = 16
)

// Event says in a few safe words what an event reports, without its type.
func Event(e *events.Event) string { return Safe(describe(e, e.Name)) }

func (p printer) detail(s *projector.Step) string {
	e := s.Event
	if e.Call == "" {
		return describe(e, "")
	}
	call := [2]string{e.Attempt, e.Call}
	p.names[call] = cmp.Or(p.names[call], e.Name)
	return describe(e, p.names[call])
}

func describe(e *events.Event, tool string) string {
	id := cmp.Or(e.Send, e.Call, e.Response, e.Wait, e.Input, e.Attempt, e.Worker)
	words := []string{
		shortID(id), string(e.Purpose), e.Model, tool, when(e.Effect != events.EffectWrite, string(e.Effect)),
		when(e.Send != "" && e.Attempt == "", "own"), when(e.Kind != events.KindText, string(e.Kind)), finality(e),
		when(e.Parts > 1, fmt.Sprintf("part %d/%d", e.Part, e.Parts)), when(e.Replaces != "", "replaces "+shortID(e.Replaces)),
		when(e.Decision != 0, fmt.Sprint("for decision ", e.Decision)), when(e.Detached, "detached"), when(e.Refused, "refused"),
		when(e.To == events.ToOther, "to other"), string(e.Stop), string(e.Status),
		when(e.Terminal, "terminal"), when(e.Retryable, "retryable"), when(e.WillRetry, "will_retry"),
		when(e.RetryAfter > 0, fmt.Sprintf("after %gs", e.RetryAfter)),
	}
	if e.Calls != nil && *e.Calls > 0 {
		words = append(words, Count(*e.Calls, "call"))
	}
	words = append(words, quote(cmp.Or(e.Text, e.Error)), when(e.Stop == events.StopStop && e.Text == "", "(empty)"),
		when(e.Provenance().Inferred, "(inferred)"))
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func finality(e *events.Event) string {
	switch {
	case e.Final == nil:
		return when(e.Type == events.SendStarted && e.Kind != events.KindNotice && e.Kind != events.KindDraft, "unmarked")
	case *e.Final:
		return "final"
	default:
		return "progress"
	}
}

// Mark says what a mark changed, or nothing for one that only keeps the books.
func Mark(m *events.Mark) string {
	switch m.Kind {
	case events.MarkUnclaimed:
		return "not claimed first; it would have been suppressed as " + string(m.Reason)
	case events.MarkPromote:
		return "send " + shortID(m.Send) + " becomes the reply"
	case events.MarkReopen:
		return "the earlier reply no longer counts"
	case events.MarkEnd:
		return "attempt " + shortID(m.Attempt) + " counts as ended " + string(m.Status)
	case events.MarkAllow:
		return when(m.Reason == events.ReasonPiece, "send "+shortID(m.Send)+" is a further part of the reply")
	case events.MarkAdopt:
		return "the turn now follows attempt " + shortID(m.Attempt)
	case events.MarkRevive:
		if m.Reason == events.ReasonWorkEnded {
			return "the closed turn may report on work that has ended"
		}
		return "the closed turn owes a reply again" + when(m.Reason != "", " ("+string(m.Reason)+")")
	case events.MarkOutcome:
		return "the turn ends again, as " + string(m.Outcome) + "/" + string(m.Reason)
	case events.MarkTimer:
		return "timer " + string(m.Timer)
	default:
		return ""
	}
}

func when(condition bool, word string) string {
	if condition {
		return word
	}
	return ""
}

func quote(text string) string {
	if text == "" {
		return ""
	}
	clipped := events.Clip(text, maxText)
	return `"` + projector.Normalize(clipped) + when(len(clipped) < len(text), "...") + `"`
}

// shortID keeps the end of a long id, which is where generated ones differ.
func shortID(id string) string {
	if runes := []rune(id); len(runes) > maxID {
		return "..." + string(runes[len(runes)-maxID+3:])
	}
	return id
}
