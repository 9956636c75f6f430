package index

import (
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// newDictionary returns the views of the commonest kinds of turn. The rules make
// them, so the dictionary has today's wording, and nothing of any conversation.
// An index keeps the one that it was made with.
func newDictionary() (dictionary []byte) {
	var (
		usage     = events.Usage{InputTokens: 1000, OutputTokens: 100}
		automatic = events.Event{Type: events.TurnStarted}
		toolOnly  = events.Event{Type: events.TurnStarted, Mode: events.ModeToolOnly, Chat: events.ChatGroup}
		attempt   = events.Event{Type: events.AttemptStarted, Attempt: "a1", Model: "model"}
		calls     = events.Event{Type: events.ResponseEnded, Attempt: "a1", Response: "r1", Stop: events.StopToolUse, Calls: new(1), Usage: usage}
		tool      = events.Event{Type: events.ToolFinished, Attempt: "a1", Call: "c1", Status: events.StatusOK}
		progress  = events.Event{Type: events.SendFinished, Attempt: "a1", Send: "s1", Final: new(false), Text: "On it.", Status: events.StatusDelivered}
		final     = events.Event{Type: events.SendFinished, Attempt: "a1", Send: "s1", Final: new(true), Text: "Done.", Status: events.StatusDelivered}
		stop      = events.Event{Type: events.ResponseEnded, Attempt: "a1", Response: "r2", Stop: events.StopStop, Usage: usage}
		answer    = events.Event{Type: events.ResponseEnded, Attempt: "a1", Response: "r2", Stop: events.StopStop, Usage: usage, Text: "Done."}
		silence   = events.Event{Type: events.ResponseEnded, Attempt: "a1", Response: "r2", Stop: events.StopStop, Text: "NO_REPLY"}
		end       = events.Event{Type: events.AttemptEnded, Attempt: "a1", Status: events.StatusOK}
		delivered = events.Event{Type: events.SendFinished, Send: "s2", Final: new(true), Text: "Done.", Status: events.StatusDelivered}
		optional  = events.Event{Type: events.TurnStarted, Expect: events.ExpectOptional}
	)
	key, now := events.Key{Session: "session", Turn: "turn"}, time.Now().UTC()
	for _, script := range [][]events.Event{
		{optional, attempt, silence, end},
		{toolOnly, attempt, calls, tool, stop, end},
		{toolOnly, attempt, calls, progress, stop, end},
		{toolOnly, attempt, calls, final, end},
		{automatic, attempt, calls, tool, answer, end, delivered},
	} {
		t := projector.New(key)
		for _, e := range script {
			e.Session, e.Turn, e.At = key.Session, key.Turn, now
			_, _ = settlement.Step(t, &e, settlement.DefaultPolicies(), nil) // A poor sample only compresses less.
		}
		dictionary, _ = events.Append(dictionary, shrink(key, t.View()))
	}
	return dictionary
}
