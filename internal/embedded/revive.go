package embedded

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"
)

const (
	checkEvery    = time.Second
	maxCheckEvery = time.Minute
	// trialBytes is the room that the disk must have before a restart is tried.
	trialBytes = 4 << 20
)

// keepAlive restarts the server once a disk that failed takes writes again.
// After one failed write, as on a full disk, nats-server refuses all others for
// as long as it runs.
func (s *Server) keepAlive(ctx context.Context) {
	log := s.config.Log
	for pause, reported := checkEvery, false; ; {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		old := s.nats.Load()
		health := old.Healthz(nil)
		if health.Error == "" {
			pause, reported = checkEvery, false
			continue
		}
		if err := tryWrite(s.config.Dir); err != nil {
			if !reported {
				log.Error("the disk takes no writes, so events are refused; free some space and the service goes on by itself", zap.Error(err))
			}
			reported = true
			continue
		}
		log.Warn("restarting the embedded NATS server", zap.String("cause", health.Error))
		stop(old)
		if fresh, err := s.launch(); err != nil {
			log.Error("the embedded NATS server did not restart", zap.Error(err))
		} else {
			s.nats.Store(fresh)
		}
		pause = min(2*pause, maxCheckEvery)
	}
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
