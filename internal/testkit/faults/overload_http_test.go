//go:build faults && linux

package faults

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

// An HTTP caller waits for its answer, so a flood is many callers, none of which
// pauses when it is refused.
func TestHTTPFloodIsRefusedInFlatMemory(t *testing.T) {
	for _, size := range []struct{ callers, turns int }{{4000, 1}, {500, 20}, {200, 900}} {
		t.Run(fmt.Sprintf("%d callers with %d turns a request", size.callers, size.turns), func(t *testing.T) {
			service := proctest.Serve(t)
			f := &flood{t: t, url: service.HTTPURL() + "/v1/events", turns: size.turns, waits: map[int][]time.Duration{}}
			ctx, stop := context.WithCancel(t.Context())
			var callers sync.WaitGroup
			defer callers.Wait()
			defer stop()
			for range size.callers {
				callers.Go(func() { f.call(ctx) })
			}
			var resident []int
			for range sized(3, 10) {
				time.Sleep(time.Second)
				resident = append(resident, residentBytes(t, service.PID())>>20)
			}
			stop()
			ended := time.Now()
			callers.Wait()
			if status, body := service.Post("/v1/events", string(newTurn())); status != http.StatusOK {
				t.Fatalf("the service did not recover: %s", body)
			}
			t.Logf("recovered in %v; resident MiB each second: %v", time.Since(ended), resident)
			for status, waits := range f.waits {
				slices.Sort(waits)
				t.Logf("%d answers with status %d: median %v, p99 %v", len(waits), status, waits[len(waits)/2], waits[len(waits)*99/100])
				if status != http.StatusOK && status != http.StatusTooManyRequests {
					t.Errorf("got status %d", status)
				}
			}
			if peak := slices.Max(resident); peak > maxResident>>20 {
				t.Errorf("memory grew to %d MiB", peak)
			}
		})
	}
}

type flood struct {
	t     *testing.T
	url   string
	turns int

	mu sync.Mutex
	// waits holds how long each answer took, by its status.
	waits map[int][]time.Duration
}

// call posts on a connection of its own until ctx ends.
func (f *flood) call(ctx context.Context) {
	client := &http.Client{Transport: new(http.Transport), Timeout: proctest.Patience}
	defer client.CloseIdleConnections()
	var body []byte
	for ctx.Err() == nil {
		if body == nil {
			for range f.turns {
				body = append(body, newTurn()...)
			}
		}
		began := time.Now()
		resp, err := client.Post(f.url, "application/x-ndjson", bytes.NewReader(body))
		if err != nil {
			f.t.Error(err)
			return
		}
		_, _ = io.Copy(io.Discard, resp.Body) // Only so that the connection is kept.
		resp.Body.Close()
		if resp.StatusCode == http.StatusOK {
			body = nil
		}
		f.mu.Lock()
		f.waits[resp.StatusCode] = append(f.waits[resp.StatusCode], time.Since(began))
		f.mu.Unlock()
	}
}
