//go:build browser

package web_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/internal/view/web"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

// importTurns stores turns as history, which keeps their own times.
func (b *tab) importTurns(turns ...[]events.Event) {
	b.t.Helper()
	var lines []byte
	for _, turn := range turns {
		for i := range turn {
			lines = append(append(lines, must(events.Marshal(&turn[i]))...), '\n')
		}
	}
	b.command(string(lines), `turnkeeper import -`)
}

// command runs a shell command as an operator of the service would.
func (b *tab) command(input, line string) string {
	b.t.Helper()
	cmd := exec.Command("sh", "-c", `turnkeeper() { "$BINARY" "$@"; }; `+line)
	cmd.Env = []string{"BINARY=" + proctest.Binary(b.t), "NATS_URL=" + b.service.NATSURL(), "HOME=" + b.t.TempDir()}
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}

func TestBrowserGoesFromAComplaintToTheCause(t *testing.T) {
	b := newTab(t)
	const session = "-it's a $chat"
	for i, chat := range []string{"7014", "170145", "7014", "7014"} {
		key := events.Key{Session: session, Turn: fmt.Sprint("m", i)}
		if chat != "7014" {
			key.Session = "other"
		}
		sends := []events.Event{reply(fmt.Sprint("Answer ", i))}
		if i == 2 {
			sends = append(sends, sends[0])
			sends[1].Send = "again"
		}
		b.submit(turnOf(key, events.Event{Labels: map[string]string{"session_key": "agent:main:telegram:direct:" + chat}}, sends...)...)
	}
	b.open("/")
	b.fill("[name=search]", "  7014 "+kb.Enter)
	b.await("location.search", "?search=7014")
	b.await(listed, "[m3 m2 m0]")

	b.click("#turns .session")
	b.await(texts(".bubble p"), "[Answer 0 Answer 2 Answer 2 Answer 3]")
	b.click(".attention h2 a")
	b.await(texts(".findings li"), "[duplicate_reply The message at event 2 was the reply, and the runtime posted a repeat or a second one.]")
	if out := b.command("", evaluate[string](b, texts("#replay-live")+"[0]")); !strings.Contains(out, "faults: duplicate_reply") {
		t.Errorf("the page's command prints:\n%s", out)
	}
	for link, private := range map[string]bool{"#plain-log": true, "#redacted-log": false} {
		log := evaluate[string](b, `fetch(`+first(link)+`.href).then(r => r.text())`)
		expect(t, link+" holds texts", strings.Contains(log, "Answer 2"), private)
		expect(t, link+" replays", strings.Contains(b.command(log, "turnkeeper replay -"), "faults: duplicate_reply"), true)
	}

	b.click("#previous")
	b.await(texts(".bubble p"), "[Answer 0]")
	b.click("#next")
	b.await(texts("#crumbs > bdi"), "[m2]")
	b.click("#next")
	b.await(texts(".bubble p"), "[Answer 3]")
}

func TestBrowserTimesAreInTheViewersZone(t *testing.T) {
	b := newTab(t)
	at := func(name string, started time.Time) []events.Event {
		return turnOf(events.Key{Session: "s", Turn: name}, events.Event{Time: started}, reply("Done."))
	}
	midnight := time.Date(2020, 3, 1, 15, 0, 0, 0, time.UTC) // It begins 2 March in Tokyo.
	b.importTurns(at("before", midnight.Add(-time.Minute)), at("after", midnight.Add(time.Minute)), at("lately", time.Now().Add(-time.Hour)))

	b.open("/?since=2020-03-02&until=2020-03-03")
	b.await(listed, "[after]")
	b.await(texts("#turns time, .chips time"), "[2020-03-02 00:00:00 2020-03-03 00:00:00 2020-03-02 00:01:00]")
	b.await(first("[name=since]")+".value", "2020-03-02 00:00:00")

	for typed, want := range map[string]string{"24h": "[lately]", "2020-03-02": "[lately after]", "2020-03-02 00:02": "[lately]"} {
		b.open("/")
		b.click("#filters summary")
		b.fill("[name=since]", typed+kb.Enter)
		b.await(listed, want)
	}
}

func TestBrowserLinksIntoALongTurnKeepWorking(t *testing.T) {
	b := newTab(t)
	key := events.Key{Session: "s", Turn: "long"}
	turn := longTurn(key, 1000)
	// An empty attempt at the start makes decision 1 an early one.
	early := turnOf(key, events.Event{}, events.Event{Type: events.AttemptEnded, Attempt: "a0", Status: events.StatusOK})[1]
	turn = append([]events.Event{turn[0], early}, turn[1:]...)
	b.submit(turn[:600]...)
	b.open(web.TurnURL(key))
	event, decision := evaluate[string](b, first("#e500 .permalink")+".href"), evaluate[string](b, first("#d1 .permalink")+".href")
	b.submit(turn[600:]...)

	base := b.HTTPURL() + web.TurnURL(key)
	for address, want := range map[string]string{event: "#e500", base + "#e500": "#e500", decision: "#e2", base + "#d1": "#e2"} {
		b.open("/")
		_ = b.navigate(address) // The page may go elsewhere before it has loaded.
		b.await(first(want+" .did")+"?.classList.contains('lit')", true)
		if want == "#e500" {
			b.await(inView(want), true)
		}
	}

	// The last decision rests on the progress at event 4, in another part of the turn.
	b.open(web.TurnURL(key))
	last := "#" + evaluate[string](b, first(".decisions > ol > li:last-child")+".id")
	b.click(last + " .evidence a")
	b.await(first("#story")+".dataset.first", 1)
	b.point("#story header")
	b.await(texts(".did.lit .position"), "[4]")
	b.await(first(last+" button")+".ariaPressed", true)
}

func TestBrowserOpensOnWhatIsStuck(t *testing.T) {
	b := tabOn(t, startChromium, servertest.Options{Policy: "act_limit = \"1s\"\n"})
	b.submit(turnOf(events.Key{Session: "a", Turn: "overdue"}, events.Event{},
		events.Event{Type: events.ResponseEnded, Attempt: "a1", Response: "r1", Stop: events.StopStop, Text: "The answer."},
		events.Event{Type: events.AttemptEnded, Attempt: "a1", Status: events.StatusOK})...)
	b.submit(turnOf(events.Key{Session: "b", Turn: "hung"}, events.Event{}, events.Event{Type: events.AttemptStarted, Attempt: "a1"})...)
	b.publish("steer-never-seen", "plain-answer")
	b.importTurns(turnOf(events.Key{Session: "c", Turn: "history"}, events.Event{Time: epoch.AddDate(-1, 0, 0)}, events.Event{Type: events.AttemptStarted, Attempt: "a1"}))
	b.open("/")
	b.await(texts("#stuck .turn, #stuck .awaited, #stuck .found .badge"), "[overdue awaits deliver (overdue) missing_reply]")
	b.await(texts("#wronged .turn, #wronged .awaited"), "[steer-never-seen awaits requeue]")
	b.await(texts("#totals li"), "[2 need attention 2 open now]")
	b.await(texts("#turns tr:has([href$=history]) .outcome > *"), "[unfinished cut off]")

	// Nothing happens in the turn that hangs, and its time runs all the same.
	took := `parseInt(` + texts("#turns tr:has([href$=hung]) .took") + `[0])`
	b.await(fmt.Sprint(took, " > ", evaluate[int](b, took)+1), true)

	b.do(chromedp.EmulateViewport(360, 640))
	for _, path := range []string{"/", "/?search=chat-1"} {
		b.open(path)
		b.await(inView("tbody tr"), true)
	}
}

func TestBrowserABarOpensWhatItCountsAndALastPageMayEmpty(t *testing.T) {
	b := newTab(t)
	var turns [][]events.Event
	for i := range 200 {
		turns = append(turns, turnOf(events.Key{Session: "s", Turn: fmt.Sprint(i)}, events.Event{Time: epoch.Add(time.Duration(i-400) * 10 * time.Second)}, reply("Done.")))
	}
	b.importTurns(turns...)
	b.open("/?since=2027-01-04T07:54:35Z")
	b.await(texts("#chart title")+"[0]", "2027-01-04 16:54:00: 2 delivered")
	b.click("#chart a .slot")
	b.await(texts("h1"), "[2 turns]")

	b.startTurns("open", 3)
	b.open("/?open=true&limit=2")
	b.click("#pager [rel=next]")
	b.await(listed, "[open0]")
	b.point("h1")
	b.submit(events.Event{Type: events.TurnCancelled, Session: "s", Turn: "open0"})
	b.await(texts("h1, #turns p, #none"), "[2 turns There are no older turns.]")
}

func TestBrowserSaysOnlyWhatARecordShows(t *testing.T) {
	b := newTab(t)
	running, sending := events.Event{Type: events.AttemptStarted, Attempt: "a1"}, events.Event{Type: events.SendStarted, Attempt: "a1", Send: "s", Final: new(true), Text: "Here."}
	for name, c := range map[string]struct {
		rest []events.Event
		want string
	}{
		"cut": {[]events.Event{running}, "The record is cut off before any reply. The record is cut off at event 2, while the runtime was still at work."},
		"failed": {
			[]events.Event{running, {Type: events.AttemptEnded, Attempt: "a1", Status: events.StatusError}},
			"The user got no answer. The record ends at event 3.",
		},
		"stopped": {
			[]events.Event{running, sending, {Type: events.TurnCancelled}},
			"The user stopped this turn, and the reply may have arrived. Closed as cancelled at event 4.",
		},
	} {
		key := events.Key{Session: name, Turn: "t"}
		b.importTurns(turnOf(key, events.Event{Time: epoch}, c.rest...))
		b.open(web.TurnURL(key))
		b.await(texts("h1, .basis"), []string{c.want})
	}
}
