package api_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

const subjects = events.DefaultSubjects

// fixture is a service with a client on each transport.
type fixture struct {
	*servertest.Service
	t    *testing.T
	conn *nats.Conn
}

func start(t *testing.T) *fixture {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	return &fixture{s, t, s.Connect()}
}

// request answers as HTTP does: a status and a body.
func (f *fixture) request(subject, body string) (int, string) {
	f.t.Helper()
	msg, err := f.conn.Request(subject, []byte(body), proctest.Patience)
	if err != nil {
		f.t.Fatalf("%s: %v", subject, err)
	}
	status := 200
	if code := msg.Header.Get(micro.ErrorCodeHeader); code != "" {
		status, _ = strconv.Atoi(code)
		if got, want := msg.Header.Get(micro.ErrorHeader), decode[events.ErrorBody](f.t, string(msg.Data)).Error.Message; got != want {
			f.t.Errorf("the header says %q, and the body %q", got, want)
		}
	}
	return status, string(msg.Data) + "\n"
}

func (f *fixture) ok(status int, body string) string {
	f.t.Helper()
	if status != 200 {
		f.t.Fatalf("status %d: %s", status, body)
	}
	return body
}

// refusedWith returns a check that an answer is a refusal with the code and its status.
func (f *fixture) refusedWith(code events.Code, mention string) func(int, string) {
	return func(status int, body string) {
		f.t.Helper()
		err := decode[events.ErrorBody](f.t, body).Error
		if err == nil || err.Code != code || status != code.Status() || !strings.Contains(err.Message, mention) {
			f.t.Errorf("got %d %.300s, want %s with %q", status, body, code, mention)
		}
	}
}

func decode[T any](t *testing.T, body string) (v T) {
	t.Helper()
	if err := events.Unmarshal([]byte(body), &v); err != nil {
		t.Fatalf("%v: %.300s", err, body)
	}
	return v
}

// lines returns events of one turn as JSON Lines, from their other fields.
func lines(session, turn string, fields ...string) string {
	key, _ := events.Marshal(events.Key{Session: session, Turn: turn})
	var text strings.Builder
	for _, f := range fields {
		fmt.Fprintf(&text, "%s,%s}\n", key[:len(key)-1], f)
	}
	return text.String()
}

const (
	started   = `"type":"turn.started","runtime":"bot","labels":{"team":"a"}`
	answered  = `"type":"response.ended","attempt":"a","response":"r","stop":"stop","text":"Hello."`
	ended     = `"type":"attempt.ended","attempt":"a","status":"ok"`
	claimed   = `"type":"send.started","send":"s","final":true,"text":"Hello."`
	delivered = `"type":"send.finished","send":"s","status":"delivered"`
)
