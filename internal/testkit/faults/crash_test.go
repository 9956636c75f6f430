//go:build faults && linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

func TestKillsUnderLoadLoseNothing(t *testing.T) {
	service := proctest.Serve(t)
	load := startLoad(t, service.Connect(), 32)
	pauses := rand.New(rand.NewPCG(1, 1))
	for range sized(4, 50) {
		load.progress()
		time.Sleep(time.Duration(pauses.Int64N(int64(100 * time.Millisecond))))
		service.Restart()
	}
	load.verify()
}

func TestCleanStopsUnderLoadLoseNothing(t *testing.T) {
	service := proctest.Serve(t)
	load := startLoad(t, service.Connect(), 32)
	for range 2 {
		load.progress()
		service.Stop()
		service.Restart()
	}
	load.verify()
}

func TestDeletedIndexIsRebuilt(t *testing.T) {
	service := proctest.Serve(t)
	conn := service.Connect()
	load := startLoad(t, conn, 16)
	load.progress()
	service.Kill()
	if err := os.RemoveAll(filepath.Join(service.Dir(), "index")); err != nil {
		t.Fatal(err)
	}
	service.Restart()
	load.progress()
	load.verify()

	// A turn that closed before the loss is still known to have its reply.
	late := events.Event{Type: events.SendStarted, Send: "late", Final: new(true), Text: "Again."}
	if answer, err := submit(conn, load.turns[0].key, late); err != nil || len(answer.Granted) > 0 {
		t.Errorf("a second reply got %+v, %v", answer, err)
	}
	proctest.Eventually(t, func() error {
		counts, err := ask[events.Counts](conn, subjects.Query(events.QueryCounts), events.CountsQuery{})
		if err == nil && counts.Turns != len(load.turns) {
			err = fmt.Errorf("%d turns are listed, want %d", counts.Turns, len(load.turns))
		}
		return err
	})
}
