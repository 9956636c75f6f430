package client

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// queue holds one session's unanswered events, those in flight first. It exists,
// with one goroutine to drain it, only while it has any. Client.mu guards it.
type queue struct {
	session string
	items   []*item
	// late is true from when a caller gave up on an answer until one comes.
	late bool
}

// item is one encoded event.
type item struct {
	key    events.Key
	of     events.Type
	line   []byte
	waiter *waiter
	// flushes are closed once this item and all before it are gone.
	flushes []chan struct{}
}

func (q *queue) flushed() <-chan struct{} {
	last, flush := q.items[len(q.items)-1], make(chan struct{})
	last.flushes = append(last.flushes, flush)
	return flush
}

// errShed drops an event of a turn whose start was dropped, and reported, before.
var errShed = fmt.Errorf("%w, so the whole turn is dropped", ErrBufferFull)

// enqueue queues the events together, and returns the drops that w did not take.
func (c *Client) enqueue(list []events.Event, w *waiter) (unclaimed []error) {
	items := make([]item, len(list))
	faults := make([]error, len(list))
	for i := range list {
		items[i] = item{key: list[i].Key(), of: list[i].Type, waiter: w}
		items[i].line, faults[i] = c.encode(&list[i])
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range items {
		it, err := &items[i], faults[i]
		if err == nil {
			err = c.admit(it)
		}
		if err != nil {
			dropped := &DroppedError{it.key, it.of, err}
			taken := w.record(nil, dropped)
			if !taken && !errors.Is(err, errShed) {
				unclaimed = append(unclaimed, dropped)
			}
			continue
		}
		if c.dispatcher != nil {
			c.running.observe(&list[i])
		}
		c.push(it)
	}
	return unclaimed
}

// usualFields is room for an event's JSON apart from its text and meta.
const usualFields = 256

func (c *Client) encode(e *events.Event) ([]byte, error) {
	// The service checks everything else, but the session is part of the subject.
	if e.Session == "" || len(e.Session) > events.MaxIDBytes {
		return nil, events.Errorf(events.ErrInvalidEvent, `field "session" must have 1 to %d bytes`, events.MaxIDBytes)
	}
	if e.Type == events.TurnStarted && e.Runtime == "" {
		named := *e
		named.Runtime, e = c.opts.Runtime, &named
	}
	line, err := events.Record{Event: e}.AppendJSON(make([]byte, 0, usualFields+len(e.Text)+len(e.Meta)))
	if err != nil {
		return nil, events.Errorf(events.ErrInvalidEvent, "%v", err)
	}
	if len(line) >= events.MaxRequestBytes {
		return nil, events.Errorf(events.ErrTooLarge, "the event has %d bytes; the limit is %d", len(line), events.MaxRequestBytes)
	}
	return line, nil
}

// admit keeps the buffer within its bound. A turn with a hole in it could be
// judged wrongly, so whole turns are shed well before single events are.
func (c *Client) admit(it *item) error {
	size, starts := c.buffered+len(it.line), it.of == events.TurnStarted
	switch {
	case c.closed:
		return ErrClosed
	case starts && size > c.opts.MaxBuffered/4*3:
		c.shed.Add(it.key, struct{}{})
		return ErrBufferFull
	case starts:
		c.shed.Remove(it.key)
	case c.shed.Contains(it.key):
		return errShed
	case size > c.opts.MaxBuffered:
		return ErrBufferFull
	}
	return nil
}

func (c *Client) push(it *item) {
	q := c.queues[it.key.Session]
	if q == nil {
		q = &queue{session: it.key.Session}
		c.queues[q.session] = q
		c.work(func() { c.drain(q) })
	}
	if reply, ok := c.ownReplies.Peek(it.key); ok {
		reply.overtaken = true
	}
	q.items = append(q.items, it)
	c.buffered += len(it.line)
}

// drain sends a queue's events until none is left.
func (c *Client) drain(q *queue) {
	subject := c.opts.Subjects.Submit(q.session)
	most := math.MaxInt32
	for more := true; more; {
		var (
			answer events.Answer
			sent   int
		)
		err := c.persist(c.ctx, func() error {
			var body []byte
			body, sent = c.batch(q, most)
			err := c.link.request(c.ctx, subject, body, submitTimeout, &answer)
			c.outage.observe(err)
			return err
		})
		if err == nil {
			c.noteOwnReplies(q, sent, &answer)
			// Decisions first: whoever waits must find a released attempt stopped.
			c.receive(answer.Decisions)
			more = c.finish(q, 0, sent, &answer, nil)
			most = min(most, math.MaxInt32/2) * 2
			continue
		}
		// A refusal stores nothing. Smaller requests find an event that it does
		// not name, and keep a run of bad events from costing a full one each.
		most = max(1, sent/2)
		refusal, refused := errors.AsType[*events.Error](err)
		switch {
		case !refused:
			more = c.finish(q, 0, sent, nil, err)
		case refusal.Event >= 1 && refusal.Event <= sent:
			more = c.finish(q, refusal.Event-1, refusal.Event, nil, err)
		case sent == 1:
			more = c.finish(q, 0, 1, nil, err)
		}
	}
}

// batch returns as many of the first events as fit in a request, and their count.
func (c *Client) batch(q *queue, most int) ([]byte, int) {
	c.mu.Lock()
	items := q.items[:min(most, len(q.items))] // Only the caller removes any.
	c.mu.Unlock()
	if len(items) == 1 {
		return items[0].line, 1
	}
	size, limit := 0, c.link.maxRequest()
	for i, it := range items {
		if i > 0 && size+len(it.line)+1 > limit {
			items = items[:i]
			break
		}
		size += len(it.line) + 1
	}
	body := make([]byte, 0, size)
	for _, it := range items {
		body = append(append(body, it.line...), '\n')
	}
	return body, len(items)
}

// finish removes items[from:to], answered or dropped for cause, and reports
// whether any are left.
func (c *Client) finish(q *queue, from, to int, answer *events.Answer, cause error) bool {
	var unclaimed []error
	c.mu.Lock()
	q.late = false
	for _, it := range q.items[from:to] {
		c.buffered -= len(it.line)
		var dropped error
		if cause != nil {
			dropped = &DroppedError{it.key, it.of, cause}
		}
		taken := it.waiter.record(answer, dropped)
		if !taken && dropped != nil && !c.closed {
			unclaimed = append(unclaimed, dropped)
		}
	}
	c.mu.Unlock()
	// Before the items go, so that a Flush returns only after their drops are reported.
	for _, dropped := range unclaimed {
		c.opts.OnError(dropped)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, it := range q.items[from:to] {
		if from > 0 {
			before := q.items[from-1]
			before.flushes = append(before.flushes, it.flushes...)
			continue
		}
		for _, flush := range it.flushes {
			close(flush)
		}
	}
	q.items = slices.Delete(q.items, from, to)
	if len(q.items) == 0 {
		delete(c.queues, q.session)
	}
	return len(q.items) > 0
}
