package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/netconf"
	"github.com/turnkeeper/turnkeeper/server/internal/broker"
	"github.com/turnkeeper/turnkeeper/server/internal/datadir"
)

const (
	reconnectWait = 250 * time.Millisecond
	// pingEvery notices a server that has hung within about ten seconds.
	pingEvery  = 3 * time.Second
	flushLimit = time.Second
	dialLimit  = 20 * time.Second
)

// startBroker starts the embedded server, unless another NATS is to be used.
func (s *Server) startBroker(dir *datadir.Dir) (err error) {
	c := s.config
	if c.NATS != nil {
		// Going on would start from another history, and answer old turns again.
		if dir.HasLog() {
			return fmt.Errorf("%s holds the log of an embedded server; to use that log leave out --nats and NATS_URL, "+
				"and to use %s choose another folder with --data", c.Dir, c.NATS)
		}
		s.log.Info("an answer means on disk only if every NATS server runs with sync_interval: always")
		return nil
	}
	s.broker, err = broker.Start(broker.Config{
		Dir: dir.Log(), Listen: c.NATSListen, Token: c.Token, TLS: c.TLS, Subjects: c.Subjects, Log: s.log,
	})
	if err != nil {
		return err
	}
	s.onClose(func(context.Context) error {
		s.broker.Close()
		return nil
	})
	return nil
}

// connect opens one of the service's own connections.
func (s *Server) connect(ctx context.Context, name string) (*nats.Conn, error) {
	log := s.log.With(zap.String("connection", name))
	options := []nats.Option{
		netconf.ServiceInbox(s.config.Subjects),
		nats.ReconnectWait(reconnectWait),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("lost the connection to NATS", zap.Error(err)) }),
		nats.ReconnectHandler(func(c *nats.Conn) { log.Info("reconnected to NATS", zap.String("server", c.ConnectedServerName())) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			log.Warn("NATS reported an error", zap.Error(err))
		}),
		nats.ClosedHandler(func(c *nats.Conn) { s.fail(fmt.Errorf("NATS closed the connection for good: %w", c.LastError())) }),
	}
	var conn *nats.Conn
	var err error
	if s.broker != nil {
		conn, err = s.broker.Connect(name, options...)
	} else {
		conn, err = s.dial(ctx, name, append(options, nats.PingInterval(pingEvery)))
	}
	if err != nil {
		return nil, err
	}
	s.onClose(func(context.Context) error {
		if conn.IsConnected() {
			_ = conn.FlushTimeout(flushLimit) // A caller whose answer is lost asks again.
		}
		conn.Close()
		return nil
	})
	s.conns = append(s.conns, conn)
	return conn, checkInbox(conn)
}

// checkSubscriptions fails if NATS has refused any of them. It says so only after
// the fact, and a service that cannot hear its callers or its peers is not ready.
func (s *Server) checkSubscriptions() error {
	for _, conn := range s.conns {
		if err := conn.Flush(); err != nil {
			return fmt.Errorf("reach NATS: %w", err)
		}
		switch err := conn.LastError(); {
		case errors.Is(err, nats.ErrPermissionViolation):
			return fmt.Errorf("%w; give this NATS user the service's permissions from docs/operating.md", err)
		case errors.Is(err, nats.ErrMaxSubscriptionsExceeded):
			return fmt.Errorf("%w; raise the limit on subscriptions for this NATS user or account", err)
		}
	}
	return nil
}

// checkInbox fails at once for a NATS user whose every request would time out.
func checkInbox(conn *nats.Conn) error {
	sub, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return err
	}
	if err := errors.Join(sub.Unsubscribe(), conn.Flush()); err != nil {
		return fmt.Errorf("reach NATS: %w", err)
	}
	if errors.Is(conn.LastError(), nats.ErrPermissionViolation) {
		return fmt.Errorf("this NATS user may not subscribe to %s.>; give it the service's permissions from docs/operating.md "+
			"(another Turnkeeper's embedded server cannot be shared)", conn.Opts.InboxPrefix)
	}
	return nil
}

// dial waits a while for an outside server, which is often started beside the service.
func (s *Server) dial(ctx context.Context, name string, options []nats.Option) (*nats.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialLimit)
	defer cancel()
	outside := s.config.NATS
	announce := sync.OnceFunc(func() {
		s.log.Info("waiting for NATS", zap.Stringer("nats", outside), zap.Duration("at_most", dialLimit))
	})
	var failure error
	conn, _ := backoff.Retry(ctx, func() (conn *nats.Conn, _ error) {
		conn, s.domain, failure = outside.target().Dial(name, slices.Concat(outside.Options, options)...)
		if !errors.Is(failure, events.ErrUnavailable) {
			return conn, nil
		}
		announce()
		return nil, failure
	}, backoff.WithBackOff(backoff.NewConstantBackOff(reconnectWait)))
	if errors.Is(failure, events.ErrUnavailable) {
		return nil, fmt.Errorf("nothing answers at %s; start NATS there, or leave out --nats and NATS_URL to use the embedded server", outside)
	}
	return conn, failure
}
