package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/page"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
	"github.com/turnkeeper/turnkeeper/store"
)

// forgetWait is how long one call of Forget waits for the files to be rewritten.
const forgetWait = 25 * time.Second

// Forget deletes every turn of a session, open ones too, and returns once they are
// in no file of the log or of this instance. Other instances clear their indexes
// as they follow the log. After an error the work goes on by itself, and calling
// again waits for it.
func (e *Engine) Forget(ctx context.Context, q events.ForgetRequest) (answer events.ForgetAnswer, err error) {
	if q.Session == "" {
		return answer, page.Invalid("session", "is missing")
	}
	ctx, cancel := context.WithTimeout(ctx, forgetWait)
	defer cancel()
	r := e.runnerOf(q.Session)
	for more := true; more && err == nil; {
		var deleted int
		deleted, more, err = r.deleteSome(ctx, q.Session)
		answer.Turns += deleted
	}
	if err == nil {
		err = r.awaitErasure(ctx, 0)
	}
	if err == nil {
		_, err = backoff.Retry(ctx, func() (any, error) { return nil, e.index.Tidy() }, backoff.WithBackOff(backoff.NewConstantBackOff(retryEvery)))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = events.Errorf(events.ErrUnavailable, "the session is still being erased; ask again to wait for that")
	}
	return answer, codedRead(err)
}

// deleteSome deletes as many of a session's turns as one job takes.
func (r *runner) deleteSome(ctx context.Context, session string) (deleted int, more bool, err error) {
	if err := r.awaitErasure(ctx, partition.MaxErasing); err != nil {
		return 0, false, err
	}
	keys, err := r.engine.index.Session(ctx, session, partition.MaxDeletions)
	if err != nil || len(keys) == 0 {
		return 0, false, err
	}
	result, err := run(ctx, func(job partition.Job) { r.engine.route(session, job) }, partition.Job{Upkeep: &partition.Upkeep{Forget: keys}})
	return result.Deleted, len(keys) == partition.MaxDeletions, err
}

// awaitErasure waits until the index has every commit so far, and at most limit of
// those have turns that are yet to be erased.
func (r *runner) awaitErasure(ctx context.Context, limit int) error {
	last, err := r.catchUp(ctx)
	if err == nil {
		err = r.awaitIndex(ctx, last)
	}
	if err != nil {
		return err
	}
	erased := func() bool {
		waiting, _ := slices.BinarySearch(r.status.Load().horizon.Erasing, last+1)
		return waiting <= limit
	}
	err = r.engine.advanced.until(ctx, func() bool { return erased() || r.engine.closing.Load() })
	switch fault := r.upkeepFault.Load(); {
	case erased():
		return nil
	case err == nil:
		return errClosing
	case fault != nil && store.IsLost(*fault):
		return *fault
	case fault != nil:
		return events.Errorf(events.ErrUnavailable, "the session is deleted but not yet erased: %v", *fault)
	}
	return err
}
