package broker

import (
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"
)

const (
	// maxBacklog bounds what waits in memory for all clients together. The server's
	// own bound is 64 MB for each, and lowering it would also cut off the service.
	maxBacklog   = 32 << 20
	backlogEvery = 100 * time.Millisecond
)

// limitBacklog disconnects the clients that are furthest behind, whenever they
// hold too much memory between them. A client that reconnects asks for what is pending.
func (s *Server) limitBacklog(ctx context.Context) {
	ticker := time.NewTicker(backlogEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.dropSlowest(s.nats.Load())
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) dropSlowest(ns *server.Server) {
	list, err := ns.Connz(&server.ConnzOptions{Sort: server.ByPending})
	if err != nil {
		return
	}
	backlog := 0
	for _, c := range slices.Backward(list.Conns) {
		if c.IP == "" { // within the process
			continue
		}
		backlog += c.Pending
		if backlog > maxBacklog && ns.DisconnectClientByID(c.Cid) == nil {
			s.config.Log.Warn("disconnected a NATS client that is not reading its messages",
				zap.String("name", c.Name), zap.String("ip", c.IP), zap.Int("bytes", c.Pending))
		}
	}
}
