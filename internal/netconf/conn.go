package netconf

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"sync"
)

// connection is what a request can know of the connection that it came on.
type connection struct {
	net.Conn
	fromOwner func() bool
}

type connectionKey struct{}

// ConnContext is for the field of [http.Server] with that name. It lets a [Guard]
// look up each connection's owner once, and not for every request.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	fromOwner := sync.OnceValue(func() bool { return FromOwner(conn.LocalAddr(), conn.RemoteAddr()) })
	return context.WithValue(ctx, connectionKey{}, &connection{conn, fromOwner})
}

func requestFromOwner(r *http.Request) bool {
	if conn, ok := r.Context().Value(connectionKey{}).(*connection); ok {
		return conn.fromOwner()
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	remote, _ := netip.ParseAddrPort(r.RemoteAddr) // No socket has the zero address.
	return FromOwner(local, net.TCPAddrFromAddrPort(remote))
}

// LimitSendBuffer bounds what the system accepts for a caller that is not reading,
// which is otherwise some megabytes. It needs [ConnContext].
func LimitSendBuffer(r *http.Request, bytes int) {
	if conn, ok := r.Context().Value(connectionKey{}).(*connection); ok {
		if tcp, ok := conn.Conn.(*net.TCPConn); ok {
			_ = tcp.SetWriteBuffer(bytes) // It fails only if the caller has gone.
		}
	}
}
