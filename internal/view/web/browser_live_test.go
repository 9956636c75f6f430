//go:build browser

package web_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/internal/view/web"
	"github.com/turnkeeper/turnkeeper/server"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

// startTurns starts n turns in one request, so that they appear together.
func (b *tab) startTurns(name string, n int) {
	b.t.Helper()
	var all []events.Event
	for i := range n {
		all = append(all, turnOf(events.Key{Session: "s", Turn: fmt.Sprint(name, i)}, events.Event{})...)
	}
	b.submit(all...)
}

func TestBrowserAFocusedRowStaysAndTheListGoesOn(t *testing.T) {
	b := newTab(t)
	b.open("/")
	b.await(texts("h1"), "[No turns yet]")
	b.startTurns("old", 40)
	b.await(texts("h1"), "[40 turns]")

	b.fill("[name=search]", "half typ")
	b.tabTo("#turns tr:nth-child(20) .turn")
	focused := b.staysPut("document.activeElement")
	b.startTurns("new", 1)
	b.await(listed+"[0]", "new0")
	b.await(focused, true)
	b.await(first("[name=search]")+".value", "half typ")

	// A full page of newer turns leaves no room for the row, and it stays all the same.
	b.startTurns("flood", events.DefaultPage)
	b.await(texts("h1"), "[91 turns]")
	b.await(listed+"[0]", "flood49")
	b.await(focused+` && document.activeElement.textContent`, "old20")

	evaluate[any](b, "document.activeElement.blur()")
	b.startTurns("last", 1)
	b.await(listed+".length", events.DefaultPage)
}

func TestBrowserNoRowMovesUnderThePointer(t *testing.T) {
	b := newTab(t)
	b.startTurns("old", 3) // The page is too short to scroll.
	b.open("/")
	const row = `document.querySelector("#turns a[href$=old1]")`
	b.point("#turns tr:nth-child(2) .outcome")
	pointed := b.staysPut(row)

	b.startTurns("new", 2)
	b.await(texts("h1"), "[5 turns]")
	b.await(pointed, true)
	b.publish(doublePost) // A section appears above the list.
	b.await(texts("#wronged .turn"), []string{doublePost})
	b.await(pointed, true)
	b.startTurns("flood", events.DefaultPage)
	b.await(texts("h1"), "[56 turns]")
	b.await(pointed, true)
}

func TestBrowserSaysWhenTheServiceHangsAndCatchesUp(t *testing.T) {
	process := proctest.Serve(t)
	b := &tab{browser: startChromium(t), endpoint: process, t: t}
	b.open("/")
	b.await(texts("#live"), "[Live]")
	evaluate[any](b, `(set => { window.rests = []; window.setTimeout = (f, ms, ...rest) => (rests.push(ms), set(f, ms, ...rest)) })(setTimeout)`)

	process.Signal(syscall.SIGSTOP)
	b.await(texts("#live"), "[Not answering]")
	process.Signal(syscall.SIGCONT)
	b.startTurns("after", 1)
	b.await(listed, "[after0]")
	b.await(texts("#live"), "[Live]")
	expect(t, "rests over 5 s", slices.Max(evaluate[[]float64](b, "rests")) > 5000, false)
}

func TestBrowserKeepsItsPlaceInALongLiveTurn(t *testing.T) {
	inEachBrowser(t, servertest.Options{}, func(_ *testing.T, b *tab) {
		key := events.Key{Session: "s", Turn: "long"}
		turn := longTurn(key, 700)
		const atEnd = `(t => t.scrollLeft > 0 && t.scrollLeft + t.clientWidth > t.scrollWidth - 3)(document.querySelector(".track"))`

		// Left alone, the page follows the end, past the size of its window.
		b.submit(turn[:150]...)
		b.open(web.TurnURL(key))
		b.await(atEnd, true)
		b.submit(turn[150:300]...)
		b.await(texts("#window b"), "[Events 101 to 300 of 300]")
		b.await(atEnd, true)

		// The row being read stays, although a whole window's worth comes after it.
		evaluate[any](b, first("#e200")+`.scrollIntoView({block: "center"})`)
		reading := b.staysPut(first("#e200"))
		for _, total := range []int{320, 650} {
			b.submit(turn[evaluate[int](b, `+`+first("#story")+`.dataset.total`):total]...)
			b.await(first("#story")+".dataset.total", total)
			b.await(reading, true)
		}

		// Back at the top it follows again, and a timeline that was scrolled back stays there.
		evaluate[any](b, "scrollTo(0, 0)")
		b.await(texts("#window b"), "[Events 451 to 650 of 650]")
		evaluate[any](b, first(".track")+".scrollLeft -= 1500")
		column := first(`.column[data-at="600"] rect`) + ".getBoundingClientRect().x"
		was := evaluate[float64](b, column)
		b.submit(turn[650:]...)
		b.await(texts("#window b"), "[Events 501 to 700 of 700]")
		b.await(fmt.Sprintf("Math.abs(%s - (%f)) < 2", column, was), true)
	})
}

func TestBrowserTimelineStaysAtItsEndWhenTheTurnCloses(t *testing.T) {
	inEachBrowser(t, servertest.Options{}, func(_ *testing.T, b *tab) {
		key := events.Key{Session: "s", Turn: "t"}
		b.submit(longTurn(key, 120)...)
		b.open(web.TurnURL(key))
		b.submit(turnOf(key, events.Event{}, reply("Done."))[1:]...)
		b.await(texts("h1"), "[The user got the reply.]")
		b.await(first(`.column[data-at="121"]`)+`.getBoundingClientRect().right <= innerWidth`, true)
	})
}

func TestBrowserSignIn(t *testing.T) {
	inEachBrowser(t, servertest.Options{Token: "first-token"}, func(t *testing.T, b *tab) {
		var prompts atomic.Int32
		var password atomic.Value
		password.Store("")
		err := b.onPrompt(func() string {
			prompts.Add(1)
			return password.Load().(string)
		})
		if err != nil {
			t.Fatal(err)
		}
		_ = b.navigate(b.HTTPURL()) // A driver may take the refusal for a failure.
		b.await(texts("h1"), "[Sign in to Turnkeeper]")

		password.Store("first-token")
		evaluate[any](b, first("a")+".click()")
		b.await(texts("h1"), "[No turns yet]")
		signedIn := prompts.Load()
		b.startTurns("live", 1)
		b.await(listed, "[live0]")

		b.service.Stop()
		b.endpoint = servertest.Start(t, servertest.Options{Token: "second-token", Configure: func(c *server.Config) {
			c.Dir, c.HTTP = b.service.Dir(), proctest.Host(b.HTTPURL())
		}})
		b.await(texts("#live"), "[Sign in again]")
		expect(t, "prompts by the live page", prompts.Load()-signedIn, 0)

		password.Store("second-token")
		evaluate[any](b, first("#live")+".click()")
		b.await(texts("#live"), "[Live]")
		b.startTurns("again", 1)
		b.await(listed, "[again0 live0]")
		expect(t, "prompts to sign in again", prompts.Load()-signedIn, 1)
	})
}
