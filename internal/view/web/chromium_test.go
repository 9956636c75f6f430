//go:build browser

package web_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

// A tab is a browser in front of a real service.
type tab struct {
	*servertest.Service
	t   testing.TB
	ctx context.Context
}

func newTab(t testing.TB) *tab {
	t.Helper()
	service := servertest.Start(t, servertest.Options{})
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium has none for root.
		chromedp.WindowSize(1280, 900))
	ctx, expire := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(expire)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(quit)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return &tab{service, t, ctx}
}

func findChromium(t testing.TB) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("the browser tests need chromium on PATH")
	return ""
}

// submit reports one session's events to the service.
func (b *tab) submit(all ...events.Event) {
	b.t.Helper()
	b.post(must(events.Marshal(all)))
}

func (b *tab) publish(names ...string) {
	b.t.Helper()
	for _, name := range names {
		b.post(must(os.ReadFile(scenarios + name + ".jsonl")))
	}
}

func (b *tab) post(body []byte) {
	b.t.Helper()
	if status, answer := b.Post("/v1/events", string(body)); status != http.StatusOK {
		b.t.Fatalf("submit: %d %s", status, answer)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.HTTPURL() + path))
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.middle(selector)))
}

// point moves the mouse over an element.
func (b *tab) point(selector string) {
	b.t.Helper()
	x, y := b.middle(selector)
	b.do(chromedp.MouseEvent(chromedp.MouseMoved, x, y))
}

// middle brings an element into view, and says where it is. It asks the page,
// since chromedp's own node ids are stale for a moment after a navigation.
func (b *tab) middle(selector string) (x, y float64) {
	b.t.Helper()
	b.await(`document.readyState === "complete" && `+first(selector)+`?.checkVisibility()`, true)
	at := evaluate[[2]float64](b, `(e => {
		e.scrollIntoViewIfNeeded();
		const r = e.getClientRects()[0];
		return [r.x + r.width/2, r.y + r.height/2];
	})(`+first(selector)+`)`)
	return at[0], at[1]
}

// fill types into a field.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.middle(selector)
	evaluate[any](b, first(selector)+".focus(), 0")
	b.do(chromedp.KeyEvent(text))
}

// tabTo presses Tab until an element has the focus, which must show.
func (b *tab) tabTo(selector string) {
	b.t.Helper()
	for range 60 {
		b.do(chromedp.KeyEvent("\t"))
		if evaluate[bool](b, `document.activeElement.matches(`+strconv.Quote(selector)+`)`) {
			b.await(`getComputedStyle(document.activeElement).outlineStyle`, "solid")
			return
		}
	}
	b.t.Fatalf("Tab never reaches %s", selector)
}

func evaluate[T any](b *tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

// await waits until an expression has a value, across navigations and live updates.
func (b *tab) await(expression string, want any) {
	b.t.Helper()
	proctest.Eventually(b.t, func() error {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[any](expression))
		if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			return errors.Join(fmt.Errorf("%s is %v, want %v", expression, got, want), err)
		}
		return nil
	})
}

// first is an expression for the first element that a selector finds.
func first(selector string) string { return `document.querySelector(` + strconv.Quote(selector) + `)` }

// texts is an expression for the text of each element that a selector finds.
func texts(selector string) string {
	return `[...document.querySelectorAll(` + strconv.Quote(selector) + `)].map(e => e.textContent.trim())`
}
