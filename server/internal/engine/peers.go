package engine

import (
	"errors"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/internal/cluster"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
	"github.com/turnkeeper/turnkeeper/store"
)

// outcome is how the answer to a forwarded job travels.
type outcome struct {
	Result partition.Result `json:"result"`
	Error  *events.Error    `json:"error,omitzero"`
}

var answerTooLarge, _ = events.Marshal(outcome{
	Error: events.Errorf(events.ErrTooLarge, "the events are stored, but their answer is too large to send; query the turn"),
})

// join makes the engine one of the instances that share the log.
func (e *Engine) join() (err error) {
	e.peers, err = cluster.Join(cluster.Config{
		Conn: e.c.Conn, Subjects: e.c.Subjects, Leases: e.store.State, Partitions: len(e.runners), Host: host{e}, Log: e.c.Log,
		Broadcasts: map[string]func([]byte){heartbeatTopic: e.relayedHeartbeat},
	})
	return err
}

// forward sends a job to a partition's owner.
func (e *Engine) forward(n int, job partition.Job) {
	done := job.Done // The job's events need not wait with it.
	request, err := events.Marshal(&job)
	if err != nil {
		done(partition.Result{}, coded(err))
		return
	}
	e.peers.Forward(n, request, func(answer []byte, err error) {
		var o outcome
		if err == nil {
			err = events.Unmarshal(answer, &o)
		}
		if o.Error != nil {
			err = o.Error
		}
		done(o.Result, coded(err))
	})
}

func errNoOwner(n int) *events.Error { return partition.Unavailable(cluster.NoOwner(n)) }

// host is the engine as a [cluster.Host].
type host struct{ *Engine }

func (h host) CanOwn(n int) bool {
	fault := h.runners[n].status.Load().fault
	return !errors.Is(fault, partition.ErrDamage) && !errors.Is(fault, store.ErrVersion)
}

func (h host) SetOwned(n int, owned bool) { h.runners[n].own(owned) }

func (h host) PeersChanged() {
	h.restartWorkerDeadlines() // Some workers may have been talking to an instance that went.
	h.advanced.raise()
}

func (h host) Serve(n int, request []byte, reply func([]byte) error) {
	job := partition.Job{Done: func(result partition.Result, err error) {
		o := outcome{Result: result}
		if err != nil {
			o.Error = events.AsError(err)
		}
		answer, err := events.Marshal(&o)
		if err == nil {
			err = reply(answer)
		}
		if err != nil {
			_ = reply(answerTooLarge) // If this is lost too, the sender's wait runs out.
		}
	}}
	err := events.Unmarshal(request, &job)
	switch {
	case err != nil:
		job.Done(partition.Result{}, partition.Unavailable(err))
	case !h.runners[n].owned.Load():
		job.Done(partition.Result{}, errNoOwner(n))
	default:
		h.runners[n].submit(job)
	}
}
