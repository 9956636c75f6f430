package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/web"
	"github.com/turnkeeper/turnkeeper/replay"
)

const (
	scenarios = "../../../testdata/scenarios/"
	markup    = `</p></title></svg><img src=x onerror="window.ran=1"><script>window.ran=1</script>&amp; "it's" {{.}}`
)

var epoch = time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// scenario returns the address of a scenario's turn.
func scenario(name string) string { return web.TurnURL(events.Key{Session: "chat-1", Turn: name}) }

func everyScenario() []*replay.Result {
	return must(replay.Files(must(filepath.Glob(scenarios+"*.jsonl")), replay.Options{}))
}

// turnOf returns a turn's events: a start, and then the rest.
func turnOf(key events.Key, start events.Event, rest ...events.Event) []events.Event {
	start.Type = events.TurnStarted
	all := append([]events.Event{start}, rest...)
	for i := range all {
		all[i].Session, all[i].Turn = key.Session, key.Turn
	}
	return all
}

func reply(text string) events.Event {
	return events.Event{Type: events.SendFinished, Send: "reply", Final: new(true), Text: text, Status: events.StatusDelivered}
}

// awkwardTurn has markup in every id and text, and a word too long for any screen.
func awkwardTurn(key events.Key) []events.Event {
	return turnOf(key, events.Event{Runtime: markup, Labels: map[string]string{markup: strings.Repeat("w", events.MaxIDBytes)}},
		events.Event{Type: events.AttemptStarted, Attempt: markup, Model: markup},
		events.Event{Type: events.ToolFinished, Attempt: markup, Call: markup, Name: markup, Status: events.StatusOK,
			Meta: events.Provenance{Inferred: true, Caveat: markup, Evidence: markup}.Meta()},
		events.Event{Type: events.ResponseEnded, Attempt: markup, Response: "r2", Stop: events.StopStop, Text: strings.Repeat("w", 900)},
		events.Event{Type: events.AttemptEnded, Attempt: markup, Status: events.StatusOK, Error: markup},
		reply(markup),
	)
}

// longTurn has n events: progress at event 3, tools, and an empty ending that
// leaves a finalize pending.
func longTurn(key events.Key, n int) []events.Event {
	rest := []events.Event{
		{Type: events.AttemptStarted, Attempt: "a1"},
		{Type: events.SendFinished, Attempt: "a1", Send: "s1", Final: new(false), Text: "On it.", Status: events.StatusDelivered},
	}
	for i := range n - 5 {
		id := fmt.Sprint(i / 4)
		rest = append(rest, []events.Event{
			{Type: events.ResponseStarted, Attempt: "a1", Response: id},
			{Type: events.ResponseEnded, Attempt: "a1", Response: id, Stop: events.StopToolUse, Calls: new(1)},
			{Type: events.ToolStarted, Attempt: "a1", Call: id, Name: "exec"},
			{Type: events.ToolFinished, Attempt: "a1", Call: id, Status: events.StatusOK},
		}[i%4])
	}
	return turnOf(key, events.Event{Mode: events.ModeToolOnly}, append(rest,
		events.Event{Type: events.ResponseEnded, Attempt: "a1", Response: "last", Stop: events.StopStop},
		events.Event{Type: events.AttemptEnded, Attempt: "a1", Status: events.StatusOK})...)
}

func replayed(turns ...[]events.Event) []*replay.Result {
	r := replay.New(replay.Options{})
	for _, turn := range turns {
		for i := range turn {
			if err := r.Add(events.Record{Event: &turn[i]}); err != nil {
				panic(err)
			}
		}
	}
	return must(r.Results())
}

func openFiles(t testing.TB, turns []*replay.Result) *web.Files {
	t.Helper()
	files := must(web.OpenFiles(t.Context(), turns))
	t.Cleanup(func() {
		if err := files.Close(); err != nil {
			t.Error(err)
		}
	})
	return files
}

// A document is a page as a browser would parse it.
type document struct {
	*httptest.ResponseRecorder
	root *html.Node
}

// visit gets a path, sending the version of the page already shown if one is given.
func visit(site http.Handler, path string, shown ...string) document {
	r := httptest.NewRequest(http.MethodGet, path, nil)
	r.Header["If-None-Match"] = shown
	w := httptest.NewRecorder()
	site.ServeHTTP(w, r)
	return document{w, must(html.Parse(strings.NewReader(w.Body.String())))}
}

// all returns the elements that a selector finds. It knows tag, .class and #id,
// each within the one before.
func (d document) all(selector string) []*html.Node {
	found := []*html.Node{d.root}
	for part := range strings.FieldsSeq(selector) {
		var within []*html.Node
		for _, parent := range found {
			for n := range parent.Descendants() {
				classes := "." + strings.ReplaceAll(attribute(n, "class"), " ", " .") + " "
				if n.Type == html.ElementNode && (n.Data == part || "#"+attribute(n, "id") == part || part[0] == '.' && strings.Contains(classes, part+" ")) {
					within = append(within, n)
				}
			}
		}
		found = within
	}
	return found
}

// texts returns the text of each element that a selector finds.
func (d document) texts(selector string) (texts []string) {
	for _, element := range d.all(selector) {
		var text strings.Builder
		for n := range element.Descendants() {
			if n.Type == html.TextNode {
				text.WriteString(n.Data)
			}
		}
		texts = append(texts, strings.Join(strings.Fields(text.String()), " "))
	}
	return texts
}

// values returns an attribute of each element that a selector finds.
func (d document) values(selector, name string) (values []string) {
	for _, element := range d.all(selector) {
		values = append(values, attribute(element, name))
	}
	return values
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// expect compares two values as they print.
func expect(t testing.TB, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// replayedText replays a log as if it had been saved to a file.
func replayedText(t testing.TB, log string) []*replay.Result {
	t.Helper()
	path := filepath.Join(t.TempDir(), "turn.jsonl")
	if err := os.WriteFile(path, []byte(log), 0o600); err != nil {
		t.Fatal(err)
	}
	return must(replay.Files([]string{path}, replay.Options{}))
}
