// Package broker runs a nats-server inside the process, set up so that an
// acknowledged message is on disk and only the service can reach the log.
package broker

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/netconf"
)

// Config sets up a server. Only Dir is required.
type Config struct {
	// Dir holds the streams. The caller has locked it.
	Dir string
	// Listen is where clients connect. If it is empty, only [Server.Connect] can.
	Listen string
	// Token, if set, is what clients sign in with.
	Token string
	TLS   *tls.Config
	// Subjects says which subjects clients may use.
	Subjects events.Subjects
	Log      *zap.Logger
}

// Server is a running embedded server.
type Server struct {
	config Config
	// secret is the token of the service's own connections, and clientSecret that
	// of clients in its process.
	secret, clientSecret string
	addr                 *net.TCPAddr
	nats                 atomic.Pointer[server.Server]

	stopWatching context.CancelFunc
	watching     sync.WaitGroup

	mu      sync.Mutex
	clients []*nats.Conn
	closed  bool
}

// Start returns once the server has recovered its streams and takes connections.
func Start(c Config) (*Server, error) {
	if c.Log == nil {
		c.Log = zap.NewNop()
	}
	s := &Server{config: c, secret: rand.Text(), clientSecret: rand.Text()}
	if c.Listen != "" {
		// nats-server opens its own listener, and reports a failure only as text.
		trial, err := netconf.Listen(c.Listen, "--nats-listen", c.Token != "")
		if _, inUse := errors.AsType[*netconf.InUseError](err); inUse {
			return nil, fmt.Errorf("%w; if that is a NATS server with JetStream, use it with --nats nats://%s", err, c.Listen)
		}
		if err != nil {
			return nil, err
		}
		s.addr = trial.Addr().(*net.TCPAddr)
		if err := trial.Close(); err != nil {
			return nil, err
		}
		if _, port, _ := net.SplitHostPort(c.Listen); port == "0" {
			s.addr.Port = server.RANDOM_PORT
		}
	}
	ns, err := s.launch()
	if err != nil {
		return nil, fmt.Errorf("start the embedded NATS server: %w", err)
	}
	s.nats.Store(ns)
	if s.addr != nil {
		s.addr.Port = ns.Addr().(*net.TCPAddr).Port
	}
	var ctx context.Context
	ctx, s.stopWatching = context.WithCancel(context.Background())
	s.watching.Go(func() { s.keepAlive(ctx) })
	if s.addr != nil {
		s.watching.Go(func() { s.limitBacklog(ctx) })
	}
	return s, nil
}

func (s *Server) launch() (*server.Server, error) {
	var ns *server.Server
	door := &doorkeeper{
		secret: s.secret, clientSecret: s.clientSecret, token: s.config.Token, subjects: s.config.Subjects,
		fromOwner: func(remote net.Addr) bool { return netconf.FromOwner(ns.Addr(), remote) }, log: s.config.Log,
	}
	options := &server.Options{
		ServerName: "turnkeeper",
		NoSigs:     true,
		DontListen: s.addr == nil,

		JetStream:              true,
		StoreDir:               s.config.Dir,
		SyncAlways:             true,
		DisableJetStreamBanner: true,
		// Left unset, the limit is a share of what was free at start-up, and stays
		// there however much is freed later.
		JetStreamMaxStore:  math.MaxInt64 / 2,
		JetStreamMaxMemory: 64 << 20,

		// A subscriber that falls behind loses messages; it never holds up a commit.
		NoFastProducerStall:        true,
		CustomClientAuthentication: door,
		AuthTimeout:                handshakeLimit.Seconds(),
	}
	if s.addr != nil {
		options.Host, options.Port = s.addr.IP.String(), s.addr.Port
	}
	if s.config.TLS != nil {
		options.TLSConfig, options.TLSTimeout = s.config.TLS.Clone(), handshakeLimit.Seconds()
	}
	ns, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	log := newLogger(s.config.Log)
	ns.SetLogger(log, false, false)
	ns.Start()
	if err = log.failure(); err == nil && !ns.ReadyForConnections(handshakeLimit) {
		err = errors.New("it did not become ready")
	}
	if err != nil {
		stop(ns)
		return nil, err
	}
	return ns, nil
}

const handshakeLimit = 10 * time.Second

// Connect returns a connection from within the process, which may use any subject.
func (s *Server) Connect(name string, options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect("", append([]nats.Option{
		nats.InProcessServer(s), nats.Token(s.secret), nats.Name(name), nats.MaxReconnects(-1), nats.Timeout(handshakeLimit),
	}, options...)...)
}

// ConnectClient is [Server.Connect] with a client's permissions. [Server.Close]
// closes the connection, which would otherwise try to reconnect for ever.
func (s *Server) ConnectClient(options ...nats.Option) (*nats.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("the service is closed")
	}
	conn, err := s.Connect("embedded client", slices.Concat([]nats.Option{nats.Token(s.clientSecret)}, options)...)
	if err == nil {
		s.clients = append(slices.DeleteFunc(s.clients, (*nats.Conn).IsClosed), conn)
	}
	return conn, err
}

// InProcessConn implements [nats.InProcessConnProvider], across restarts.
func (s *Server) InProcessConn() (net.Conn, error) { return s.nats.Load().InProcessConn() }

// Subscribed reports whether anybody would get a message on a subject.
func (s *Server) Subscribed(subject string) bool {
	account := s.nats.Load().GlobalAccount()
	return account != nil && account.SubscriptionInterest(subject)
}

// URL is where clients connect, or empty if the server does not listen.
func (s *Server) URL() string {
	switch {
	case s.addr == nil:
		return ""
	case s.config.TLS != nil:
		return netconf.URL("tls", s.addr)
	default:
		return netconf.URL("nats", s.addr)
	}
}

// Close stops the server and waits until its files are closed.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	for _, conn := range s.clients {
		conn.Close()
	}
	s.mu.Unlock()
	s.stopWatching()
	s.watching.Wait()
	stop(s.nats.Load())
}

func stop(ns *server.Server) {
	ns.Shutdown()
	ns.WaitForShutdown()
}
