package client

import (
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// A deliver or a fallback comes in the answer to one worker's events at most. That
// worker's Bot may carry it out with no verdict, if it begins within ownFor. Any
// other Bot first sees it pending so many times, a pause apart. Counting answers
// makes that head start last through an outage, and through the reconnects after it.
const (
	ownFor          = 3 * time.Second
	headStartChecks = 11
	headStartPause  = 500 * time.Millisecond
)

// ownReply is the latest deliver or fallback that this client caused in a turn.
// Client.mu guards it.
type ownReply struct {
	number int
	// overtaken is true if the client has reported more since, which may withdraw it.
	overtaken bool
}

func asksForReply(d *events.Decision) bool {
	return d.Kind == events.Deliver || d.Kind == events.Fallback
}

// noteOwnReplies takes the answer to a queue's first sent events.
func (c *Client) noteOwnReplies(q *queue, sent int, answer *events.Answer) {
	for i := range answer.Decisions {
		d := &answer.Decisions[i]
		if !asksForReply(d) {
			continue
		}
		c.mu.Lock()
		overtaken := slices.ContainsFunc(q.items[sent:], func(it *item) bool { return it.key == d.Key() })
		c.ownReplies.Add(d.Key(), &ownReply{d.Number, overtaken})
		c.mu.Unlock()
	}
}

// caused reports whether d is this client's own, and if so whether it may go ahead
// with no verdict.
func (c *Client) caused(d *events.Decision) (own, mayGoAhead bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	reply, ok := c.ownReplies.Peek(d.Key())
	if !ok || reply.number != d.Number {
		return false, false
	}
	return true, !reply.overtaken && min(time.Since(d.Time), time.Since(d.After)) < ownFor
}

// botMayClaim waits until it is for this worker's Bot to claim a deliver or a
// fallback, and reports whether that still stands.
func (c *Client) botMayClaim(d *events.Decision) (bool, error) {
	own, mayGoAhead := c.caused(d)
	if !own { // The live message can beat the answer.
		if err := await(c.ctx, c.flushed(d.Session)); err != nil {
			return false, err
		}
		own, mayGoAhead = c.caused(d)
	}
	if mayGoAhead {
		return true, nil
	}
	for checks := 1; ; checks++ {
		pending, err := c.stillPending(d)
		if !pending || own || c.opts.Owns != nil || checks == headStartChecks {
			return pending, err
		}
		select {
		case <-time.After(headStartPause):
		case <-c.ctx.Done():
			return false, c.ctx.Err()
		}
	}
}
