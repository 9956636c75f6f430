package explore

import (
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// What the runtime itself writes.
const (
	apology = "sorry"
	draft   = "draft"
)

// chat is the channel, and what the user has in it.
type chat struct {
	// posts has every message that ever arrived, in order.
	posts []*post
	// down is when the channel takes messages again.
	down time.Time
	// posting maps each claimed send to its task, until it has been posted.
	posting map[string]*task
}

type post struct {
	send events.Event
	// input, call and offers say how far the model had come when it was claimed.
	input, call, offers int
	// traceable is true while the runtime knows what the post holds: its sender lived
	// to report it, and no edit of it is in doubt.
	gone, traceable bool
}

func (c *chat) begin(send events.Event, t *task) {
	if c.posting == nil {
		c.posting = map[string]*task{}
	}
	c.posting[send.Send] = t
	c.trace(send.Replaces, false)
}

func (c *chat) trace(send string, traceable bool) {
	for _, p := range c.posts {
		if p.send.Send == send {
			p.traceable = traceable
		}
	}
}

func (c *chat) has(send string) bool {
	return slices.ContainsFunc(c.posts, func(p *post) bool { return p.send.Send == send && !p.gone })
}

func (c *chat) remove(send string) {
	for _, p := range c.posts {
		p.gone = p.gone || p.send.Send == send
	}
}

// bounceable returns the last post, if it is a final that the user still has.
func (c *chat) bounceable() *post {
	if n := len(c.posts) - 1; n >= 0 && !c.posts[n].gone && c.posts[n].send.Final != nil && *c.posts[n].send.Final && len(c.posting) == 0 {
		return c.posts[n]
	}
	return nil
}

func (w *world) bounce() {
	p := w.chat.bounceable()
	w.tell("chat: %s bounces", p.send.Text)
	p.gone = true
	w.report(events.Event{Type: events.SendFinished, Attempt: p.send.Attempt, Send: p.send.Send, Status: events.StatusBounced, Retryable: true})
}

// The ways in which a post can go.
const (
	arrives = iota
	rateLimited
	outage
	refusedForGood
	arrivesUnheard
	lostUnheard
	ways
)

// post tries a send, and returns the event that says how it went.
func (w *world) post(p *post) events.Event {
	c, send := &w.chat, &p.send
	delete(c.posting, send.Send)
	result := events.Event{Type: events.SendFinished, Attempt: send.Attempt, Send: send.Send, Status: events.StatusFailed, Retryable: true}
	if w.now.Before(c.down) {
		return result
	}
	switch way := w.pick(ways, 4); way {
	case rateLimited:
		result.RetryAfter, c.down = 30, w.now.Add(30*time.Second)
	case outage:
		// The long one makes a long history, so it takes a deviation of its own.
		c.down = w.now.Add([]time.Duration{10 * time.Second, 70 * time.Minute}[w.pick(2, 20)])
	case refusedForGood:
		result.Retryable, w.seen.refused = false, true
	case lostUnheard:
		result.Status, result.Retryable = events.StatusUnknown, false
	default:
		if result.Status, result.Retryable = events.StatusDelivered, false; way == arrivesUnheard {
			result.Status = events.StatusUnknown
		}
		w.tell("chat: %s", send.Text)
		c.remove(send.Replaces)
		c.posts = append(c.posts, p)
	}
	w.seen.unheard = w.seen.unheard || result.Status == events.StatusUnknown
	return result
}
