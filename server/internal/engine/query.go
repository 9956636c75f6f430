package engine

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/page"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
	"github.com/turnkeeper/turnkeeper/store"
)

const (
	// readWait is how long a read waits for its partition.
	readWait = 5 * time.Second
	// listWait is how long a list waits for the index before it shows what is there.
	listWait = time.Second
)

// Turn returns a turn with every event that any instance has acknowledged.
func (e *Engine) Turn(ctx context.Context, key events.Key) (events.Turn, error) {
	reading, err := e.read(ctx, key, true)
	if err != nil {
		return events.Turn{}, coded(err)
	}
	t, err := e.view(ctx, reading)
	return t, coded(err)
}

// Log returns a page of a turn's records, as they are logged.
func (e *Engine) Log(ctx context.Context, q events.LogQuery) (events.LogPage, error) {
	result, err := e.logPage(ctx, q)
	if store.IsLost(err) {
		err = partition.Damaged(q.Key)
	}
	return result, coded(err)
}

func (e *Engine) logPage(ctx context.Context, q events.LogQuery) (events.LogPage, error) {
	out, err := newRecordPage(q.Paging)
	if err != nil {
		return events.LogPage{}, err
	}
	var at place
	if err := page.Log.Parse(q.Cursor, &at.seq, &at.line); err != nil {
		return events.LogPage{}, err
	}
	row, err := e.read(ctx, q.Key, false)
	if err != nil {
		return events.LogPage{}, err
	}
	from, _ := slices.BinarySearch(row.Commits, uint64(at.seq))
	for c, err := range e.runnerOf(q.Session).fetch(ctx, row.Commits[from:]) {
		if err != nil {
			return events.LogPage{}, err
		}
		whole, err := at.read(c, func(entry *store.Entry) bool { return entry.Key == q.Key }, out.take)
		if !whole {
			return events.LogPage{Records: out.records, Next: page.Log.Cursor(at.seq, at.line)}, err
		}
	}
	return events.LogPage{Records: out.records}, nil
}

// recordPage gathers records from commits.
type recordPage struct {
	budget  *page.Budget
	records []events.Record
	decoder events.Decoder
}

func newRecordPage(p events.Paging) (*recordPage, error) {
	budget, err := page.NewBudget(p)
	return &recordPage{budget: budget, records: []events.Record{}}, err
}

func (p *recordPage) take(_ *store.Entry, line []byte) (bool, error) {
	if !p.budget.Take(len(line)) {
		return false, nil
	}
	r, err := store.Decode(&p.decoder, line)
	if err != nil {
		return false, err
	}
	p.records = append(p.records, r)
	return true, nil
}

// read returns a turn with every commit acknowledged so far.
func (e *Engine) read(ctx context.Context, key events.Key, view bool) (partition.Reading, error) {
	switch {
	case key.Session == "":
		return partition.Reading{}, page.Invalid("session", "is missing")
	case key.Turn == "":
		return partition.Reading{}, page.Invalid("turn", "is missing")
	}
	ctx, cancel := context.WithTimeout(ctx, readWait)
	defer cancel()
	if _, err := e.runnerOf(key.Session).catchUp(ctx); err != nil {
		return partition.Reading{}, err
	}
	return e.readLocal(ctx, key, view)
}

// readLocal asks a turn's partition as it is on this instance, between two of its commits.
func (e *Engine) readLocal(ctx context.Context, key events.Key, view bool) (partition.Reading, error) {
	var row partition.Reading
	done := make(chan error, 1)
	err := e.runnerOf(key.Session).queue.pushRead(func(p *partition.Partition) {
		var err error
		row, err = p.Read(key, view)
		done <- err
	})
	if err != nil {
		return partition.Reading{}, err
	}
	select {
	case err := <-done:
		return row, err
	case <-ctx.Done():
		return partition.Reading{}, ctx.Err()
	}
}

// catchUp waits until the partition holds every commit acknowledged so far, and
// returns the last. Where the log is shared, even an owner has to ask the log:
// it may have been replaced without knowing.
func (r *runner) catchUp(ctx context.Context) (uint64, error) {
	if !r.engine.c.Shared {
		return r.status.Load().seq, nil
	}
	last, err := r.log.Last(ctx)
	if err != nil {
		return 0, err
	}
	return last, r.await(ctx, &r.wantSeq, last, func(s *status) uint64 { return s.seq })
}

func (r *runner) awaitIndex(ctx context.Context, seq uint64) error {
	return r.await(ctx, &r.wantIndexed, seq, func(s *status) uint64 { return s.indexed })
}

// await asks the runner for a commit, and waits until it has reached it.
func (r *runner) await(ctx context.Context, want *atomic.Uint64, seq uint64, reached func(*status) uint64) error {
	done := func() bool { return reached(r.status.Load()) >= seq }
	if done() {
		return nil
	}
	for old := want.Load(); old < seq && !want.CompareAndSwap(old, seq); {
		old = want.Load()
	}
	nudge(r.queue.wake)
	err := r.engine.advanced.until(ctx, func() bool { return done() || r.engine.closing.Load() })
	switch fault := r.status.Load().fault; {
	case done():
		return nil
	case err == nil:
		return errClosing
	case fault != nil:
		return fault
	}
	return err
}

// catchUp waits until the partitions that hold a session, or all of them, have
// every commit acknowledged so far, and if indexed is true until the index has too.
func (e *Engine) catchUp(ctx context.Context, session string, indexed bool, wait time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	var group errgroup.Group
	for _, r := range e.runnersOf(session) {
		group.Go(func() error {
			last, err := r.catchUp(ctx)
			if err != nil || !indexed {
				return err
			}
			return r.awaitIndex(ctx, last)
		})
	}
	return group.Wait()
}

func (e *Engine) runnersOf(session string) []*runner {
	if session == "" {
		return e.runners
	}
	return []*runner{e.runnerOf(session)}
}

// Turns lists turns, newest first. While the log is out of reach it shows what
// the index has.
func (e *Engine) Turns(ctx context.Context, q events.TurnsQuery) (events.TurnsPage, error) {
	_ = e.catchUp(ctx, q.Session, true, listWait)
	result, err := e.index.List(ctx, q, e.listedViews(ctx))
	return result, coded(err)
}

// Counts totals the turns that [Engine.Turns] would list.
func (e *Engine) Counts(ctx context.Context, q events.CountsQuery) (events.Counts, error) {
	_ = e.catchUp(ctx, q.Session, true, listWait)
	result, err := e.index.Counts(ctx, q)
	return result, coded(err)
}

// Pending lists the decisions that runtimes have yet to act on. It is never
// stale, since clients count on it for what they missed before they subscribed.
func (e *Engine) Pending(ctx context.Context, q events.PendingQuery) (events.DecisionsPage, error) {
	if err := e.catchUp(ctx, q.Session, true, readWait); err != nil {
		return events.DecisionsPage{}, coded(err)
	}
	result, err := e.index.Pending(ctx, q)
	return result, coded(err)
}

// coded leaves a refusal as it is. Anything else is a failure of the log or the index.
func coded(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*events.Error](err); ok {
		return refusal
	}
	return partition.Unavailable(err)
}
