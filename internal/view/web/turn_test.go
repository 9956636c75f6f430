package web_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/web"
)

func TestTheDoublePostIsExplained(t *testing.T) {
	page := visit(web.New(openFiles(t, everyScenario())), scenario("runtime-finalizes-anyway"))
	for selector, want := range map[string]string{
		"h1":                   "[The user got a duplicate reply.]",
		".findings .badge":     "[duplicate_reply needless_attempt history]",
		".wasted":              "[Wasted1]",
		".decisions h3":        "[1 close delivered/progress_last 2 cancel turn_closed 3 suppress already_delivered]",
		"#e6 .bubble":          "[Progress · counts as the reply Started the report run, I will report back.]",
		"#e15 .bubble":         "[Final · should not have been sent The run produced 42 rows.]",
		"#e12 blockquote":      "[The run produced 42 rows.]",
		"#lane-State text":     "[thinking working thinking answered cancelled]",
		"#lane-Responses text": "[tool_use stop stop]",
		"#lane-Sends text":     "[progress final]",
	} {
		expect(t, selector, page.texts(selector), want)
	}
}

func TestVerdicts(t *testing.T) {
	site := web.New(openFiles(t, everyScenario()))
	for name, want := range map[string]string{
		"progress-then-empty":           "The user got the reply.",
		"heartbeat-with-nothing-to-say": "No reply was owed.",
		"two-workers-one-notice":        "The user got a notice instead of an answer.",
		"bot-was-blocked":               "The user got no answer.",
		"send-times-out":                "Nobody knows whether the reply arrived.",
		"user-stops-it":                 "The user stopped this turn.",
		"late-answer-after-notice":      "The user got the reply.",
		"progress-never-releases":       "The record is cut off before any reply.",
		"work-beside-progress":          "The user got no answer.",
	} {
		expect(t, name, visit(site, scenario(name)).texts("h1"), []string{want})
	}
}

func TestEveryScenarioShowsAllThatTheCoreSays(t *testing.T) {
	turns := everyScenario()
	site := web.New(openFiles(t, turns))
	for _, turn := range turns {
		view, page := turn.View(), visit(site, web.TurnURL(turn.Key))
		expect(t, view.Turn+": events", len(page.all("#story li")), view.Events)
		expect(t, view.Turn+": faults", page.texts(".findings .is-fault"), view.Faults)
		if said := page.texts("#verdict")[0]; !strings.Contains(said, view.Cause) || strings.Contains(said, "Waiting") {
			t.Errorf("%s: the cause is %q, and the page says %q", view.Turn, view.Cause, said)
		}
		posts := slices.DeleteFunc(page.texts(".bubble small"), func(label string) bool {
			return strings.HasPrefix(label, "The user") || strings.HasPrefix(label, "Reaction") || strings.HasPrefix(label, "Draft") || strings.Contains(label, "may have")
		})
		expect(t, view.Turn+": posts", len(posts), view.Posts)
		for _, d := range view.Decisions {
			card := fmt.Sprint("#d", d.Number)
			expect(t, view.Turn+card+" explanation", page.texts(card + " p")[0], d.Explanation)
			expect(t, view.Turn+card+" why not", strings.ToLower(strings.Join(page.texts(card+" .why-not"), "")), strings.ToLower(d.WhyNot))
			expect(t, view.Turn+card+" evidence", page.values(card, "data-evidence"), d.Evidence)
			expect(t, view.Turn+card+" rule", strings.Join(page.texts(card+" .rule"), ""), d.Rule)
		}
	}
}

func TestOnlyWhatReachedTheSourceIsABubble(t *testing.T) {
	key := events.Key{Session: "s", Turn: "t"}
	send := func(text string, to events.To, status events.Status) events.Event {
		return events.Event{Type: events.SendFinished, Attempt: "a1", Send: text, Text: text, To: to, Status: status}
	}
	page := visit(web.New(openFiles(t, replayed(turnOf(key, events.Event{},
		send("seen", events.ToSource, events.StatusDelivered), send("elsewhere", events.ToOther, events.StatusDelivered),
		send("lost", events.ToSource, events.StatusFailed), send("perhaps", events.ToSource, events.StatusUnknown),
	)))), web.TurnURL(key))
	expect(t, "bubbles", page.texts(".bubble p"), "[seen perhaps]")
	expect(t, "in doubt", page.texts(".saw .is-doubt p"), "[perhaps]")
	expect(t, "unseen", page.texts("blockquote"), "[elsewhere lost]")
}

func TestASendThatTimedOutMayHaveBeenSeen(t *testing.T) {
	page := visit(web.New(openFiles(t, everyScenario())), scenario("send-times-out"))
	expect(t, "in doubt", page.texts(".saw .is-doubt small"), "[Final · may have arrived]")
}

func TestAFindingThatTheRecordingCannotProveIsOnlyPossible(t *testing.T) {
	key, again := events.Key{Session: "s", Turn: "t"}, reply("Done again.")
	again.Send, again.Meta = "again", events.Provenance{Uncertain: events.FindingDuplicateReply}.Meta()
	site := web.New(openFiles(t, replayed(turnOf(key, events.Event{}, reply("Done."), again))))
	expect(t, "verdict", visit(site, web.TurnURL(key)).texts("h1"), "[The user may have got a duplicate reply.]")
	expect(t, "list", visit(site, "/").texts("#turns .found .badge"), "[possible duplicate_reply]")
}

func TestIDsAndTextsStayText(t *testing.T) {
	for _, id := range []string{markup, "..", "a/../b?c=d#e", "100% + more", "javascript:alert(1)", strings.Repeat("é", 128)} {
		site := web.New(openFiles(t, replayed(awkwardTurn(events.Key{Session: id, Turn: id}))))
		list := visit(site, "/")
		page := visit(site, list.values("#turns .turn", "href")[0])
		expect(t, "crumbs", page.texts("#crumbs bdi"), []string{id, id})
		expect(t, "reply", page.texts(".bubble p"), []string{markup})
		expect(t, "provenance", page.texts("#verdict bdi"), []string{markup, markup})
		expect(t, "inferred", slices.Contains(page.texts("#e3 .badge"), "inferred"), true)
		expect(t, "its session's turns", visit(site, page.values("#crumbs a", "href")[1]).texts(".about h2"), []string{id})
		for _, d := range []document{list, page} {
			expect(t, "elements from text", len(d.all("main img"))+len(d.all("main script")), 0)
		}
	}
}

func TestALongTextIsShortenedUntilAskedFor(t *testing.T) {
	key, text := events.Key{Session: "s", Turn: "t"}, strings.Repeat("é", events.MaxTextBytes/2)
	site := web.New(openFiles(t, replayed(turnOf(key, events.Event{}, reply(text)))))
	page := visit(site, web.TurnURL(key))
	if page.Body.Len() > 20_000 {
		t.Errorf("the page has %d bytes", page.Body.Len())
	}
	whole, _, _ := strings.Cut(page.values(".bubble a", "href")[0], "#")
	expect(t, "whole text shown", slices.Equal(visit(site, whole).texts(".bubble p"), []string{text}), true)
}

func TestALongTurnOpensAtItsEndAndLinksToEarlierEvidence(t *testing.T) {
	key := events.Key{Session: "s", Turn: "long"}
	site := web.New(openFiles(t, replayed(longTurn(key, 1000))))
	page := visit(site, web.TurnURL(key))
	expect(t, "window", page.texts("#window b"), "[Events 801 to 1,000 of 1,000]")
	expect(t, "the attempt that began earlier", page.texts("#lane-Attempts text"), "[main a1]")
	expect(t, "what the user saw earlier", page.texts("#before .bubble"), "[Progress · event 3 On it.]")
	expect(t, "earlier", visit(site, page.values("#earlier", "href")[0]).texts("#window b"), "[Events 601 to 800 of 1,000]")
	expect(t, "past the end", visit(site, web.TurnURL(key)+"&from=5000").texts("#window b"), "[Events 801 to 1,000 of 1,000]")

	path, event, _ := strings.Cut(page.values("#d1 a", "href")[0], "#")
	expect(t, "first evidence", visit(site, path).texts("#"+event+" .bubble p"), "[On it.]")
}

func TestEventsKeepTheirColumnsWhateverTheTimeBetween(t *testing.T) {
	key := events.Key{Session: "s", Turn: "t"}
	page := visit(web.New(openFiles(t, replayed(turnOf(key, events.Event{Time: epoch},
		events.Event{Type: events.AttemptStarted, Attempt: "a1", Time: epoch},
		events.Event{Type: events.WaitStarted, Wait: "w", Time: epoch.Add(time.Millisecond)},
		events.Event{Type: events.WaitEnded, Wait: "w", Time: epoch.Add(20*time.Hour + time.Second)},
	)))), web.TurnURL(key))
	percent := func(text string) float64 { return must(strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)) }
	lefts, width := page.values(".column rect", "x"), percent(page.values(".column rect", "width")[0])
	for i := 1; i < len(lefts); i++ {
		if apart := percent(lefts[i]) - percent(lefts[i-1]); apart < width-0.01 || apart > 5*width {
			t.Errorf("columns %d and %d are %.1f%% apart, and %.1f%% wide", i, i+1, apart, width)
		}
	}
	expect(t, "breaks", page.texts(".long"), "[20h]")
}

func TestCallsAtOnceGetRowsOfTheirOwnUpToALimit(t *testing.T) {
	key := events.Key{Session: "s", Turn: "t"}
	var calls []events.Event
	for i := range 15 {
		calls = append(calls, events.Event{Type: events.ToolStarted, Attempt: "a1", Call: fmt.Sprint(i)})
	}
	page := visit(web.New(openFiles(t, replayed(turnOf(key, events.Event{}, calls...)))), web.TurnURL(key))
	expect(t, "rows", len(slices.Compact(page.values("#lane-Tools svg", "y"))), 12)
	expect(t, "note", page.texts("#timeline p"), "[3 more ran at the same time and are not drawn.]")
}

func TestATurnIsDrawnAgainOnlyWhenItHasGrown(t *testing.T) {
	key := events.Key{Session: "s", Turn: "t"}
	before := web.New(&growing{Files: openFiles(t, replayed(turnOf(key, events.Event{})))})
	after := web.New(&growing{Files: openFiles(t, replayed(turnOf(key, events.Event{}, reply("Done."))))})
	version := visit(before, web.TurnURL(key)).values("main", "data-version")[0]
	expect(t, "unchanged", visit(before, web.TurnURL(key), version).Code, http.StatusNotModified)
	expect(t, "grown", visit(after, web.TurnURL(key), version).Code, http.StatusOK)
}
