package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/server/internal/partition"
	"github.com/turnkeeper/turnkeeper/store"
)

const (
	// followEvery is how often a follower looks for new commits unasked.
	followEvery = 100 * time.Millisecond
	retryEvery  = 200 * time.Millisecond
	// flushEvery lets most short turns reach the index in one write.
	flushEvery = 250 * time.Millisecond
	// At flushDirty changed turns a flush starts early, and at maxDirty
	// requests wait for the index.
	flushDirty, maxDirty = 2048, 8192
	// cachedTurns and residentTurns are shared among the partitions.
	cachedTurns, residentTurns = 1024, 8192
	// maxIdle bounds a sleep, so that a step of the clock is noticed.
	maxIdle = time.Second
)

// runner is the goroutine that drives one partition.
type runner struct {
	engine *Engine
	log    *store.Log
	logger *zap.Logger
	queue  queue
	tail   tail
	roster roster
	// startSeq is where the log ended when the engine started.
	startSeq uint64

	owned  atomic.Bool
	status atomic.Pointer[status]
	// Readers raise these to the commit that the partition, or the index, must reach.
	wantSeq, wantIndexed atomic.Uint64

	// folded counts the bytes of the commits seen since the start.
	folded      atomic.Int64
	upkeepFault atomic.Pointer[error]

	// The rest belongs to the goroutine.
	p                    *partition.Partition
	logFault, indexFault error
	// flushed delivers the result of the batch being written. It is nil if none is.
	flushed               chan error
	nextFollow, nextFlush time.Time
	live                  liveSubject
	appendBegan           time.Time
	// parked holds, by session, the jobs behind one whose turns are being read.
	parked map[string][]partition.Job
	// readingAhead is true while turns are being read for their timers.
	readingAhead  bool
	nextReadAhead time.Time
}

// status is what other goroutines may know of a partition.
type status struct {
	seq, indexed uint64
	horizon      store.Horizon
	live         int
	leading      bool
	fault        error
}

func newRunner(e *Engine, log *store.Log) *runner {
	return &runner{
		engine: e, log: log, logger: e.c.Log.With(zap.Int("partition", log.Partition)),
		queue: queue{wake: make(chan struct{}, 1), limit: max(queueBytes/len(e.store.Logs), minQueueBytes)},
		tail:  tail{limit: tailBytes / len(e.store.Logs)}, roster: roster{workers: map[string]silence{}},
		parked: map[string][]partition.Job{},
	}
}

func (r *runner) submit(job partition.Job) {
	var err error
	if s := r.status.Load(); s.fault != nil && !s.leading {
		err = partition.Unavailable(s.fault)
	} else {
		err = r.queue.push(job)
	}
	if err != nil {
		job.Done(partition.Result{}, err)
	}
}

func (r *runner) own(owned bool) {
	r.owned.Store(owned)
	nudge(r.queue.wake)
}

func (r *runner) run() {
	ctx := r.engine.ctx
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		// A reader has seen a later commit, so another instance is writing.
		if r.p.Leading() && (r.wantSeq.Load() > r.p.Seq() || !r.owned.Load() && r.queue.len() == 0) {
			r.p.StepDown()
		}
		if r.p.Leading() {
			r.lead(ctx)
		} else {
			r.follow(ctx)
		}
		reads, last := r.queue.popReads()
		for _, read := range reads {
			read(r.p)
		}
		if last {
			r.stop(ctx)
			return
		}
		r.tendIndex(ctx)
		r.report()
		if r.queue.len() > 0 && !r.congested() {
			continue
		}
		timer.Reset(r.idle())
		select {
		case <-r.queue.wake:
		case <-timer.C:
		case err := <-r.flushed:
			r.finishFlush(err)
		}
	}
}

// lead commits whatever has queued. It never waits for more: requests gather by
// themselves while the commit before is being synced.
func (r *runner) lead(ctx context.Context) {
	if r.p.Dirty() >= maxDirty && r.indexFault != nil {
		r.refuse(partition.Unavailable(r.indexFault))
	}
	now := r.engine.clock.now()
	for n := r.queue.len(); n > 0 && !r.p.Full() && !r.congested(); n-- {
		r.admit(ctx, now, r.queue.pop())
	}
	// If requests fill a commit, timers get one of their own, so load never starves them.
	if r.p.Full() {
		r.commit(ctx, now)
	}
	if r.p.Leading() {
		r.p.LoseWorkers(r.roster.lost(r.p.Workers()))
		r.p.Fire(ctx, now)
		r.commit(ctx, now)
		r.readAhead(ctx, now)
	}
}

func (r *runner) commit(ctx context.Context, now time.Time) {
	r.appendBegan = time.Now()
	r.setLogFault(r.p.Commit(ctx, now))
}

// congested is true while too many turns wait for the batch being written. That
// holds up requests, which add turns to memory, and never timers or reads.
func (r *runner) congested() bool { return r.flushed != nil && r.p.Dirty() >= maxDirty }

// follow takes one step towards the end of the log, and leads from there if this
// instance owns the partition.
func (r *runner) follow(ctx context.Context) {
	owned := r.owned.Load()
	urgent := r.logFault == nil && (owned || r.wantSeq.Load() > r.p.Seq())
	if r.congested() {
		r.awaitFlush()
	} else if urgent || time.Now().After(r.nextFollow) {
		atEnd, err := r.p.Follow(ctx)
		if r.appendBegan = time.Now(); atEnd && owned {
			r.roster.restart()
			err = r.p.Lead(ctx, r.engine.clock.now())
		}
		if r.setLogFault(err); err == nil && atEnd {
			r.nextFollow = time.Now().Add(followEvery)
		}
	}
	switch {
	case r.p.Leading():
	case r.logFault != nil:
		r.refuse(partition.Unavailable(r.logFault))
	case !r.owned.Load():
		r.refuse(errNoOwner(r.log.Partition))
	}
}

func (r *runner) refuse(err error) {
	for n := r.queue.len(); n > 0; n-- {
		r.queue.pop().Done(partition.Result{}, err)
	}
}

// setLogFault logs when the log starts and stops failing.
func (r *runner) setLogFault(err error) {
	if errors.Is(err, store.ErrFenced) {
		r.logger.Warn("another instance wrote to the partition; catching up")
		err = nil
	}
	switch {
	case err != nil && (r.logFault == nil || errors.Is(err, partition.ErrDamage) != errors.Is(r.logFault, partition.ErrDamage)):
		r.logger.Error("the log has failed; refusing requests until it works again", zap.Error(err))
	case err == nil && r.logFault != nil:
		r.logger.Info("the log works again")
	}
	if r.logFault = err; err != nil {
		r.nextFollow = time.Now().Add(retryEvery)
	}
}

// tendIndex starts a batch when one is due.
func (r *runner) tendIndex(ctx context.Context) {
	if len(r.flushed) > 0 {
		r.awaitFlush()
	}
	urgent := r.indexFault == nil && (r.p.Dirty() >= flushDirty || r.p.Indexed() < min(r.wantIndexed.Load(), r.p.Seq()))
	if r.flushed == nil && r.p.Stale() && (urgent || time.Now().After(r.nextFlush)) {
		r.startFlush(ctx)
	}
}

func (r *runner) startFlush(ctx context.Context) {
	r.nextFlush = time.Now().Add(flushEvery)
	batch, err := r.p.Flush(ctx)
	if err != nil {
		r.setIndexFault(err)
		return
	}
	flushed := make(chan error, 1)
	r.flushed = flushed
	go func() { flushed <- r.engine.index.Write(batch) }()
}

func (r *runner) awaitFlush() {
	if r.flushed != nil {
		r.finishFlush(<-r.flushed)
	}
}

func (r *runner) finishFlush(err error) {
	r.flushed = nil
	r.p.Flushed(err)
	r.setIndexFault(err)
}

func (r *runner) setIndexFault(err error) {
	if err != nil {
		err = fmt.Errorf("update the index: %w", err)
		if r.indexFault == nil {
			r.logger.Error("the index is falling behind", zap.Error(err))
		}
	}
	r.indexFault = err
}

// idle returns how long there is nothing to do unasked.
func (r *runner) idle() time.Duration {
	wait := maxIdle
	if due, ok := r.p.NextTimer(); ok {
		wait = min(wait, due.Sub(r.engine.clock.now()))
	}
	if r.p.Leading() && r.p.Live() > residentTurns/len(r.engine.runners) {
		wait = min(wait, aheadEvery)
	}
	if !r.p.Leading() {
		wait = min(wait, time.Until(r.nextFollow))
	}
	if r.flushed == nil && r.p.Stale() {
		wait = min(wait, time.Until(r.nextFlush))
	}
	return wait
}

func (r *runner) stop(ctx context.Context) {
	r.p.StepDown()
	r.report()
	if r.awaitFlush(); r.p.Stale() {
		r.startFlush(ctx)
		r.awaitFlush()
	}
}

// report publishes the partition's status, if it has changed.
func (r *runner) report() {
	s := status{r.p.Seq(), r.p.Indexed(), r.p.Horizon(), r.p.Live(), r.p.Leading(), cmp.Or(r.logFault, r.indexFault)}
	if old := r.status.Load(); old == nil || old.seq != s.seq || old.indexed != s.indexed || old.leading != s.leading ||
		old.live != s.live || old.fault != nil || s.fault != nil {
		r.status.Store(new(s))
		r.engine.advanced.raise()
	}
}
