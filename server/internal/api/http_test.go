package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

// follow opens the stream, and returns a function that reads up to the next id.
func (f *fixture) follow(query, lastID string) func() (data, id string) {
	f.t.Helper()
	req, _ := http.NewRequestWithContext(f.t.Context(), http.MethodGet, f.HTTPURL()+"/v1/stream"+query, nil)
	req.Header.Set("Last-Event-ID", lastID)
	resp, err := http.DefaultClient.Do(req) //nolint:bodyclose // The test's context closes it.
	if err != nil || resp.Header.Get("Content-Type") != "text/event-stream" {
		f.t.Fatalf("got %+v, %v", resp, err)
	}
	scanner := bufio.NewScanner(resp.Body)
	return func() (data, id string) {
		for scanner.Scan() {
			if id, ok := strings.CutPrefix(scanner.Text(), "id: "); ok {
				return data, id
			}
			data += scanner.Text()
		}
		return data, ""
	}
}

func TestStreamResumesAcrossARestart(t *testing.T) {
	f := start(t)
	f.ok(f.Post("/v1/events", lines("s", "before", started)))
	next := f.follow("?session=s&cursor=now", "")
	if data, id := next(); data != "" || id == "" {
		t.Fatalf("a stream from now began with %q, id %q", data, id)
	}
	f.ok(f.Post("/v1/events", lines("s", "live", started)))
	data, id := next()
	if !strings.HasPrefix(data, `data: {"type":"turn.started","session":"s","turn":"live"`) {
		t.Fatalf("got %s", data)
	}
	f.Restart()
	if data, id := next(); id != "" {
		t.Fatalf("the stream outlived the service, with %s", data)
	}
	f.ok(f.Post("/v1/events", lines("other", "elsewhere", started)))
	f.ok(f.Post("/v1/events", lines("s", "missed", started)))
	if data, _ = f.follow("?session=s&cursor=now", id)(); !strings.Contains(data, "missed") || strings.Count(data, "turn.started") != 1 {
		t.Errorf("resumed with %s", data)
	}
}

func TestChunkedBodyIsHeldToTheLimit(t *testing.T) {
	f := start(t)
	post := func(body string) (int, string) {
		resp, err := http.Post(f.HTTPURL()+"/v1/events", "application/x-www-form-urlencoded", io.MultiReader(strings.NewReader(body)))
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		answer, _ := io.ReadAll(resp.Body)
		return resp.StatusCode, string(answer)
	}
	event := lines("s", "t", started)
	largest := event + strings.Repeat(" ", events.MaxRequestBytes-len(event))
	f.ok(post(largest))
	f.refusedWith(events.ErrTooLarge, "in parts")(post(largest + " "))
}

func TestMetricsCountWithoutIDsOrText(t *testing.T) {
	f := start(t)
	f.ok(f.Post("/v1/events", lines("private", "t", started, answered, ended, claimed, delivered)+lines("private", "u", started)))
	f.Post("/v1/events", "{")
	for series, want := range map[string]float64{
		`turnkeeper_events_total{type="turn.started"}`:                                      2,
		`turnkeeper_decisions_total{kind="deliver",reason="closing_text"}`:                  1,
		`turnkeeper_turns_closed_total{outcome="delivered"}`:                                1,
		`turnkeeper_open_turns`:                                                             1,
		`turnkeeper_request_seconds_count{endpoint="submit",transport="http"}`:              2,
		`turnkeeper_refusals_total{code="invalid_json",endpoint="submit",transport="http"}`: 1,
	} {
		proctest.Eventually(t, func() error {
			if got := proctest.At(t, "", f.HTTPURL(), "").Metric(series); got != want {
				return fmt.Errorf("%s is %v, want %v", series, got, want)
			}
			return nil
		})
	}
	if page := f.ok(f.Get("/metrics")); strings.Contains(page, "private") || strings.Contains(page, "Hello") {
		t.Errorf("an id or a text is in the metrics:\n%s", page)
	}
}

func TestFixedRoutesAnswer(t *testing.T) {
	f := start(t)
	for path, want := range map[string]string{
		"/healthz": `"ok"`, "/readyz": `"ok"`, "/openapi.json": `"openapi"`, "/v1/events.schema.json": `"$schema"`, "/": "<html",
	} {
		if body := f.ok(f.Get(path)); !strings.Contains(body, want) {
			t.Errorf("%s has no %s", path, want)
		}
	}
}
