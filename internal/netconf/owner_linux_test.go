package netconf

import (
	"net"
	"net/netip"
	"os"
	"testing"
)

func TestBothLookupsNameTheOwnerUntilItCloses(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			t.Log(err) // The machine has no IPv6.
			continue
		}
		defer listener.Close()
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		at, to := plain(conn.LocalAddr().(*net.TCPAddr)), plain(conn.RemoteAddr().(*net.TCPAddr))
		lookups := map[string]func(at, to netip.AddrPort) (socket, error){"first choice": findSocket, "proc": searchProc}
		for name, find := range lookups {
			if s, err := find(at, to); err != nil || s != (socket{os.Geteuid(), true}) {
				t.Errorf("%s, %s: got %+v, %v", address, name, s, err)
			}
			if s, err := find(to, netip.AddrPortFrom(at.Addr(), 1)); err == nil {
				t.Errorf("%s, %s: took a listener for a connection: %+v", address, name, s)
			}
		}
		conn.Close()
		for name, find := range lookups {
			if s, err := find(at, to); err == nil && (s.open || s.belongsTo(12345)) {
				t.Errorf("%s, %s: a closed socket is %+v", address, name, s)
			}
		}
	}
}
