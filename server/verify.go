package server

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/internal/broker"
	"github.com/turnkeeper/turnkeeper/server/internal/datadir"
	"github.com/turnkeeper/turnkeeper/server/internal/engine"
)

// Verdict is what [Verify] found.
type Verdict = engine.Verdict

// Verify reads every commit of a log, and changes none. The log is behind conn,
// where it may be in use. With no conn it is in the data folder of a stopped
// service. With both, the folder's index makes the verdict sharper.
func Verify(ctx context.Context, conn *nats.Conn, subjects events.Subjects, domain, dataDir string) (Verdict, error) {
	if dataDir == "" && conn != nil {
		return engine.Verify(ctx, conn, subjects, domain, "")
	}
	dir, err := datadir.Open(dataDir)
	if err != nil {
		return Verdict{}, err
	}
	defer dir.Close()
	if conn == nil {
		embedded, err := broker.Start(broker.Config{Dir: dir.Log(), Subjects: subjects})
		if err != nil {
			return Verdict{}, err
		}
		defer embedded.Close()
		if conn, err = embedded.Connect("turnkeeper verify"); err != nil {
			return Verdict{}, err
		}
		defer conn.Close()
	}
	return engine.Verify(ctx, conn, subjects, domain, dir.Index())
}
