package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/internal/netconf"
	"github.com/turnkeeper/turnkeeper/internal/version"
	"github.com/turnkeeper/turnkeeper/server/internal/api"
	"github.com/turnkeeper/turnkeeper/server/internal/broker"
	"github.com/turnkeeper/turnkeeper/server/internal/datadir"
	"github.com/turnkeeper/turnkeeper/server/internal/engine"
)

// Server is a running Turnkeeper. It is safe for concurrent use.
type Server struct {
	config   Config
	log      *zap.Logger
	registry *prometheus.Registry
	broker   *broker.Server // nil with an outside NATS
	domain   string         // of an outside NATS
	engine   *engine.Engine
	api      *api.API
	conns    []*nats.Conn
	httpURL  string

	failed chan error
	// stops undo the steps of Start, and run in reverse.
	stops     []func(context.Context) error
	closeOnce sync.Once
	closeErr  error
}

// Start returns once the service takes events. ctx bounds only the start.
func Start(ctx context.Context, c Config) (*Server, error) {
	c = c.withDefaults()
	if err := c.check(); err != nil {
		return nil, err
	}
	s := &Server{config: c, log: c.Log, registry: prometheus.NewRegistry(), failed: make(chan error, 1)}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close(context.WithoutCancel(ctx)))
	}
	if listens := c.HTTP != "" || c.NATS == nil && c.NATSListen != ""; listens && c.Token == "" && !netconf.KnowsOwners() {
		s.log.Warn("this system does not say who is calling, so every user of the machine can read the chats; set TURNKEEPER_TOKEN if there are others")
	}
	s.log.Info("ready", zap.String("nats", s.NATSURL()), zap.String("http", s.httpURL),
		zap.String("data", c.Dir), zap.String("version", version.Number))
	return s, nil
}

// start checks what a user can get wrong before it does anything slow.
func (s *Server) start(ctx context.Context) error {
	consumers, err := s.newConsumers()
	if err != nil {
		return err
	}
	dir, err := datadir.Create(s.config.Dir)
	if err != nil {
		return err
	}
	s.onClose(func(context.Context) error { return dir.Close() })
	listener, err := s.listenHTTP()
	if err != nil {
		return err
	}
	if err := s.startBroker(dir); err != nil {
		return err
	}
	// Requests have a connection of their own, so that a flood of them cannot
	// delay the acknowledgements of the log.
	front, err := s.connect(ctx, "turnkeeper api")
	if err != nil {
		return err
	}
	bulk, err := s.connect(ctx, "turnkeeper queries")
	if err != nil {
		return err
	}
	if err := s.startEngine(ctx, dir); err != nil {
		return err
	}
	s.startConsumers(consumers)

	s.api = api.New(s.engine, s.registry, s.log)
	requests, err := s.api.ServeNATS(front, bulk, s.config.Subjects)
	if err != nil {
		return err
	}
	if listener != nil {
		s.serveHTTP(listener)
	}
	s.onClose(func(ctx context.Context) error {
		s.api.BeginDrain()
		return requests.Drain(ctx)
	})
	return s.checkSubscriptions()
}

func (s *Server) startEngine(ctx context.Context, dir *datadir.Dir) error {
	c := s.config
	conn, err := s.connect(ctx, "turnkeeper engine")
	if err != nil {
		return err
	}
	var subscribed func(string) bool
	if s.broker != nil {
		subscribed = s.broker.Subscribed
	}
	s.engine, err = engine.Start(ctx, engine.Config{
		Conn: conn, Domain: s.domain, Subjects: c.Subjects, Partitions: c.Partitions, Replicas: c.Replicas, Dir: dir.Index(),
		Shared: c.NATS != nil, Policies: c.Policies, Retain: c.Retain, AcceptDamage: c.AcceptDamage,
		WorkerTimeout: c.WorkerTimeout, Subscribed: subscribed, Log: s.log, Observer: newCommitMetrics(s.registry),
	})
	if err != nil {
		return err
	}
	s.onClose(s.engine.Close)
	registerGauges(s.registry, s.engine)
	s.registry.MustRegister(verdictMetrics{s.engine, s.log})
	return nil
}

// Connect returns a client's connection to the embedded NATS server. It stays
// within the process, and needs neither a port nor the token. [Server.Close]
// closes it, so close the client that uses it first.
//
// With [Config.NATS] there is no embedded server, and clients connect to that one.
func (s *Server) Connect(options ...nats.Option) (*nats.Conn, error) {
	if s.broker == nil {
		return nil, fmt.Errorf("the service uses the NATS at %s; connect there, as a runtime's user", s.config.NATS)
	}
	return s.broker.ConnectClient(options...)
}

// NATSURL is where other processes connect, or empty if they cannot. It holds no credentials.
func (s *Server) NATSURL() string {
	if s.broker == nil {
		return s.config.NATS.String()
	}
	return s.broker.URL()
}

// HTTPURL is the base of the HTTP API and the web page, or empty without [Config.HTTP].
func (s *Server) HTTPURL() string { return s.httpURL }

// Failed receives the error that has left the service unable to go on.
func (s *Server) Failed() <-chan error { return s.failed }

// Close answers the requests that were taken, then stops. When ctx ends it stops
// at once, which loses nothing that was acknowledged.
func (s *Server) Close(ctx context.Context) error {
	s.closeOnce.Do(func() {
		for _, stop := range slices.Backward(s.stops) {
			s.closeErr = errors.Join(s.closeErr, stop(ctx))
		}
	})
	return s.closeErr
}

func (s *Server) onClose(stop func(context.Context) error) { s.stops = append(s.stops, stop) }

func (s *Server) fail(err error) {
	select {
	case s.failed <- err:
	default:
	}
}
