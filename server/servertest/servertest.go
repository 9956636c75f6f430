// Package servertest runs the real service for tests, in the test's process or
// as the built binary, on free loopback ports and in a temporary folder.
package servertest

import (
	"context"
	"net/url"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/turnkeeper/turnkeeper/server"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// Patience bounds every wait. It is long because test machines are busy.
const Patience = time.Minute

// Options change the service's defaults.
type Options struct {
	// Policy is the text of a policy file.
	Policy string
	Token  string
	// Configure may change anything else before the first start.
	Configure func(*server.Config)
}

// Service runs in the test's process, and stops when the test ends.
type Service struct {
	addresses
	config  server.Config
	running *server.Server
}

// Start returns a service that is ready.
func Start(t testing.TB, o Options) *Service {
	t.Helper()
	policies, err := settlement.ParsePolicies([]byte(o.Policy))
	if err != nil {
		t.Fatal(err)
	}
	s := &Service{config: server.Config{
		Dir: t.TempDir(), Policies: policies, Token: o.Token, Log: zaptest.NewLogger(t, zaptest.Level(zap.WarnLevel)),
	}}
	if o.Configure != nil {
		o.Configure(&s.config)
	}
	s.addresses = addresses{t: t, dir: s.config.Dir, token: s.config.Token}
	t.Cleanup(s.Stop)
	s.Restart()
	return s
}

// Stop stops the service cleanly, if it runs.
func (s *Service) Stop() {
	s.t.Helper()
	if s.running == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if err := s.running.Close(ctx); err != nil {
		s.t.Errorf("stop the service: %v", err)
	}
	s.running = nil
}

// Restart stops the service if it runs, and starts it on the same folder and ports.
func (s *Service) Restart() {
	s.t.Helper()
	s.Stop()
	s.config.HTTP, s.config.NATSListen = hostOf(s.httpURL, s.config.HTTP), hostOf(s.natsURL, s.config.NATSListen)
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	running, err := server.Start(ctx, s.config)
	if err != nil {
		s.t.Fatalf("start the service: %v", err)
	}
	s.running, s.natsURL, s.httpURL = running, running.NATSURL(), running.HTTPURL()
}

// addresses are where a service is. They hold across restarts.
type addresses struct {
	t                            testing.TB
	dir, token, natsURL, httpURL string
}

// Dir is the data folder.
func (a *addresses) Dir() string { return a.dir }

// NATSURL is where clients connect.
func (a *addresses) NATSURL() string { return a.natsURL }

// HTTPURL is the base of the HTTP API.
func (a *addresses) HTTPURL() string { return a.httpURL }

// Connect returns a client's connection, which reconnects quickly and is closed
// when the test ends.
func (a *addresses) Connect(options ...nats.Option) *nats.Conn {
	a.t.Helper()
	conn, err := nats.Connect(a.natsURL, append([]nats.Option{
		nats.Token(a.token), nats.Timeout(Patience), nats.MaxReconnects(-1),
		nats.ReconnectWait(20 * time.Millisecond), nats.ReconnectJitter(0, 0),
	}, options...)...)
	if err != nil {
		a.t.Fatalf("connect to the service: %v", err)
	}
	a.t.Cleanup(conn.Close)
	return conn
}

// hostOf returns a URL's host and port, or fallback if there is no URL yet.
func hostOf(address, fallback string) string {
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		return u.Host
	}
	return fallback
}

// Eventually waits until check passes, and fails the test with its last error if
// it never does.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(10 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", Patience, err)
		}
	}
}
