package engine

import (
	"slices"
	"sync"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
)

const (
	// queueBytes bounds the memory of all partitions' queues, though each gets at
	// least minQueueBytes. It is some tenths of a second of work.
	queueBytes    = 16 << 20
	minQueueBytes = 4 << 20
	// recordBytes is about what a record takes up apart from its texts.
	recordBytes = 1 << 10
)

var errOverloaded = events.Errorf(events.ErrOverloaded, "too many requests are waiting; it is safe to try again after a pause")

// queue holds the jobs and reads that wait for a runner.
type queue struct {
	wake  chan struct{}
	limit int

	mu    sync.Mutex
	jobs  []partition.Job
	bytes int
	reads []func(*partition.Partition)
	// held counts the jobs that are out of the queue until their turns are read.
	held   int
	closed bool
}

func weight(job *partition.Job) int {
	size := recordBytes * (len(job.Events) + len(job.History))
	for i := range job.Events {
		size += texts(&job.Events[i])
	}
	for _, r := range job.History {
		if r.Event != nil {
			size += texts(r.Event)
		}
	}
	return size
}

func texts(e *events.Event) int {
	size := len(e.Text) + len(e.Error) + len(e.Meta) + len(e.Receipt)
	for key, value := range e.Labels {
		size += len(key) + len(value)
	}
	return size
}

// push takes a job of any size while there is room at all.
func (q *queue) push(job partition.Job) error {
	size := weight(&job)
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.closed:
		return errClosing
	case q.bytes >= q.limit:
		return errOverloaded
	}
	q.jobs, q.bytes = append(q.jobs, job), q.bytes+size
	nudge(q.wake)
	return nil
}

// pop is for the runner, which knows that a job is there.
func (q *queue) pop() (job partition.Job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	job, q.jobs[0] = q.jobs[0], job
	q.jobs, q.bytes = q.jobs[1:], q.bytes-weight(&job)
	return job
}

// hold goes on counting a job that was popped, until it is restored.
func (q *queue) hold(job *partition.Job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held, q.bytes = q.held+1, q.bytes+weight(job)
}

func (q *queue) restore(jobs []partition.Job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held, q.jobs = q.held-len(jobs), slices.Concat(jobs, q.jobs)
}

func (q *queue) len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.jobs)
}

func (q *queue) pushRead(read func(*partition.Partition)) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return errClosing
	}
	q.reads = append(q.reads, read)
	nudge(q.wake)
	return nil
}

// pushCall is pushRead for the end of a load, which a closed queue waits for.
func (q *queue) pushCall(call func(*partition.Partition)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.reads = append(q.reads, call)
	nudge(q.wake)
}

// popReads returns the waiting reads, and whether those are the last work of all.
func (q *queue) popReads() (reads []func(*partition.Partition), last bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	reads, q.reads = q.reads, nil
	return reads, q.closed && len(q.jobs)+q.held == 0
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	nudge(q.wake)
}
