package netconf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// These are from linux/sock_diag.h and net/tcp_states.h.
const (
	sockDiagByFamily = 20
	tcpListen        = 10
)

var errNoSocket = errors.New("there is no such connection")

// findSocket returns the socket at one address that is connected to another.
// Asking the kernel for that one is quick. Reading its list of all sockets takes
// milliseconds, and is for kernels that were built without the question.
func findSocket(at, to netip.AddrPort) (socket, error) {
	s, err := askKernel(at, to)
	if err != nil {
		return searchProc(at, to)
	}
	return s, nil
}

// socketID is struct inet_diag_sockid. Its ports and addresses are big-endian.
type socketID struct {
	Port, PeerPort [2]byte
	Addr, PeerAddr [16]byte
	Interface      uint32
	Cookie         [2]uint32
}

// diagRequest is struct inet_diag_req_v2, with its netlink header.
type diagRequest struct {
	Header           syscall.NlMsghdr
	Family, Protocol uint8
	_                [2]byte
	States           uint32
	ID               socketID
}

// diagReply is struct inet_diag_msg, with its netlink header.
type diagReply struct {
	Header        syscall.NlMsghdr
	Family, State uint8
	_             [2]byte
	ID            socketID
	_             [3]uint32
	UID, Inode    uint32
}

// askKernel makes one request of sock_diag(7).
func askKernel(at, to netip.AddrPort) (socket, error) {
	const all = ^uint32(0)
	request := diagRequest{Family: syscall.AF_INET6, Protocol: syscall.IPPROTO_TCP, States: all, ID: socketID{Cookie: [2]uint32{all, all}}}
	request.Header = syscall.NlMsghdr{Len: uint32(binary.Size(request)), Type: sockDiagByFamily, Flags: syscall.NLM_F_REQUEST}
	if at.Addr().Is4() {
		request.Family = syscall.AF_INET
	}
	binary.BigEndian.PutUint16(request.ID.Port[:], at.Port())
	binary.BigEndian.PutUint16(request.ID.PeerPort[:], to.Port())
	copy(request.ID.Addr[:], at.Addr().AsSlice())
	copy(request.ID.PeerAddr[:], to.Addr().AsSlice())
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err == nil {
		message, err = exchange(message)
	}
	var reply diagReply
	if err == nil {
		_, err = binary.Decode(message, binary.NativeEndian, &reply)
	}
	if err != nil {
		return socket{}, err
	}
	// With no such connection, the kernel offers whatever listens on its port.
	if reply.Header.Type != sockDiagByFamily || reply.State == tcpListen {
		return socket{}, errNoSocket
	}
	return socket{int(reply.UID), reply.Inode != 0}, nil
}

// exchange never blocks: the kernel answers while it takes the request.
func exchange(request []byte) ([]byte, error) {
	fd, err := syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, syscall.NETLINK_INET_DIAG)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(fd)
	if err := syscall.Sendto(fd, request, 0, &syscall.SockaddrNetlink{Family: syscall.AF_NETLINK}); err != nil {
		return nil, err
	}
	reply := make([]byte, 1024)
	n, _, err := syscall.Recvfrom(fd, reply, syscall.MSG_DONTWAIT)
	if err != nil {
		return nil, err
	}
	return reply[:n], nil
}

// searchProc also looks for an IPv4 connection among the IPv6 sockets, where Java's are.
func searchProc(at, to netip.AddrPort) (socket, error) {
	const local, remote, uid, inode = 1, 2, 7, 9 // columns
	for _, file := range []string{"tcp", "tcp6"} {
		table, err := os.ReadFile("/proc/self/net/" + file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return socket{}, err
		}
		from, dest := procAddress(at, file == "tcp6"), procAddress(to, file == "tcp6")
		for line := range strings.Lines(string(table)) {
			if !strings.Contains(line, from) {
				continue
			}
			if row := strings.Fields(line); len(row) > inode && row[local] == from && row[remote] == dest {
				owner, err := strconv.Atoi(row[uid])
				return socket{owner, row[inode] != "0"}, err
			}
		}
	}
	return socket{}, errNoSocket
}

// procAddress writes an address as /proc does: in words of the machine's byte order.
func procAddress(addr netip.AddrPort, asIPv6 bool) string {
	ip := addr.Addr().AsSlice()
	if asIPv6 {
		ip = new(addr.Addr().As16())[:]
	}
	var text []byte
	for ; len(ip) > 0; ip = ip[4:] {
		text = fmt.Appendf(text, "%08X", binary.NativeEndian.Uint32(ip))
	}
	return fmt.Sprintf("%s:%04X", text, addr.Port())
}
