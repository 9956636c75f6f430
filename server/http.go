package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/internal/netconf"
	"github.com/turnkeeper/turnkeeper/internal/view/web"
)

const (
	// readLimit is how long a caller has to send one request.
	readLimit      = 30 * time.Second
	idleLimit      = 2 * time.Minute
	maxHeaderBytes = 32 << 10
	// httpDrainLimit outlasts a commit. A connection still open then is idle in
	// all but name, as a browser's spare ones are, or has stopped reading.
	httpDrainLimit = 2 * time.Second
)

// listenHTTP returns nil if no address is set.
func (s *Server) listenHTTP() (net.Listener, error) {
	if s.config.HTTP == "" {
		return nil, nil
	}
	listener, err := netconf.Listen(s.config.HTTP, "--http", s.config.Token != "")
	if err != nil {
		return nil, err
	}
	s.onClose(func(context.Context) error {
		_ = listener.Close() // Serving it closes it too.
		return nil
	})
	if s.config.TLS != nil {
		s.httpURL = netconf.URL("https", listener.Addr())
		return tls.NewListener(listener, s.config.TLS), nil
	}
	s.httpURL = netconf.URL("http", listener.Addr())
	return listener, nil
}

func (s *Server) serveHTTP(listener net.Listener) {
	guard := netconf.Guard{Token: s.config.Token, Hosts: s.config.Hosts}
	server := &http.Server{
		Handler:     s.api.Handler(guard, promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{}), web.New(s.engine)),
		ReadTimeout: readLimit, IdleTimeout: idleLimit, MaxHeaderBytes: maxHeaderBytes,
		ConnContext: netconf.ConnContext, ErrorLog: zap.NewStdLog(s.log.Named("http")),
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.fail(fmt.Errorf("serve HTTP: %w", err))
		}
	})
	s.onClose(func(ctx context.Context) error {
		defer serving.Wait()
		ctx, cancel := context.WithTimeout(ctx, httpDrainLimit)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			return server.Close()
		}
		return nil
	})
}
