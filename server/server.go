// Package server assembles a running Turnkeeper from its parts, and takes it
// apart in the order that loses nothing.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/netconf"
	"github.com/turnkeeper/turnkeeper/internal/version"
	"github.com/turnkeeper/turnkeeper/server/internal/api"
	"github.com/turnkeeper/turnkeeper/server/internal/broker"
	"github.com/turnkeeper/turnkeeper/server/internal/datadir"
	"github.com/turnkeeper/turnkeeper/server/internal/engine"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// Config sets up a service. Only Dir is required.
type Config struct {
	// Dir is the data folder.
	Dir string
	// HTTP and NATSListen are the addresses to listen on. Each defaults to a
	// free port on loopback.
	HTTP, NATSListen string
	// NATS, if set, is used in place of the embedded server.
	NATS     *netconf.NATS
	Subjects events.Subjects

	// Token and TLS protect both listeners.
	Token string
	TLS   *tls.Config
	// Hosts are the names, besides loopback, that the HTTP listener goes by.
	Hosts []string

	// These go to the engine; see [engine.Config].
	Policies             *settlement.Policies
	Partitions, Replicas int
	Retain               time.Duration
	AcceptDamage         bool
	WorkerTimeout        time.Duration

	// Webhook is a URL for the decisions that need an operator.
	Webhook, WebhookToken string
	// OTLP is the URL of an OpenTelemetry collector for closed turns.
	OTLP string

	Log *zap.Logger
}

const (
	anyLoopbackPort  = "127.0.0.1:0"
	minWorkerTimeout = 100 * time.Millisecond
)

// Server is a running Turnkeeper.
type Server struct {
	config   Config
	log      *zap.Logger
	registry *prometheus.Registry
	server   *broker.Server // nil with an outside NATS
	engine   *engine.Engine
	api      *api.API
	httpURL  string

	failed chan error
	// stops undo the steps of Start, and run in reverse.
	stops     []func(context.Context) error
	closeOnce sync.Once
	closeErr  error
}

// Start returns once the service takes events. ctx bounds only the start.
func Start(ctx context.Context, c Config) (*Server, error) {
	c.fillDefaults()
	s := &Server{config: c, log: c.Log, registry: prometheus.NewRegistry(), failed: make(chan error, 1)}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close(context.WithoutCancel(ctx)))
	}
	s.log.Info("ready", zap.String("nats", s.NATSURL()), zap.String("http", s.httpURL),
		zap.String("data", c.Dir), zap.String("version", version.Number))
	return s, nil
}

func (c *Config) fillDefaults() {
	if c.HTTP == "" {
		c.HTTP = anyLoopbackPort
	}
	if c.NATSListen == "" {
		c.NATSListen = anyLoopbackPort
	}
	if c.Subjects == "" {
		c.Subjects = events.DefaultSubjects
	}
	if c.Policies == nil {
		c.Policies = settlement.DefaultPolicies()
	}
	if c.Log == nil {
		c.Log = zap.NewNop()
	}
}

// start checks what a user can get wrong before it does anything slow.
func (s *Server) start(ctx context.Context) error {
	if timeout := s.config.WorkerTimeout; timeout != 0 && timeout < minWorkerTimeout {
		return fmt.Errorf("the worker timeout must be at least %v, not %v", minWorkerTimeout, timeout)
	}
	followers, err := s.newFollowers()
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
	if err := s.startServer(dir); err != nil {
		return err
	}
	// Requests have a connection of their own, so that a flood of them cannot
	// delay the acknowledgements of the log.
	front, err := s.connect(ctx, "turnkeeper api")
	if err != nil {
		return err
	}
	if err := s.startEngine(ctx, dir); err != nil {
		return err
	}
	s.follow(followers)

	s.api = api.New(s.engine, s.registry, s.log)
	requests, err := s.api.ServeNATS(front, s.config.Subjects)
	if err != nil {
		return err
	}
	s.serveHTTP(listener)
	s.onClose(func(ctx context.Context) error {
		s.api.BeginDrain()
		return requests.Drain(ctx)
	})
	return nil
}

func (s *Server) startEngine(ctx context.Context, dir *datadir.Dir) error {
	c := s.config
	conn, err := s.connect(ctx, "turnkeeper engine")
	if err != nil {
		return err
	}
	s.engine, err = engine.Start(ctx, engine.Config{
		Conn: conn, Subjects: c.Subjects, Partitions: c.Partitions, Replicas: c.Replicas, Dir: dir.Index(),
		Shared: c.NATS != nil, Policies: c.Policies, Retain: c.Retain, AcceptDamage: c.AcceptDamage,
		WorkerTimeout: c.WorkerTimeout, Log: s.log, Observer: newCommitMetrics(s.registry),
	})
	if err != nil {
		return err
	}
	s.onClose(s.engine.Close)
	registerGauges(s.registry, s.engine)
	return nil
}

// NATSURL is where clients connect. It holds no credentials.
func (s *Server) NATSURL() string {
	if s.server == nil {
		return s.config.NATS.String()
	}
	return s.server.URL()
}

// HTTPURL is the base of the HTTP API and the web page.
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
