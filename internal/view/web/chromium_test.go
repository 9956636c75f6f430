//go:build browser

package web_test

import (
	"context"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/chromedp"
)

// chromium drives Chromium over its DevTools protocol.
type chromium struct{ ctx context.Context }

func startChromium(t testing.TB) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findProgram(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium has none for root.
		chromedp.WindowSize(1280, 900), chromedp.Env("TZ="+viewerZone))
	ctx, expire := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(expire)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(quit)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return chromium{ctx}
}

func (c chromium) navigate(address string) error {
	return chromedp.Do(c.ctx, chromedp.Navigate(address))
}

func (c chromium) stringify(expression string) (string, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

func (c chromium) onPrompt(answer func() string) error {
	if _, err := chromedp.Call(c.ctx, fetch.Enable, fetch.EnableParams{HandleAuthRequests: new(true)}); err != nil {
		return err
	}
	requests, prompts := chromedp.Events(c.ctx, fetch.RequestPaused), chromedp.Events(c.ctx, fetch.AuthRequired)
	go func() { // Both end with the browser.
		for request, err := range requests {
			if err == nil {
				_, _ = chromedp.Call(c.ctx, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: request.RequestID})
			}
		}
	}()
	go func() {
		for prompt, err := range prompts {
			if err != nil {
				return
			}
			response := &fetch.AuthChallengeResponse{Response: "ProvideCredentials", Username: "anyone", Password: answer()}
			if response.Password == "" {
				response = &fetch.AuthChallengeResponse{Response: "CancelAuth"}
			}
			_, _ = chromedp.Call(c.ctx, fetch.ContinueWithAuth, fetch.ContinueWithAuthParams{RequestID: prompt.RequestID, AuthChallengeResponse: response})
		}
	}()
	return nil
}

// The methods below use the mouse and the keyboard, which only Chromium's driver has.

func (b *tab) devtools() context.Context { return b.browser.(chromium).ctx }

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.devtools(), steps...); err != nil {
		b.t.Fatal(err)
	}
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
		const was = e.getBoundingClientRect();
		if (was.top < 60 && scrollY > 0 || was.bottom > innerHeight) e.scrollIntoView({block: "center"}); // clear of the masthead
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
	for range 150 {
		b.do(chromedp.KeyEvent("\t"))
		if evaluate[bool](b, `document.activeElement.matches(`+strconv.Quote(selector)+`)`) {
			b.await(`getComputedStyle(document.activeElement).outlineStyle`, "solid")
			return
		}
	}
	b.t.Fatalf("Tab never reaches %s", selector)
}
