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
	checkEvery = time.Second
	// trialBytes is the room that the disk must have before a restart is tried.
	trialBytes = 4 << 20
)

// keepAlive restarts the server once a disk that failed takes writes again.
// After one failed write, as on a full disk, nats-server refuses all others for
// as long as it runs.
//
// A fault that was there from the start with a working disk, such as a damaged
// stream, is left alone: a restart would not cure it.
func (s *Server) keepAlive(ctx context.Context) {
	log, tick := s.config.Log, time.Tick(checkEvery)
	for curable, reported := s.fault() == "", false; ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		fault := s.fault()
		if fault == "" {
			curable, reported = true, false
			continue
		}
		if err := tryWrite(s.config.Dir); err != nil {
			if !reported {
				log.Error("the disk takes no writes, so events are refused; free some space and the service goes on by itself", zap.Error(err))
			}
			curable, reported = true, true
			continue
		}
		if !curable {
			return
		}
		log.Warn("restarting the embedded NATS server", zap.String("cause", fault))
		stop(s.nats.Load())
		fresh, err := s.launch()
		if err != nil {
			log.Error("the embedded NATS server did not restart; trying again", zap.Error(err))
			continue
		}
		s.nats.Store(fresh)
		curable, reported = s.fault() == "", false
	}
}

func (s *Server) fault() string { return s.nats.Load().Healthz(nil).Error }

func tryWrite(dir string) error {
	path := filepath.Join(dir, "trial")
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = f.Write(make([]byte, trialBytes))
	return errors.Join(err, f.Sync(), f.Close(), os.Remove(path))
}
