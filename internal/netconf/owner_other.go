//go:build !linux

package netconf

import (
	"errors"
	"net/netip"
)

func findSocket(_, _ netip.AddrPort) (socket, error) { return socket{}, errors.ErrUnsupported }
