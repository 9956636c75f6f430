package web_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
	"github.com/turnkeeper/turnkeeper/internal/view/web"
)

// shown is one turn as the live page and the terminal show it.
type shown struct {
	page, conversation document
	terminal           string
}

func show(t *testing.T, rest ...events.Event) shown {
	t.Helper()
	key := events.Key{Session: "s", Turn: "t"}
	turns := replayed(turnOf(key, events.Event{Time: epoch}, rest...))
	var text strings.Builder
	if err := terminal.Timeline(&text, turns[0].Log, terminal.Style{}); err != nil {
		t.Fatal(err)
	}
	live := web.New(&growing{Files: openFiles(t, turns)})
	return shown{visit(live, web.TurnURL(key)), visit(live, "/conversation?session=s"), text.String()}
}

func (s shown) bothSay(t *testing.T, onPage, inTerminal string) {
	t.Helper()
	if page := s.page.texts("main")[0]; !strings.Contains(page, onPage) {
		t.Errorf("the page lacks %q:\n%s", onPage, page)
	}
	if !strings.Contains(s.terminal, inTerminal) {
		t.Errorf("the terminal lacks %q:\n%s", inTerminal, s.terminal)
	}
}

var (
	running = events.Event{Type: events.AttemptStarted, Attempt: "a1", Worker: "w1"}
	draft   = events.Event{Type: events.SendFinished, Send: "d", Kind: events.KindDraft, Text: "The ans", Status: events.StatusDelivered, Receipt: "m1"}
)

func part(n int, text string) events.Event {
	e := reply(text)
	e.Send, e.Part, e.Parts = text, n, 2
	return e
}

func TestPartsTakeOverADraft(t *testing.T) {
	one := part(1, "One.")
	one.Replaces = "d"
	s := show(t, draft, one, part(2, "Two."))
	expect(t, "bubbles", s.page.texts(".bubble small")[1:],
		"[Draft · replaced Final (part 1 of 2) · counts as the reply Final (part 2 of 2) · counts as the reply]")
	expect(t, "what stays in the chat", s.conversation.texts(".bubble p"), "[One. Two.]")
	s.bothSay(t, "Rule reply_delivered", "part 1/2 replaces d")
}

func TestADraftIsTakenDownAfterAStop(t *testing.T) {
	stopped := []events.Event{draft, {Type: events.TurnCancelled}}
	show(t, stopped...).bothSay(t, "Waiting for the runtime to act on: retract.", "closed cancelled/cancelled, awaits retract")
	s := show(t, append(stopped, events.Event{Type: events.SendFinished, Send: "d", Status: events.StatusRetracted})...)
	s.bothSay(t, "Draft · taken down", "retracted")
	expect(t, "what stays in the chat", s.conversation.texts(".bubble p"), "[]")
}

func TestABounceRevisesTheOutcome(t *testing.T) {
	bounced := []events.Event{reply("Done."), {Type: events.SendFinished, Send: "reply", Status: events.StatusBounced}}
	s := show(t, bounced...)
	s.bothSay(t, "Closed as delivered at event 2. Since then a reply is owed again.", "open (delivering), awaits fallback")
	expect(t, "bubbles", s.page.texts(".bubble p"), "[]")

	s = show(t, append(bounced, events.Event{Type: events.SendFinished, Send: "n", Kind: events.KindNotice, Text: "Sorry.", Status: events.StatusDelivered})...)
	s.bothSay(t, "What happened afterwards revised that to notified.", "the turn ends again, as notified/notice")
	expect(t, "headline", s.page.texts("h1"), "[The user got a notice instead of an answer.]")
}

func TestALostWorkerIsShown(t *testing.T) {
	s := show(t, running, events.Event{Type: events.WorkerLost, Worker: "w1"})
	s.bothSay(t, "Worker w1 is lost", "worker.lost       w1")
	s.bothSay(t, "recovering awaits", "open (recovering), awaits")
}

func TestAStatusLineIsNoProgress(t *testing.T) {
	late := epoch.Add(6 * time.Minute)
	s := show(t, running, events.Event{Type: events.ToolStarted, Attempt: "a1", Call: "c"},
		events.Event{Type: events.SendStarted, Send: "s", Final: new(false), Decision: 1, Text: "Still at it.", Time: late},
		events.Event{Type: events.SendFinished, Send: "s", Status: events.StatusDelivered, Time: late})
	expect(t, "bubble", s.page.texts(".bubble")[1], "Status line Still at it.")
	s.bothSay(t, "asks to send its status line, for decision 1", "status:quiet")
}

func TestAFollowUpNamesItsWork(t *testing.T) {
	tool := events.Event{Type: events.ToolFinished, Attempt: "a1", Call: "c", Name: "exec", Status: events.StatusBackground}
	promised := []events.Event{running, tool, {Type: events.ResponseEnded, Attempt: "a1", Response: "r", Stop: events.StopStop, Text: "Later."},
		{Type: events.AttemptEnded, Attempt: "a1", Status: events.StatusOK}, reply("Later.")}
	show(t, slices.Clone(promised)...).bothSay(t, "Background work is still open", "open work: 1")
	tool.Status = events.StatusOK
	show(t, append(promised, tool)...).bothSay(t, "About: exec (ok).", "closed delivered/final, awaits follow_up")
}
