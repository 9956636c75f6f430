package broker

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

func start(t *testing.T, token string) *Server {
	s, err := Start(Config{Dir: t.TempDir(), Listen: "127.0.0.1:0", Token: token})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func TestEveryWriteIsSynced(t *testing.T) {
	if !start(t, "").nats.Load().JetStreamConfig().SyncAlways {
		t.Error("the server acknowledges before it syncs")
	}
}

func TestClientsReachOnlyThePublicSubjects(t *testing.T) {
	s := start(t, "")
	allowed := func(use func(*nats.Conn) error) bool {
		conn, err := nats.Connect(s.URL(), nats.Timeout(time.Minute), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if err := errors.Join(use(conn), conn.Flush()); err != nil {
			t.Fatal(err)
		}
		return !errors.Is(conn.LastError(), nats.ErrPermissionViolation)
	}
	for subject, want := range map[string]struct{ publish, subscribe bool }{
		"turnkeeper.submit.s":        {publish: true},
		"turnkeeper.import.s":        {publish: true},
		"turnkeeper.query.turns":     {publish: true},
		"$SRV.PING":                  {publish: true},
		"turnkeeper.events.s.t":      {subscribe: true},
		"turnkeeper.decisions.r.s.t": {subscribe: true},
		"turnkeeper.decisions.>":     {subscribe: true},
		"_INBOX.x":                   {subscribe: true},
		"$JS.API.STREAM.LIST":        {},
		"$KV.turnkeeper_state.x":     {},
		"$SYS.REQ.SERVER.PING":       {},
		"turnkeeper.log.0":           {},
		"turnkeeper.peer.0":          {},
		"turnkeeper.inbox.x":         {},
		"turnkeeper.*.s":             {},
		"turnkeeper.>":               {},
		">":                          {},
	} {
		if got := allowed(func(c *nats.Conn) error { return c.Publish(subject, nil) }); got != want.publish {
			t.Errorf("publish to %s: allowed=%v", subject, got)
		}
		for _, queue := range []string{"", "turnkeeper"} {
			if got := allowed(func(c *nats.Conn) error {
				_, err := c.QueueSubscribeSync(subject, queue)
				return err
			}); got != want.subscribe {
				t.Errorf("subscribe to %s in group %q: allowed=%v", subject, queue, got)
			}
		}
	}
}

func TestTokenIsRequiredOnceSet(t *testing.T) {
	s := start(t, "secret")
	for name, c := range map[string]struct {
		option nats.Option
		want   error
	}{
		"none":        {nats.Token(""), nats.ErrAuthorization},
		"wrong":       {nats.Token("secre"), nats.ErrAuthorization},
		"token":       {nats.Token("secret"), nil},
		"as password": {nats.UserInfo("anyone", "secret"), nil},
	} {
		conn, err := nats.Connect(s.URL(), c.option, nats.Timeout(time.Minute))
		if !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		conn.Close()
	}
}

func TestOnlyAFailedStoreCallsForARestart(t *testing.T) {
	s, err := Start(Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	conn, err := s.Connect("test", nats.ReconnectWait(10*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	ns := s.nats.Load()
	// This is how a stream looks while it is being made.
	if err := os.MkdirAll(filepath.Join(ns.StoreDir(), "$G", "streams", "half-made"), 0o700); err != nil {
		t.Fatal(err)
	}
	if unwell, fault := ns.Healthz(nil).Error, writeFault(ns); unwell == "" || fault != "" {
		t.Fatalf("the health report says %q, and the fault is %q", unwell, fault)
	}

	reconnected := conn.StatusChanged(nats.CONNECTED)
	if err := ns.ShutdownJetStream(); err != nil {
		t.Fatal(err)
	}
	select {
	case <-reconnected:
	case <-time.After(time.Minute):
		t.Fatal("the server was not restarted")
	}
	if fault := writeFault(s.nats.Load()); fault != "" {
		t.Errorf("after the restart: %s", fault)
	}
}

func TestProtocolErrorIsLoggedWithoutItsBytes(t *testing.T) {
	if got := line("parser ERROR, state=%d: proto='%s...'", []any{3, "private text"}); got != "parser ERROR, state=3:" {
		t.Errorf("logged %q", got)
	}
}
