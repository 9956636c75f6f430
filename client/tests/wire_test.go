package tests_test

import (
	"context"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"go.uber.org/goleak"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// wire is a NATS server on which the test plays the service, so as to choose
// when each request is answered, and how.
type wire struct {
	t    *testing.T
	conn *nats.Conn
}

func newWire(t *testing.T) *wire {
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true})
	must(t, err)
	s.Start()
	t.Cleanup(s.WaitForShutdown)
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(proctest.Patience) {
		t.Fatal("NATS did not start")
	}
	conn, err := nats.Connect(s.ClientURL(), nats.Timeout(proctest.Patience))
	must(t, err)
	t.Cleanup(conn.Close)
	return &wire{t, conn}
}

// listen returns a function that waits for the next request on a subject.
func (w *wire) listen(subject string) func() request {
	sub, err := w.conn.SubscribeSync(subject)
	must(w.t, err)
	return func() request {
		w.t.Helper()
		msg, err := sub.NextMsg(proctest.Patience)
		must(w.t, err)
		return request{w.t, msg}
	}
}

func (w *wire) submits() func() request { return w.listen(events.DefaultSubjects.Submit("")) }

type request struct {
	t *testing.T
	*nats.Msg
}

func (r request) events() []events.Event {
	r.t.Helper()
	parsed, err := events.ParseRequest(r.Data)
	must(r.t, err)
	return parsed.Events
}

// inputs names the events that input made.
func (r request) inputs() (names string) {
	for _, e := range r.events() {
		names += e.Input
	}
	return names
}

func (r request) answer(v any) {
	body, err := events.Marshal(v)
	must(r.t, err)
	must(r.t, r.Respond(body))
}

func (r request) accept() { r.answer(events.Answer{}) }

func (r request) refuse(refusal *events.Error) {
	body, err := events.Marshal(events.ErrorBody{Error: refusal})
	must(r.t, err)
	must(r.t, r.RespondMsg(&nats.Msg{Data: body, Header: nats.Header{micro.ErrorHeader: {refusal.Message}}}))
}

func input(name string) events.Event {
	return events.Event{Type: events.InputAdded, Session: "s", Turn: "t", Input: name}
}

// tested is a client that keeps its errors, and is closed when the test ends.
type tested struct {
	*client.Client
	errors list[error]
}

func newClient(t *testing.T, conn *nats.Conn, o client.Options) *tested {
	c := new(tested)
	o.OnError = c.errors.add
	if o.ClaimTimeout == 0 {
		o.ClaimTimeout = proctest.Patience
	}
	c.Client = client.New(conn, o)
	t.Cleanup(func() { _ = c.Close(t.Context()) }) // The context has ended, so it does not wait.
	return c
}

// list is a slice that goroutines share.
type list[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *list[T]) add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

func (l *list[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.items
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), proctest.Patience)
	t.Cleanup(cancel)
	return ctx
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-patient(t).Done():
		t.Fatal("waited in vain")
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
