package api_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/internal/api"
)

func TestTurnRunsOverEitherTransport(t *testing.T) {
	f := start(t)
	for session, submit := range map[string]func(string) (int, string){
		"http": func(body string) (int, string) { return f.Post("/v1/events", body) },
		"nats": func(body string) (int, string) { return f.request(subjects.Submit("nats"), body) },
	} {
		if body := f.ok(submit(lines(session, "t", started))); body != `{"decisions":[],"granted":[]}`+"\n" {
			t.Errorf("%s: an event that causes nothing got %s", session, body)
		}
		answer := decode[events.Answer](t, f.ok(submit(lines(session, "t", answered, ended+`,"colour":1`))))
		if len(answer.Decisions) != 1 || answer.Decisions[0].Text != "Hello." || !answer.Decisions[0].Pending || len(answer.Warnings) != 1 {
			t.Errorf("%s: want a pending deliver and a warning, got %+v", session, answer)
		}
		if answer := decode[events.Answer](t, f.ok(submit(lines(session, "t", claimed)))); !slices.Equal(answer.Granted, []string{"s"}) {
			t.Errorf("%s: the claim got %+v", session, answer)
		}
	}
}

func TestQueriesAgreeAcrossTransportsAndWithOpenAPI(t *testing.T) {
	f := start(t)
	f.ok(f.Post("/v1/events", lines("s", "closed", started, answered, ended, claimed, delivered)+lines("s", "open", started, answered, ended)))
	for _, c := range []struct {
		path               string
		query              events.Query
		body, schema, want string
	}{
		{"/v1/sessions/s/turns/open", events.QueryTurn, `{"session":"s","turn":"open"}`, "Turn", `"outcome":null`},
		{"/v1/turns", events.QueryTurns, ``, "TurnsPage", `"turn":"open"`},
		{"/v1/turns?outcome=Delivered&runtime=", events.QueryTurns, `{"outcome":"delivered","open":null}`, "TurnsPage", `"turn":"closed"`},
		{"/v1/turns?label=team%3Da&label=team&open=true", events.QueryTurns, `{"label":["team=a","team"],"open":true}`, "TurnsPage", `"turn":"open"`},
		{"/v1/turns?until=2001-01-01+00:00:00z", events.QueryTurns, `{"until":"2001-01-01T00:00:00Z"}`, "TurnsPage", `"turns":[]`},
		{"/v1/counts?interval=1h", events.QueryCounts, `{"interval":"1h"}`, "Counts", `"runtimes":{"bot":2}`},
		{"/v1/decisions?pending=true&runtime=bot", events.QueryPending, `{"runtime":"bot"}`, "DecisionsPage", `"text":"Hello."`},
	} {
		overHTTP, overNATS := f.ok(f.Get(c.path)), f.ok(f.request(subjects.Query(c.query), c.body))
		if overHTTP != overNATS || !strings.Contains(overHTTP, c.want) {
			t.Errorf("%s: want %s in both of\n%s%s", c.path, c.want, overHTTP, overNATS)
		}
		if err := validator(t, api.OpenAPI, "/components/schemas/"+c.schema)(overHTTP); err != nil {
			t.Errorf("%s: %v", c.path, err)
		}
	}
	isRecord := validator(t, api.OpenAPI, "/components/schemas/Record")
	for line := range strings.Lines(f.ok(f.Get("/v1/sessions/s/turns/closed/log"))) {
		if err := isRecord(line); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestBadRequestIsRefusedTheSameWayAndStoresNothing(t *testing.T) {
	f := start(t)
	good := lines("s", "t", started)
	for _, c := range []struct {
		body    string
		code    events.Code
		mention string
	}{
		{good + `{"type":`, events.ErrInvalidJSON, "event 2"},
		{"", events.ErrInvalidEvent, "no events"},
		{good + lines("s", "t", `"type":"attempt.ended","attempt":"a"`), events.ErrInvalidEvent, "status"},
		{good + lines("other", "t", started), events.ErrMixedSessions, "other"},
		{good + lines("s", "unheard", answered), events.ErrUnknownTurn, ""},
		{lines("s", "t", started+`,"policy":"none"`), events.ErrUnknownPolicy, "none"},
		{good + strings.Repeat(" ", events.MaxRequestBytes), events.ErrTooLarge, "in parts"},
	} {
		f.refusedWith(c.code, c.mention)(f.Post("/v1/events", c.body))
		f.refusedWith(c.code, c.mention)(f.request(subjects.Submit("s"), c.body))
	}
	f.refusedWith(events.ErrMixedSessions, "turnkeeper.submit.s")(f.request(subjects.Submit("wrong"), good))
	f.refusedWith(events.ErrMixedSessions, "turnkeeper.import.s")(f.request(subjects.Import("wrong"), good))
	f.refusedWith(events.ErrInvalidQuery, "no parameters")(f.Post("/v1/events?mode=tool_only", good))
	f.refusedWith(events.ErrNotFound, "")(f.Get("/v1/sessions/s/turns/t"))
	f.refusedWith(events.ErrNotFound, "")(f.Get("/v1/sessions/s/turns/t/log"))
}

func TestBadQueryIsRefused(t *testing.T) {
	f := start(t)
	for path, mention := range map[string]string{
		"/v1/turns?outcomes=silent":          "session, runtime",
		"/v1/turns?outcome=fine":             "one of delivered",
		"/v1/turns?session=a&session=b":      "one value",
		"/v1/turns?session=a;runtime=b":      "percent-encoded",
		"/v1/turns?open=yes":                 "true, false",
		"/v1/turns?since=yesterday":          "RFC 3339",
		"/v1/turns?limit=many":               "whole number",
		"/v1/turns?limit=1001":               "1000",
		"/v1/turns?cursor=nonsense":          "cursor",
		"/v1/counts?interval=daily":          "duration",
		"/v1/decisions":                      "must be true",
		"/v1/stream?cursor=nonsense":         "cursor",
		"/v1/sessions/s/turns/t?turn=second": "one value",
	} {
		f.refusedWith(events.ErrInvalidQuery, mention)(f.Get(path))
	}
	turns := subjects.Query(events.QueryTurns)
	f.refusedWith(events.ErrInvalidQuery, "outcomes")(f.request(turns, `{"outcomes":"silent"}`))
	f.refusedWith(events.ErrInvalidQuery, "label")(f.request(turns, `{"label":{"team":"a"}}`))
	f.refusedWith(events.ErrInvalidJSON, "JSON object")(f.request(turns, `session=s`))
	f.refusedWith(events.ErrInvalidQuery, "")(f.request(subjects.Query(events.QueryTurn), ``))
	f.refusedWith(events.ErrNotFound, "POST")(f.Get("/v1/events"))
	f.refusedWith(events.ErrNotFound, "no such route")(f.Get("/v1/sessions/s/turns"))
}

func TestIDsAreAnyText(t *testing.T) {
	f := start(t)
	for _, id := range []string{"/", "a/b/", "..", "100%", "%2F", "log", "a b.*.>", "чат?#", "{turn}", "a\nb"} {
		f.ok(f.request(subjects.Submit(id), lines(id, id, started)))
		path := "/v1/sessions/" + url.PathEscape(id) + "/turns/" + url.PathEscape(id)
		if turn := decode[events.Turn](t, f.ok(f.Get(path))); turn.Session != id || turn.Turn != id {
			t.Errorf("%q came back as %v", id, turn.Key())
		}
		f.ok(f.Get(path + "/log"))
	}
}

func TestPagesCoverEveryTurnOnce(t *testing.T) {
	f := start(t)
	var want, got []string
	for n := range 7 {
		want = slices.Insert(want, 0, fmt.Sprint(n))
		f.ok(f.Post("/v1/events", lines("s", want[0], started)))
	}
	for cursor, more := "", true; more; more = cursor != "" {
		page := decode[events.TurnsPage](t, f.ok(f.Get("/v1/turns?limit=3&cursor="+url.QueryEscape(cursor))))
		for _, turn := range page.Turns {
			got = append(got, turn.Turn)
		}
		cursor = page.Next
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLongLogIsServedWholeAndImports(t *testing.T) {
	f := start(t)
	const n = 2*events.MaxPage + 10
	f.ok(f.Post("/v1/events", lines("s", "t", started)+strings.Repeat(lines("s", "t", `"type":"activity"`), n)))
	log := f.ok(f.Get("/v1/sessions/s/turns/t/log"))
	if got := strings.Count(log, `"type":"activity"`); got != n {
		t.Fatalf("the log has %d of %d events", got, n)
	}
	log = strings.ReplaceAll(log, `"session":"s"`, `"session":"copy"`)
	if got := decode[events.ImportAnswer](t, f.ok(f.Post("/v1/import", log))); got.Stored != n+1 {
		t.Errorf("the import got %+v", got)
	}
	if got := decode[events.ImportAnswer](t, f.ok(f.request(subjects.Import("copy"), log))); got.Skipped != n+1 {
		t.Errorf("the same import again got %+v", got)
	}
}

func TestTheLargestEventCanBeImportedFromItsLog(t *testing.T) {
	f := start(t)
	padded := func(n int) string {
		return lines("s", "t", `"type":"activity","meta":{"pad":"`+strings.Repeat("x", n)+`"}`)
	}
	f.ok(f.Post("/v1/events", lines("s", "t", started)))
	f.ok(f.Post("/v1/events", padded(events.MaxRequestBytes-len(padded(0)))))
	log := strings.ReplaceAll(f.ok(f.Get("/v1/sessions/s/turns/t/log")), `"session":"s"`, `"session":"copy"`)
	if got := decode[events.ImportAnswer](t, f.ok(f.Post("/v1/import", log))); got.Stored != 2 {
		t.Errorf("the import got %+v", got)
	}
}
