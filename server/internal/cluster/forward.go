package cluster

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
)

const (
	// forwardWait is how long an owner has to answer.
	forwardWait = 3 * time.Second
	maxCalls    = 16 << 10
)

// Each of these failures of [Member.Forward] is safe to try again.
var (
	errOwnerGone   = errors.New("the partition's owner has gone")
	errOwnerSilent = errors.New("the partition's owner did not answer")
	errLeft        = errors.New("this instance is stopping")
	errTooMany     = events.Errorf(events.ErrOverloaded, "too many requests are waiting for other instances; it is safe to try again after a pause")
)

// NoOwner is the error for a partition that is between owners.
func NoOwner(partition int) error { return fmt.Errorf("partition %d has no owner just now", partition) }

// Forward sends a request to a partition's owner, and calls done once. It does
// not block. One connection carries all requests, so they arrive in order.
//
// Requests and answers travel compressed with S2, since a request that fitted in
// one NATS message can outgrow it when it is encoded again.
func (m *Member) Forward(partition int, request []byte, done func(answer []byte, err error)) {
	owner := m.owner(partition)
	if owner == "" || !m.c.Conn.IsConnected() {
		done(nil, NoOwner(partition))
		return
	}
	id, err := m.calls.add(done)
	if err != nil {
		done(nil, err)
		return
	}
	subject, reply := m.subject(owner, "job."+strconv.Itoa(partition)), m.subject(m.id, "answer."+strconv.FormatUint(id, 10))
	if err := m.c.Conn.PublishRequest(subject, reply, s2.Encode(nil, request)); err != nil {
		m.calls.finish(id, nil, err)
	}
}

// serve passes a forwarded request to the host. It is never forwarded again.
func (m *Member) serve(msg *nats.Msg) {
	n, badSubject := lastNumber(msg.Subject)
	request, badBody := s2.Decode(nil, msg.Data)
	if badSubject != nil || badBody != nil || n >= uint64(m.c.Partitions) {
		_ = msg.Respond(nil) // If this is lost, the sender's wait runs out.
		return
	}
	m.c.Host.Serve(int(n), request, func(answer []byte) error { return msg.Respond(s2.Encode(nil, answer)) })
}

func (m *Member) answered(msg *nats.Msg) {
	id, err := lastNumber(msg.Subject)
	if err != nil {
		return
	}
	answer, err := s2.Decode(nil, msg.Data)
	if err != nil { // NATS sends an empty message if nobody listens.
		err = errOwnerGone
	}
	m.calls.finish(id, answer, err)
}

func lastNumber(subject string) (uint64, error) {
	return strconv.ParseUint(subject[strings.LastIndexByte(subject, '.')+1:], 10, 64)
}

// calls holds the forwarded requests that wait for an answer.
type calls struct {
	mu      sync.Mutex
	last    uint64
	waiting map[uint64]call
	closed  bool
	open    sync.WaitGroup
}

type call struct {
	done func([]byte, error)
	sent time.Time
}

func (c *calls) add(done func([]byte, error)) (uint64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
		return 0, errLeft
	case len(c.waiting) >= maxCalls:
		return 0, errTooMany
	}
	c.last++
	c.waiting[c.last] = call{done, time.Now()}
	c.open.Add(1)
	return c.last, nil
}

func (c *calls) finish(id uint64, answer []byte, err error) {
	c.mu.Lock()
	call, ok := c.waiting[id]
	delete(c.waiting, id)
	c.mu.Unlock()
	if ok {
		call.done(answer, err)
		c.open.Done()
	}
}

// expire fails the calls sent by a time.
func (c *calls) expire(sentBy time.Time) {
	var late []uint64
	c.mu.Lock()
	for id, call := range c.waiting {
		if !call.sent.After(sentBy) {
			late = append(late, id)
		}
	}
	c.mu.Unlock()
	for _, id := range late {
		c.finish(id, nil, errOwnerSilent)
	}
}

// drain refuses new calls and waits for the rest, which fail when ctx ends.
func (c *calls) drain(ctx context.Context) {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	defer context.AfterFunc(ctx, func() { c.expire(time.Now()) })()
	c.open.Wait()
}
