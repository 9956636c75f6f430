package netconf

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
)

// wsaAddrInUse is EADDRINUSE on Windows.
const wsaAddrInUse = syscall.Errno(10048)

// Listen listens on addr, which the user gave with flag. Port 0 picks a free port.
// An address that other machines can reach is refused unless callers need a token.
func Listen(addr, flag string, hasToken bool) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%s takes a host and port, such as 127.0.0.1:7470: %w", flag, err)
	}
	if !resolved.IP.IsLoopback() && !hasToken {
		return nil, fmt.Errorf("%s %s would let other machines read every chat; "+
			"listen on 127.0.0.1, or serve with a token in TURNKEEPER_TOKEN or --auth-token", flag, addr)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, wsaAddrInUse) {
		return nil, &InUseError{Addr: addr, Flag: flag}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return listener, nil
}

// InUseError says that another program listens on an address.
type InUseError struct{ Addr, Flag string }

func (e *InUseError) Error() string {
	return fmt.Sprintf("%s is in use; stop the program that has it, or choose another address with %s (port 0 picks a free one)", e.Addr, e.Flag)
}

// URL returns where a program on this machine reaches a listener.
func URL(scheme string, addr net.Addr) string {
	if tcp, ok := addr.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		addr = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: tcp.Port}
	}
	return scheme + "://" + addr.String()
}

// IsLoopback reports whether a host name or address always means this machine.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}
