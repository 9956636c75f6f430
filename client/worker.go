package client

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/turnkeeper/turnkeeper/events"
)

const (
	// firstHeartbeats is the time between heartbeats until the service says.
	firstHeartbeats = 500 * time.Millisecond
	leaveTimeout    = time.Second
)

// worker is the client as something that the service can lose.
type worker struct {
	start   sync.Once
	id      string
	beating atomic.Bool
}

// Worker returns the id that names this client in events, and keeps it alive with
// heartbeats from then on. When they stop, other workers take over its turns.
// [Turn] and [Attempt] fill it in; an adapter that makes its own events can too.
func (c *Client) Worker() string {
	c.worker.start.Do(func() {
		c.worker.id = uuid.NewString()
		c.mu.Lock()
		defer c.mu.Unlock()
		if !c.closed {
			c.worker.beating.Store(true)
			c.tasks.Go(c.beatUntilClosed)
		}
	})
	return c.worker.id
}

func (c *Client) beatUntilClosed() {
	every := firstHeartbeats
	for c.ctx.Err() == nil {
		reconnected, began := c.link.reconnected(), time.Now()
		// The next heartbeat is the retry, and submits report an outage.
		answer, _ := c.beat(c.ctx, false, every)
		every = cmp.Or(time.Duration(answer.Every), every)
		select {
		case <-time.After(every - time.Since(began)):
		case <-reconnected:
		}
	}
}

// leave spares other workers the wait for this one's timeout, if the service is there.
func (c *Client) leave() {
	if c.worker.beating.Swap(false) {
		_, _ = c.beat(context.Background(), true, leaveTimeout)
	}
}

func (c *Client) beat(ctx context.Context, leaving bool, timeout time.Duration) (answer events.HeartbeatAnswer, err error) {
	body, err := events.Marshal(events.Heartbeat{Worker: c.worker.id, Leaving: leaving})
	if err == nil {
		err = c.link.request(ctx, c.opts.Subjects.Heartbeat(), body, timeout, &answer)
	}
	return answer, err
}
