package engine

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/server/internal/partition"
	"github.com/turnkeeper/turnkeeper/store"
)

const (
	// Commits are archived once archiveBytes have gathered, and every archiveEvery
	// if they fill a block.
	archiveBytes = 4 << 20
	archiveEvery = 5 * time.Second
	// upkeepEvery is how often a partition is checked for upkeep that is due.
	upkeepEvery = 200 * time.Millisecond
	// upkeepRetry spaces out upkeep that fails, and tidyEvery that of the index.
	upkeepRetry = 2 * time.Second
	tidyEvery   = time.Second
	// maxRetainPause bounds how long a turn outstays its time. Each round may
	// rewrite a volume, so rounds are few.
	maxRetainPause = 10 * time.Minute
)

// upkeep is the goroutine that archives, expires and erases for a partition while
// this instance leads it.
type upkeep struct {
	*runner
	keeper partition.Keeper
	// archivedAt is what folded was at the last archiving, and -1 before the first.
	archivedAt              int64
	nextArchive, nextRetain time.Time
	// backlog is true if archiving stopped early.
	backlog bool
}

func (r *runner) keepUp(ctx context.Context) {
	u := &upkeep{runner: r, archivedAt: -1, keeper: partition.Keeper{
		Log: r.log, Index: r.engine.index, AwaitIndex: r.awaitIndex, ScrubBytes: store.ScrubBytes,
		Do: func(ctx context.Context, job partition.Upkeep) (partition.Result, error) {
			return run(ctx, r.submit, partition.Job{Upkeep: &job})
		},
	}}
	for pause := upkeepEvery; sleep(ctx, pause); {
		pause = upkeepEvery
		if !r.status.Load().leading {
			u.archivedAt = -1
			continue
		}
		err := u.step(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			pause = upkeepRetry
		} else if u.backlog {
			pause = 0
		}
		u.setUpkeepFault(err)
	}
}

// step does what is due. Archiving goes on whatever happens to the rest.
func (u *upkeep) step(ctx context.Context) error {
	if err := u.engine.upkeeps.Acquire(ctx, 1); err != nil {
		return err
	}
	defer u.engine.upkeeps.Release(1)
	return errors.Join(u.expire(ctx), u.keeper.Erase(ctx, u.position()), u.archive(ctx))
}

func (u *upkeep) position() partition.Position {
	s := u.status.Load()
	return partition.Position{Seq: s.seq, Horizon: s.horizon}
}

func (u *upkeep) expire(ctx context.Context) error {
	age := u.engine.c.Retain
	if age == 0 || time.Now().Before(u.nextRetain) {
		return nil
	}
	more, err := u.keeper.Expire(ctx, u.engine.clock.now().Add(-age))
	if err == nil && !more {
		u.nextRetain = time.Now().Add(min(max(age/10, time.Second), maxRetainPause))
	}
	return err
}

func (u *upkeep) archive(ctx context.Context) error {
	u.backlog = false
	folded := u.folded.Load()
	gathered := folded - u.archivedAt
	if u.archivedAt >= 0 && gathered < archiveBytes && (gathered < int64(u.log.Sizes.Block) || time.Now().Before(u.nextArchive)) {
		return nil
	}
	// A long backlog, as after an upgrade, goes a step at a time between the other work.
	at := u.position()
	more, err := u.log.Archive(ctx, at.Horizon, at.Seq, 0)
	if u.archivedAt = -1; err == nil && !more {
		u.archivedAt, u.nextArchive = folded, time.Now().Add(archiveEvery)
	}
	u.backlog = more
	return err
}

// setUpkeepFault logs when upkeep starts and stops failing. Requests go on
// meanwhile, and the stream grows.
func (u *upkeep) setUpkeepFault(err error) {
	var fault *error
	if err != nil {
		fault = &err
	}
	switch before := u.upkeepFault.Swap(fault); {
	case fault != nil && before == nil:
		u.logger.Warn("old turns are not being archived or erased; trying again", zap.Error(err))
	case fault == nil && before != nil:
		u.logger.Info("archiving and erasing work again")
	}
}

// tidyIndex has the index give up what it no longer needs, until the engine stops.
func (e *Engine) tidyIndex() {
	for sleep(e.stopping, tidyEvery) {
		if err := e.index.Tidy(); err != nil {
			e.c.Log.Debug("the index was not tidied", zap.Error(err))
		}
	}
}

// run hands a job to submit, and waits for its result.
func run(ctx context.Context, submit func(partition.Job), job partition.Job) (partition.Result, error) {
	var result partition.Result
	done := make(chan error, 1)
	job.Done = func(r partition.Result, err error) {
		result = r
		done <- err
	}
	submit(job)
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return partition.Result{}, partition.Unavailable(ctx.Err())
	}
}
