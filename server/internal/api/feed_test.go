package api_test

import (
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

func TestHeartbeatsOnBothTransports(t *testing.T) {
	f := start(t)
	for _, send := range []func(string) (int, string){
		func(body string) (int, string) { return f.Post("/v1/heartbeat", body) },
		func(body string) (int, string) { return f.request(subjects.Heartbeat(), body) },
	} {
		if got := f.ok(send(`{"worker":"w"}`)); got != `{"every":"2s"}`+"\n" {
			t.Errorf("got %s", got)
		}
		f.refusedWith(events.ErrInvalidEvent, "worker")(send(`{}`))
		f.refusedWith(events.ErrInvalidJSON, "heartbeat")(send(`w`))
	}
}

func TestAFeedGoesOnOverTheOtherTransport(t *testing.T) {
	f := start(t)
	first := decode[events.DecisionsPage](t, f.ok(f.Get("/v1/decisions/feed?runtime=bot")))
	f.ok(f.Post("/v1/events", `{"type":"turn.started","session":"s","turn":"t","runtime":"bot"}
{"type":"attempt.started","session":"s","turn":"t","attempt":"a"}
{"type":"response.ended","session":"s","turn":"t","attempt":"a","response":"r","stop":"stop","text":"Done."}
{"type":"attempt.ended","session":"s","turn":"t","attempt":"a","status":"ok"}`))
	body := f.ok(f.request(subjects.Query(events.QueryFeed), `{"runtime":"bot","wait":"25s","cursor":"`+first.Next+`"}`))
	if !strings.Contains(body, `"text":"Done."`) || !strings.Contains(body, `"pending":true`) {
		t.Errorf("got %s", body)
	}
	f.refusedWith(events.ErrInvalidQuery, "wait")(f.Get("/v1/decisions/feed?wait=1h"))
}
