package broker

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"
)

const (
	checkEvery = time.Second
	// trialBytes is the room that the disk must have before a restart is tried.
	trialBytes = 4 << 20
)

// keepAlive restarts the server once a disk that failed takes writes again.
// After one failed write, as on a full disk, nats-server refuses all others for
// as long as it runs.
func (s *Server) keepAlive(ctx context.Context) {
	log, tick := s.config.Log, time.Tick(checkEvery)
	for reported := false; ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		fault := writeFault(s.nats.Load())
		if fault == "" {
			reported = false
			continue
		}
		if err := tryWrite(s.config.Dir); err != nil {
			if !reported {
				log.Error("the disk takes no writes, so events are refused; free some space and the service goes on by itself", zap.Error(err))
			}
			reported = true
			continue
		}
		log.Warn("restarting the embedded NATS server", zap.String("cause", fault))
		stop(s.nats.Load())
		if fresh, err := s.launch(); err != nil {
			log.Error("the embedded NATS server did not restart; trying again", zap.Error(err))
		} else {
			s.nats.Store(fresh)
		}
	}
}

// writeFault says why the server will take no more writes, if so. The rest of its
// health report is no reason to restart: a busy moment or a stream being made
// fails it too, as does damage that a restart cannot cure. Only the text tells a
// failed write from those.
func writeFault(ns *server.Server) string {
	if !ns.Running() || !ns.JetStreamEnabled() {
		return "JetStream has stopped"
	}
	for _, fault := range ns.Healthz(&server.HealthzOptions{Details: true}).Errors {
		if fault.Type == server.HealthzErrorStream && strings.Contains(fault.Error, "write error") {
			return fault.Error
		}
	}
	return ""
}

func tryWrite(dir string) error {
	path := filepath.Join(dir, "trial")
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = f.Write(make([]byte, trialBytes))
	return errors.Join(err, f.Sync(), f.Close(), os.Remove(path))
}
