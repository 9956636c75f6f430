package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/index"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
	"github.com/turnkeeper/turnkeeper/store"
)

const (
	// jobLoads bounds the turns being read from the log for jobs. Queries have a
	// bound of their own, so that they never hold up a claim.
	jobLoads = 16
	// A turn is read aheadBy before its timer, in rounds of at most aheadTurns.
	aheadBy    = time.Second
	aheadEvery = 100 * time.Millisecond
	aheadTurns = 8192
)

// admit adds a job to the draft, unless its turns have to be read from the log.
// That happens on another goroutine. The job waits, and so do the later ones of
// its session, which keeps their order.
func (r *runner) admit(ctx context.Context, now time.Time, job partition.Job) {
	session := job.Session()
	if waiting, ok := r.parked[session]; ok {
		r.parked[session] = append(waiting, job)
		r.queue.hold(&job)
		return
	}
	refs := r.p.Needs(&job)
	if len(refs) == 0 {
		r.p.Do(ctx, now, job)
		return
	}
	r.park(ctx, job, refs)
}

func (r *runner) park(ctx context.Context, job partition.Job, refs []index.Ref) {
	r.parked[job.Session()] = nil
	r.queue.hold(&job)
	r.engine.running.Go(func() {
		err := r.engine.jobLoads.Acquire(ctx, 1)
		if err == nil {
			err = job.Load(ctx, r.fetch, refs)
			r.engine.jobLoads.Release(1)
		}
		r.queue.pushCall(func(*partition.Partition) { r.unpark(job, err) })
	})
}

// unpark puts a session's jobs back at the front of the queue.
func (r *runner) unpark(job partition.Job, err error) {
	jobs := append([]partition.Job{job}, r.parked[job.Session()]...)
	delete(r.parked, job.Session())
	r.queue.restore(jobs)
	// The later jobs fail too, or they would overtake this one's retry.
	for i := 0; err != nil && i < len(jobs); i++ {
		r.queue.pop().Done(partition.Result{}, partition.Unavailable(err))
	}
}

// readAhead has the turns whose timers are near read on another goroutine. Any
// that it misses, the runner reads by itself.
func (r *runner) readAhead(ctx context.Context, now time.Time) {
	if r.readingAhead || now.Before(r.nextReadAhead) {
		return
	}
	refs := r.p.Upcoming(now.Add(aheadBy), aheadTurns)
	r.readingAhead, r.nextReadAhead = len(refs) > 0, now.Add(aheadEvery)
	if !r.readingAhead {
		return
	}
	r.engine.running.Go(func() {
		// Turns that began together share their blocks.
		slices.SortFunc(refs, func(a, b index.Ref) int { return cmp.Compare(a.ID, b.ID) })
		var job partition.Job
		_ = job.Load(ctx, r.fetch, refs) // The runner meets the same fault, and reports it.
		r.queue.pushCall(func(p *partition.Partition) {
			p.Adopt(&job)
			r.readingAhead = false
		})
	})
}

// fetch is a [partition.Source] that takes the latest commits from memory.
func (r *runner) fetch(ctx context.Context, seqs []uint64) iter.Seq2[*store.Commit, error] {
	return func(yield func(*store.Commit, error) bool) {
		var recent []*store.Commit
		for _, seq := range slices.Backward(seqs) {
			c := r.tail.get(seq)
			if c == nil {
				break
			}
			recent = append(recent, c)
		}
		for c, err := range r.log.Fetch(ctx, seqs[:len(seqs)-len(recent)]) {
			if !yield(c, err) || err != nil && !store.IsLost(err) {
				return
			}
		}
		for _, c := range slices.Backward(recent) {
			if !yield(c, nil) {
				return
			}
		}
	}
}

// view completes a reading, from the index if that has all of the turn.
func (e *Engine) view(ctx context.Context, reading partition.Reading) (events.Turn, error) {
	if reading.Turn != nil {
		return *reading.Turn, nil
	}
	if reading.Stored != nil {
		if t, whole, err := reading.Stored.View(); whole || err != nil {
			return t, err
		}
	}
	return e.viewFromLog(ctx, reading.Ref)
}

func (e *Engine) viewFromLog(ctx context.Context, ref index.Ref) (events.Turn, error) {
	if err := e.queryLoads.Acquire(ctx, 1); err != nil {
		return events.Turn{}, err
	}
	defer e.queryLoads.Release(1)
	return partition.View(ctx, e.runnerOf(ref.Key.Session).fetch, ref)
}

// listedViews returns how one page of a list shows its turns: with their texts for
// as long as the log gives them, and otherwise as the index has them.
func (e *Engine) listedViews(ctx context.Context) func(*index.Stored) (events.Turn, error) {
	reachable := true
	return func(row *index.Stored) (events.Turn, error) {
		t, whole, err := row.View()
		if whole || err != nil || !reachable {
			return t, err
		}
		full, err := e.viewFromLog(ctx, row.Ref)
		if err == nil {
			return full, nil
		}
		reachable = errors.Is(err, events.ErrDamaged) || errors.Is(err, events.ErrNotFound)
		return t, nil
	}
}
