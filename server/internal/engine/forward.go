package engine

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
	"github.com/turnkeeper/turnkeeper/store"
)

const (
	// forwardWait is how long an owner has to answer.
	forwardWait = 3 * time.Second
	maxCalls    = 16 << 10
)

// outcome is how the answer to a forwarded job travels.
type outcome struct {
	Result partition.Result `json:"result"`
	Error  *events.Error    `json:"error,omitzero"`
}

// forward sends a job to a partition's owner. One connection carries them all,
// so they arrive in order.
func (p *peers) forward(n int, job partition.Job) {
	owner := p.owner(n)
	if owner == "" || !p.engine.c.Conn.IsConnected() {
		job.Done(partition.Result{}, errNoOwner(n))
		return
	}
	id, err := p.calls.add(job.Done)
	if err != nil {
		job.Done(partition.Result{}, err)
		return
	}
	data, err := pack(&job)
	if err == nil {
		err = p.engine.c.Conn.PublishRequest(p.subject(owner, "job."+strconv.Itoa(n)), p.subject(p.id, "answer."+strconv.FormatUint(id, 10)), data)
	}
	if err != nil {
		p.calls.finish(id, partition.Result{}, coded(err))
	}
}

// serve runs a forwarded job. It is never forwarded again.
func (p *peers) serve(m *nats.Msg) {
	job := partition.Job{Done: func(result partition.Result, err error) {
		o := outcome{Result: result}
		if err != nil {
			o.Error = events.AsError(err)
		}
		data, err := pack(&o)
		if err != nil {
			data, _ = pack(&outcome{Error: events.Errorf(events.ErrTooLarge, "the events are stored, but their answer is too large to send; query the turn")})
		}
		_ = m.Respond(data) // If this is lost, the sender's wait runs out.
	}}
	switch n, err := lastNumber(m.Subject), unpack(m.Data, &job); {
	case err != nil:
		job.Done(partition.Result{}, partition.Unavailable(err))
	case n >= uint64(len(p.engine.runners)) || !p.engine.runners[n].owned.Load():
		job.Done(partition.Result{}, errNoOwner(int(n)))
	default:
		p.engine.runners[n].submit(job)
	}
}

func (p *peers) answered(m *nats.Msg) {
	var o outcome
	switch id := lastNumber(m.Subject); {
	case unpack(m.Data, &o) != nil: // NATS says that nobody listens.
		p.calls.finish(id, o.Result, partition.Unavailable(errors.New("the partition's owner has gone")))
	case o.Error != nil:
		p.calls.finish(id, o.Result, o.Error)
	default:
		p.calls.finish(id, o.Result, nil)
	}
}

func lastNumber(subject string) uint64 {
	n, err := strconv.ParseUint(subject[strings.LastIndexByte(subject, '.')+1:], 10, 64)
	if err != nil {
		return math.MaxUint64
	}
	return n
}

func pack(v any) ([]byte, error) {
	data, err := events.Marshal(v)
	if err != nil {
		return nil, err
	}
	return store.Seal(nil, data)
}

func unpack(data []byte, v any) error {
	body, err := store.Unseal(data)
	if err != nil {
		return err
	}
	return events.Unmarshal(body, v)
}

// calls holds the forwarded jobs that wait for an answer.
type calls struct {
	mu      sync.Mutex
	last    uint64
	waiting map[uint64]call
	closed  bool
}

type call struct {
	done func(partition.Result, error)
	sent time.Time
}

func (c *calls) add(done func(partition.Result, error)) (uint64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
		return 0, errClosing
	case len(c.waiting) >= maxCalls:
		return 0, errOverloaded
	}
	c.last++
	c.waiting[c.last] = call{done, time.Now()}
	return c.last, nil
}

func (c *calls) len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.waiting)
}

func (c *calls) finish(id uint64, result partition.Result, err error) {
	c.mu.Lock()
	call, ok := c.waiting[id]
	delete(c.waiting, id)
	c.mu.Unlock()
	if ok {
		call.done(result, err)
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
		c.finish(id, partition.Result{}, partition.Unavailable(errors.New("the partition's owner did not answer")))
	}
}

func (c *calls) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.expire(time.Now())
}
