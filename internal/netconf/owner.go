package netconf

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
)

// socket is the far end of a loopback connection, as the system describes it.
type socket struct {
	uid int
	// open is false once its program has closed it.
	open bool
}

// FromOwner reports whether a TCP connection to this process comes from a
// program of the same user, or of root, who can read the files anyway. It is
// always true within the process and, unless [KnowsOwners], on loopback.
func FromOwner(local, remote net.Addr) bool {
	here, overTCP := local.(*net.TCPAddr)
	there, fromTCP := remote.(*net.TCPAddr)
	if !overTCP || !fromTCP {
		return true
	}
	if !KnowsOwners() {
		return there.IP.IsLoopback()
	}
	peer, err := findSocket(plain(there), plain(here))
	return err == nil && peer.belongsTo(os.Geteuid())
}

// belongsTo distrusts root on a closed socket, since Linux names root as the
// owner of one that it only keeps for TCP's sake.
func (s socket) belongsTo(user int) bool {
	if s.uid == 0 {
		return s.open
	}
	return s.uid == user
}

func plain(addr *net.TCPAddr) netip.AddrPort {
	return netip.AddrPortFrom(addr.AddrPort().Addr().Unmap(), addr.AddrPort().Port())
}

// KnowsOwners reports whether this system says who owns a loopback connection.
// Linux does, but not every sandbox or emulation of it, so this tries one.
func KnowsOwners() bool { return knowsOwners() }

var knowsOwners = sync.OnceValue(func() bool { return tryLookup() == nil })

func tryLookup() error {
	listener, err := net.Listen("tcp", "localhost:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer conn.Close()
	own, err := findSocket(plain(conn.LocalAddr().(*net.TCPAddr)), plain(conn.RemoteAddr().(*net.TCPAddr)))
	if err == nil && own != (socket{os.Geteuid(), true}) {
		return errors.New("the system names the wrong owner")
	}
	return err
}
