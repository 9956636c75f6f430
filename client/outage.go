package client

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

var errNoAnswer = events.Errorf(events.ErrUnavailable, "the service has not answered")

// awaitAnswer waits until done, for the sake of something that goes ahead without
// an answer. Only the first caller waits out an outage: after it the session is
// late, and if no other session was answered meanwhile the whole service is.
func (c *Client) awaitAnswer(ctx context.Context, session string, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	default:
	}
	c.mu.Lock()
	q := c.queues[session]
	late := q != nil && q.late
	c.mu.Unlock()
	if late {
		return errNoAnswer
	}
	begun, answers := c.outage.state()
	limit := time.NewTimer(c.opts.ClaimTimeout)
	defer limit.Stop()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-begun:
		return errNoAnswer
	case <-limit.C:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if q != nil && len(q.items) > 0 { // So an answer is to come, which clears both.
		q.late = true
		c.outage.suspect(answers)
	}
	return errNoAnswer
}

// outage knows whether the service takes events. It goes by submits alone, which
// are tried until they are answered, so it always learns of an outage's end.
type outage struct {
	// grace is how long the service may be out of reach before that is an outage,
	// and not a reconnect that is worth waiting for.
	grace time.Duration

	mu      sync.Mutex
	since   time.Time // when it went out of reach, if it is
	answers uint64
	known   bool
	begun   chan struct{} // closed while known
}

func (o *outage) state() (begun <-chan struct{}, answers uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.begun == nil {
		o.begun = make(chan struct{})
	}
	return o.begun, o.answers
}

// observe takes the result of a submit.
func (o *outage) observe(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, outOfReach := errors.AsType[*unreachableError](err)
	if outOfReach {
		if o.since.IsZero() {
			o.since = time.Now()
		}
		if time.Since(o.since) >= o.grace {
			o.begin()
		}
		return
	}
	if !errors.Is(err, events.ErrUnavailable) {
		o.answers, o.since = o.answers+1, time.Time{}
		if o.known {
			o.known, o.begun = false, nil
		}
	}
}

// suspect begins an outage, unless there has been an answer since state gave this count.
func (o *outage) suspect(answers uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.answers == answers {
		o.begin()
	}
}

func (o *outage) begin() {
	if !o.known && o.begun != nil {
		close(o.begun)
	}
	o.known, o.begun = true, alreadyClosed
}
