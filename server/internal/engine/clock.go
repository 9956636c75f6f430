package engine

import (
	"context"
	"sync"
	"time"
)

// clock is the wall clock, except that it never steps back. While the wall is
// behind, it runs a little slow until the two meet, so timers keep their length.
type clock struct {
	mu sync.Mutex
	// read returns the wall time and the time since some fixed moment.
	read    func() (time.Time, time.Duration)
	last    time.Time
	elapsed time.Duration
}

// slowdown is the part of each second, 1 in so many, that a clock ahead gives up.
const slowdown = 32

func newClock() *clock {
	start := time.Now()
	return &clock{read: func() (time.Time, time.Duration) {
		now := time.Now()
		return now, now.Sub(start)
	}}
}

// now is in whole microseconds, which is what the log and the index keep.
func (c *clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall, elapsed := c.read()
	passed := elapsed - c.elapsed
	c.last, c.elapsed = c.last.Add(passed-passed/slowdown), elapsed
	if wall = wall.Round(0).UTC(); wall.After(c.last) {
		c.last = wall
	}
	return c.last.Truncate(time.Microsecond)
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
