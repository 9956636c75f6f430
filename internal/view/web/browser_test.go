//go:build browser

package web_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/web"
)

const doublePost = "runtime-finalizes-anyway"

var (
	listed = texts("#turns .turn")
	// lit is the events that are lit: in the timeline, and in the story.
	lit = texts(".column.lit, .did.lit .position")
)

func TestBrowserListsFiltersAndOpensATurn(t *testing.T) {
	b := newTab(t)
	b.publish(doublePost, "user-stops-it", "progress-then-empty")
	b.open("/")
	b.await(listed, "[progress-then-empty user-stops-it runtime-finalizes-anyway]")

	b.click("#filters summary")
	b.fill("[name=outcome]", "delivered")
	b.click("#filters details button")
	b.await("location.search", "?outcome=delivered")
	b.await(listed, "[progress-then-empty runtime-finalizes-anyway]")

	b.click(`#facets [href*=duplicate_reply]`)
	b.await(listed, "[runtime-finalizes-anyway]")
	b.click("#turns .turn")
	b.await(texts("h1"), "[The user got a duplicate reply.]")
}

func TestBrowserTurnIsLiveAcrossARestart(t *testing.T) {
	b := newTab(t)
	lines := slices.Collect(strings.Lines(string(must(os.ReadFile(scenarios + doublePost + ".jsonl")))))
	b.post([]byte(strings.Join(lines[:6], "")))
	b.open(scenario(doublePost))
	b.await(texts("h1"), "[The user has no reply yet.]")
	b.click("#e5 summary")

	b.post([]byte(strings.Join(lines[6:9], "")))
	b.await(texts("h1"), "[The user got the reply.]")
	b.click("#d1 button")
	evidence := evaluate[[]string](b, lit)

	b.service.Stop()
	b.await(texts("#live"), "[Reconnecting]")
	b.service.Restart()
	b.post([]byte(strings.Join(lines[9:], "")))
	b.await(texts("h1"), "[The user got a duplicate reply.]")
	b.await(texts("#lane-Sends text"), "[progress final]")
	b.await(texts("#live"), "[Live]")
	b.await(first("#e5 details")+".open", true)
	b.await(lit, evidence)
}

func TestBrowserLightsUpEvidence(t *testing.T) {
	b := newTab(t)
	b.publish(doublePost)
	b.open(scenario(doublePost))
	evidence := func(number string) []string {
		positions := evaluate[[]string](b, texts("#d"+number+" .evidence b"))
		if len(positions) == 0 {
			t.Fatalf("decision %s shows no evidence", number)
		}
		return slices.Concat(positions, positions)
	}
	b.await(lit, "[]")

	b.point(`.pill[data-decision="3"] rect`)
	b.await(lit, evidence("3"))
	b.await(texts(".box.lit text"), "[progress final]")
	b.await(texts(".bubble.lit p"), "[Started the report run, I will report back. The run produced 42 rows.]")
	b.point("h1")
	b.await(lit, "[]")

	b.click("#d1 button")
	b.point("#story")
	b.await(lit, evidence("1"))
	b.await(`getComputedStyle(`+first(".column.lit rect")+`).fill != getComputedStyle(`+first(".column rect")+`).fill`, true)
	b.click("#d1 button")
	b.await(lit, "[]")
}

func TestBrowserWorksByKeyboard(t *testing.T) {
	b := newTab(t)
	b.publish(doublePost)
	b.submit(turnOf(events.Key{Session: "other", Turn: "t"}, events.Event{})...)
	b.open("/")
	b.tabTo("#live")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.await(texts("#live"), "[Paused]")
	b.tabTo("[name=search]")
	b.do(chromedp.KeyEvent("chat-1" + kb.Enter))
	b.await(listed, []string{doublePost})
	b.tabTo("#turns .turn")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.await(`document.readyState + location.pathname`, "complete/turn")

	b.tabTo("#d3 button")
	b.await(texts(".box.lit text"), "[progress final]")
	b.tabTo(`#d3 [href="#e14"]`)
	b.do(chromedp.KeyEvent(kb.Enter + kb.Tab + kb.Enter))
	b.await(texts("li:has([open]) .lit .position"), "[14]")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.await(lit, "[]")
}

func TestBrowserShowsMarkupAsText(t *testing.T) {
	b := newTab(t)
	turn := awkwardTurn(events.Key{Session: markup, Turn: ".."})
	b.submit(turn[:1]...)
	b.open("/")
	b.click("#turns .turn")
	b.await(texts("#crumbs bdi"), []string{markup, ".."})
	b.submit(turn[1:]...)
	for _, how := range []chromedp.Action[chromedp.Void]{chromedp.Steps(), chromedp.Reload()} { // patched in, then loaded
		b.do(how)
		b.await(texts(".bubble p"), []string{markup})
		b.await(`[window.ran ?? 0, document.querySelectorAll("main img, main script").length]`, "[0 0]")
	}
}

// Axe checks contrast, names and roles against WCAG 2.1 AA.
func TestBrowserPagesFitAndAreAccessible(t *testing.T) {
	axe, err := os.ReadFile("node_modules/axe-core/axe.min.js")
	if err != nil {
		t.Fatalf("%v; run npm ci in this folder", err)
	}
	b := newTab(t)
	long := strings.Repeat("w", events.MaxIDBytes)
	awkward := events.Key{Session: long, Turn: long}
	b.publish(doublePost, "yield-to-a-child", "bot-was-blocked", "two-workers-one-notice", "heartbeat-with-nothing-to-say", "user-stops-it")
	b.submit(awkwardTurn(awkward)...)

	backgrounds := map[string]bool{}
	for _, screen := range []struct {
		width  int64
		scheme string
	}{{320, "light"}, {390, "dark"}, {800, "light"}, {1280, "dark"}} {
		b.do(chromedp.EmulateViewport(screen.width, 800))
		must(chromedp.Call(b.devtools(), emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
		}))
		for _, path := range []string{
			"/", "/?session=" + long, "/?session=nobody", "/?outcome=" + long,
			scenario(doublePost) + "#d1", scenario("yield-to-a-child") + "#d2", web.TurnURL(awkward),
			"/conversation?session=chat-1", "/conversation?session=" + long,
		} {
			b.open(path)
			where := fmt.Sprintf("%.50s on %v", path, screen)
			evaluate[any](b, `document.querySelectorAll("details").forEach(d => d.open = true), 0`)
			expect(t, where+": sideways scroll", evaluate[int](b, `document.documentElement.scrollWidth - document.documentElement.clientWidth`), 0)
			expect(t, where+": cut off", evaluate[[]string](b,
				`[...document.querySelectorAll(".card")].filter(c => c.scrollWidth > c.clientWidth).map(c => c.id)`), "[]")
			expect(t, where+": violations", evaluate[[]string](b, `(0, eval)(`+string(must(events.Marshal(string(axe))))+`),
				axe.run({runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], preload: false})
					.then(r => r.violations.map(v => v.id + " at " + v.nodes[0].target + ": " + v.nodes[0].failureSummary))`), "[]")
		}
		backgrounds[evaluate[string](b, `getComputedStyle(document.body).backgroundColor`)] = true
	}
	expect(t, "backgrounds", len(backgrounds), 2)
}

// BenchmarkBrowserOpensALongTurn times a turn of 10,000 events from the request
// to the first frame after the page has loaded.
func BenchmarkBrowserOpensALongTurn(bench *testing.B) {
	b := newTab(bench)
	key := events.Key{Session: "s", Turn: "long"}
	for step := range slices.Chunk(longTurn(key, 10_000), 2) { // As from a live runtime, in many commits.
		b.submit(step...)
	}
	var times, server []float64
	for bench.Loop() {
		b.open("/")
		b.open(web.TurnURL(key))
		times = append(times, evaluate[float64](b, `new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))`))
		server = append(server, evaluate[float64](b, `(n => n.responseStart - n.requestStart)(performance.getEntriesByType("navigation")[0])`))
		b.await(texts("#window b"), "[Events 9,801 to 10,000 of 10,000]")
	}
	bench.ReportMetric(0, "ns/op")
	bench.ReportMetric(times[0], "first-ms")
	slices.Sort(times)
	slices.Sort(server)
	bench.ReportMetric(server[len(server)/2], "server-ms")
	bench.ReportMetric(times[len(times)/2], "median-ms")
}
