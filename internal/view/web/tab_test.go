//go:build browser

package web_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

// viewerZone is nine hours ahead of UTC all year.
const viewerZone = "Asia/Tokyo"

// A browser is what both Chromium's driver and Firefox's can do.
type browser interface {
	navigate(address string) error
	// stringify awaits an expression that gives a string.
	stringify(expression string) (string, error)
	// onPrompt answers each request to sign in with a password, or cancels it with "".
	onPrompt(answer func() string) error
}

// An endpoint is a service, in this process or another.
type endpoint interface {
	HTTPURL() string
	Post(path, body string) (int, string)
}

// A tab is a browser in front of a real service.
type tab struct {
	browser
	endpoint
	// service is the endpoint, if that is in this process.
	service *servertest.Service
	t       testing.TB
}

// newTab returns Chromium in front of a new service.
func newTab(t testing.TB) *tab { return tabOn(t, startChromium, servertest.Options{}) }

func tabOn(t testing.TB, start func(testing.TB) browser, o servertest.Options) *tab {
	service := servertest.Start(t, o)
	return &tab{start(t), service, service, t}
}

func inEachBrowser(t *testing.T, o servertest.Options, test func(*testing.T, *tab)) {
	t.Run("Chromium", func(t *testing.T) { test(t, tabOn(t, startChromium, o)) })
	t.Run("Firefox", func(t *testing.T) { test(t, tabOn(t, startFirefox, o)) })
}

func findProgram(t testing.TB, names ...string) string {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatalf("the browser tests need %s on PATH", names[0])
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

func (b *tab) open(path string) {
	b.t.Helper()
	if err := b.navigate(b.HTTPURL() + path); err != nil {
		b.t.Fatal(err)
	}
}

func tryEvaluate[T any](b *tab, expression string) (value T, err error) {
	text, err := b.stringify(`Promise.resolve((` + expression + `)).then(value => JSON.stringify(value ?? null))`)
	if err == nil {
		err = json.Unmarshal([]byte(text), &value)
	}
	return value, err
}

func evaluate[T any](b *tab, expression string) T {
	b.t.Helper()
	value, err := tryEvaluate[T](b, expression)
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

// await waits until an expression has a value, across navigations and live updates.
func (b *tab) await(expression string, want any) {
	b.t.Helper()
	proctest.Eventually(b.t, func() error {
		got, err := tryEvaluate[any](b, expression)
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

// inView is an expression for whether an element is wholly in the window.
func inView(selector string) string {
	return `(r => r.top >= 0 && r.bottom <= innerHeight)(` + first(selector) + `.getBoundingClientRect())`
}

// staysPut notes where an element is, and returns an expression for whether it
// is still within two pixels of there.
func (b *tab) staysPut(element string) string {
	b.t.Helper()
	at := evaluate[[2]float64](b, `(r => [r.x, r.y])(`+element+`.getBoundingClientRect())`)
	return fmt.Sprintf(`(r => Math.hypot(r.x - (%f), r.y - (%f)) < 2)(%s.getBoundingClientRect())`, at[0], at[1], element)
}
