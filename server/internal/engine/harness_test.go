package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/internal/broker"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// patience is long enough for a busy machine. No test waits it out.
const patience = time.Minute

// node is an engine on an embedded server, with its data in dir.
type node struct {
	*Engine
	t      testing.TB
	dir    string
	config Config
	server *broker.Server
	conn   *nats.Conn
}

func newNode(t testing.TB, c Config) *node {
	n := &node{t: t, dir: t.TempDir(), config: c}
	t.Cleanup(n.stop)
	return n
}

func startNode(t testing.TB, c Config) *node {
	t.Helper()
	n := newNode(t, c)
	n.start()
	return n
}

func (n *node) logDir() string   { return filepath.Join(n.dir, "log") }
func (n *node) indexDir() string { return filepath.Join(n.dir, "index") }

func (n *node) connect() {
	n.t.Helper()
	if n.server == nil {
		n.server = must(broker.Start(broker.Config{Dir: n.logDir(), Subjects: events.DefaultSubjects}))
		n.conn = must(n.server.Connect("test"))
	}
}

func (n *node) tryStart() (err error) {
	n.connect()
	n.config.Conn, n.config.Dir = n.conn, n.indexDir()
	n.Engine, err = Start(n.t.Context(), n.config)
	return err
}

func (n *node) start() {
	n.t.Helper()
	if err := n.tryStart(); err != nil {
		n.t.Fatal(err)
	}
}

func (n *node) stop() {
	if n.Engine != nil {
		if err := n.Close(context.Background()); err != nil {
			n.t.Error(err)
		}
	}
	if n.server != nil {
		n.conn.Close()
		n.server.Close()
	}
	n.Engine, n.server = nil, nil
}

func (n *node) restart() {
	n.t.Helper()
	n.stop()
	n.start()
}

// peer starts another engine on the same server.
func (n *node) peer() *Engine {
	n.t.Helper()
	c := n.config
	c.Conn, c.Dir = must(n.server.Connect("peer")), n.t.TempDir()
	e := must(Start(n.t.Context(), c))
	n.t.Cleanup(func() {
		check(e.Close(context.Background()))
		c.Conn.Close()
	})
	return e
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func policies(toml string) *settlement.Policies { return must(settlement.ParsePolicies([]byte(toml))) }

// The members of events, short of session and turn.
const (
	started   = `"type":"turn.started","mode":"tool_only"`
	attempted = `"type":"attempt.started","attempt":"a","model":"m1"`
	stopped   = `"type":"response.ended","attempt":"a","response":"last","stop":"stop"`
	ended     = `"type":"attempt.ended","attempt":"a","status":"ok"`
	wrote     = `"type":"tool.finished","attempt":"a","response":"r","call":"c","status":"ok"`
	progress  = `"type":"send.finished","attempt":"a","response":"r","send":"p","final":false,"text":"On it.","status":"delivered"`
	delivered = `"type":"send.finished","send":"s1","status":"delivered"`
	activity  = `"type":"activity"`
)

func claim(send string) string {
	return fmt.Sprintf(`"type":"send.started","send":%q,"final":true,"text":"Reply %s"`, send, send)
}

// answeredTurn closes delivered/final, and owedTurn gets a finalize.
var (
	answeredTurn = []string{started, claim("s1"), delivered}
	owedTurn     = []string{started, attempted, wrote, stopped, ended}
)

func key(session, turn string) events.Key { return events.Key{Session: session, Turn: turn} }

func body(k events.Key, members ...string) string {
	var b strings.Builder
	for _, m := range members {
		fmt.Fprintf(&b, "{\"session\":%q,\"turn\":%q,%s}\n", k.Session, k.Turn, m)
	}
	return b.String()
}

func submitBody(e *Engine, body string) (answer events.Answer, err error) {
	done := make(chan struct{})
	e.Submit(must(events.ParseRequest([]byte(body))), func(a events.Answer, refusal error) {
		answer, err = a, refusal
		close(done)
	})
	<-done
	return answer, err
}

func submit(e *Engine, k events.Key, members ...string) (events.Answer, error) {
	return submitBody(e, body(k, members...))
}

// insist submits as a client does, trying again while that is the advice.
func insist(t testing.TB, e *Engine, k events.Key, members ...string) (answer events.Answer) {
	t.Helper()
	eventually(t, "a request is answered", func() bool {
		var err error
		if answer, err = submit(e, k, members...); err != nil && !events.AsError(err).Code.Retryable() {
			t.Fatal(err)
		}
		return err == nil
	})
	return answer
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func wantCode(t testing.TB, err error, code events.Code) {
	t.Helper()
	if _, coded := errors.AsType[*events.Error](err); !coded || !errors.Is(err, code) {
		t.Fatalf("got error %v, want %s", err, code)
	}
}

func codes(decisions []events.Decision) (codes []string) {
	for _, d := range decisions {
		codes = append(codes, d.Code())
	}
	return codes
}

func wantCodes(t testing.TB, decisions []events.Decision, want ...string) {
	t.Helper()
	if got := codes(decisions); !slices.Equal(got, want) {
		t.Fatalf("got decisions %v, want %v", got, want)
	}
}

func wantSame(t testing.TB, got, want any) {
	t.Helper()
	if got, want := string(must(events.Marshal(got))), string(must(events.Marshal(want))); got != want {
		t.Fatalf("got  %.2000s\nwant %.2000s", got, want)
	}
}

func allTurns(t testing.TB, e *Engine) (turns []events.Turn) {
	for q := (events.TurnsQuery{}); ; {
		p := must(e.Turns(t.Context(), q))
		if turns, q.Cursor = append(turns, p.Turns...), p.Next; p.Next == "" {
			return turns
		}
	}
}

func wholeLog(t testing.TB, e *Engine, k events.Key, limit int) (records []events.Record) {
	for q := (events.LogQuery{Key: k, Paging: events.Paging{Limit: limit}}); ; {
		p := must(e.Log(t.Context(), q))
		if records, q.Cursor = append(records, p.Records...), p.Next; p.Next == "" {
			return records
		}
	}
}

// readStream reads to the end of the log, and returns the cursor there.
func readStream(t testing.TB, e *Engine, q events.StreamQuery) (records []events.Record, next string) {
	for {
		p := must(e.Stream(t.Context(), q))
		if records, q.Cursor = append(records, p.Records...), p.Next; !p.More {
			return records, p.Next
		}
	}
}
