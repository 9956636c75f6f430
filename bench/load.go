package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const concurrency = 64

// player plays one turn to its end, and fails unless that closed it.
type player func(s sender, t *turn) error

func eventByEvent(s sender, t *turn) error {
	_, err := timeLastEvent(s, t)
	return err
}

func wholeTurn(s sender, t *turn) error { return closed(s.send(t, t.body)) }

// timeLastEvent plays a request per event, and returns how long the last took
// to bring the decision.
func timeLastEvent(s sender, t *turn) (time.Duration, error) {
	last := len(t.lines) - 1
	for _, line := range t.lines[:last] {
		if _, err := s.send(t, line); err != nil {
			return 0, err
		}
	}
	began := time.Now()
	err := closed(s.send(t, t.lines[last]))
	return time.Since(began), err
}

func closed(answer []byte, err error) error {
	if err == nil && !bytes.Contains(answer, closing) {
		return fmt.Errorf("the turn did not close as it should: %s", answer)
	}
	return err
}

func playOne(dial dialer) error {
	_, err := load(context.Background(), 1, dial, eventByEvent, upTo(1))
	return err
}

// load has each worker play turns for as long as more allows, and returns how
// many they played. A worker finishes the turn that it is in.
func load(ctx context.Context, workers int, dial dialer, play player, more func() bool) (int, error) {
	var played atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range workers {
		group.Go(func() error {
			s, err := dial()
			if err != nil {
				return err
			}
			defer s.Close()
			for t := newTurn(); ctx.Err() == nil && more(); played.Add(1) {
				t.renew()
				if err := play(s, t); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return int(played.Load()), err
}

func upTo(turns int) func() bool {
	var begun atomic.Int64
	return func() bool { return begun.Add(1) <= int64(turns) }
}

func during(d time.Duration) func() bool {
	end := time.Now().Add(d)
	return func() bool { return time.Now().Before(end) }
}

// paced begins turns on a schedule, however long those before them take.
func paced(turns int, interval time.Duration) func() bool {
	var begun atomic.Int64
	start := time.Now()
	return func() bool {
		n := begun.Add(1)
		if n > int64(turns) {
			return false
		}
		time.Sleep(time.Until(start.Add(time.Duration(n) * interval)))
		return true
	}
}

// samples gathers durations from any number of goroutines.
type samples struct {
	mu   sync.Mutex
	list []time.Duration
}

func (s *samples) add(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = append(s.list, d)
}

// lastEvents is a player that keeps the time from each last event to its decision.
func (s *samples) lastEvents(via sender, t *turn) error {
	took, err := timeLastEvent(via, t)
	s.add(took)
	return err
}

func quantile(list []time.Duration, q float64) time.Duration {
	return slices.Sorted(slices.Values(list))[int(q*float64(len(list)-1))]
}

// timeEach runs do n times, one after another.
func timeEach(n int, do func(i int) error) ([]time.Duration, error) {
	took := make([]time.Duration, n)
	for i := range took {
		began := time.Now()
		if err := do(i); err != nil {
			return nil, err
		}
		took[i] = time.Since(began)
	}
	return took, nil
}
