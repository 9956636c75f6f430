// Package servertest runs a real Turnkeeper in a test's process, on free
// loopback ports and in a temporary folder.
//
//	service := servertest.Start(t, servertest.Options{})
//	runMyBot(service.Connect())
//	turn := service.AwaitClose("chat-1", "message-1")
//
// Nothing is faked: the rules, the log and the timers are those of
// `turnkeeper serve`. Any failure fails the test, and no wait lasts more than a
// minute.
package servertest

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// Options change the service's defaults.
type Options struct {
	// Policy is the text of a policy file. Use it to shorten the timers.
	Policy string
	// Token, if set, is what callers must give.
	Token string
	// Configure may change anything else before the first start.
	Configure func(*server.Config)
}

// Service stops when the test ends. Its addresses hold across restarts.
type Service struct {
	t        testing.TB
	config   server.Config
	running  *server.Server
	endpoint proctest.Endpoint
}

// Start returns a service that is ready. Its warnings go to the test's log.
func Start(t testing.TB, o Options) *Service {
	t.Helper()
	policies, err := settlement.ParsePolicies([]byte(o.Policy))
	if err != nil {
		t.Fatal(err)
	}
	s := &Service{t: t, config: server.Config{
		Dir: t.TempDir(), HTTP: proctest.AnyPort, NATSListen: proctest.AnyPort, Policies: policies, Token: o.Token,
		Log: zaptest.NewLogger(t, zaptest.Level(zap.WarnLevel)),
	}}
	if o.Configure != nil {
		o.Configure(&s.config)
	}
	t.Cleanup(s.Stop)
	s.start()
	s.endpoint = proctest.At(t, s.running.NATSURL(), s.running.HTTPURL(), s.config.Token)
	s.config.HTTP, s.config.NATSListen = proctest.Host(s.HTTPURL()), proctest.Host(s.NATSURL())
	return s
}

func (s *Service) start() {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), proctest.Patience)
	defer cancel()
	running, err := server.Start(ctx, s.config)
	if err != nil {
		s.t.Fatalf("start the service: %v", err)
	}
	s.running = running
}

// Stop stops the service cleanly, if it runs. Use it to test an outage.
func (s *Service) Stop() {
	s.t.Helper()
	if s.running == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), proctest.Patience)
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
	s.start()
}

// Dir is the data folder.
func (s *Service) Dir() string { return s.config.Dir }

// NATSURL is where clients connect.
func (s *Service) NATSURL() string { return s.endpoint.NATSURL() }

// HTTPURL is the base of the HTTP API and the web page.
func (s *Service) HTTPURL() string { return s.endpoint.HTTPURL() }

// Connect returns a client's connection, which reconnects quickly and is closed
// when the test ends.
func (s *Service) Connect(options ...nats.Option) *nats.Conn {
	s.t.Helper()
	return s.endpoint.Connect(options...)
}

// Get returns the status and body of a path of the HTTP API.
func (s *Service) Get(path string) (status int, body string) {
	s.t.Helper()
	return s.endpoint.Get(path)
}

// Post returns the status and body of the HTTP API's answer to a request.
func (s *Service) Post(path, request string) (status int, body string) {
	s.t.Helper()
	return s.endpoint.Post(path, request)
}

// AwaitClose waits until a turn has an outcome, and returns it.
func (s *Service) AwaitClose(session, turn string) (closed events.Turn) {
	s.t.Helper()
	proctest.Eventually(s.t, func() error {
		status, body := s.Get("/v1/sessions/" + url.PathEscape(session) + "/turns/" + url.PathEscape(turn))
		closed = events.Turn{}
		if status != http.StatusOK || events.Unmarshal([]byte(body), &closed) != nil || closed.Outcome == "" {
			return fmt.Errorf("the turn has not closed: %s", body)
		}
		return nil
	})
	return closed
}
