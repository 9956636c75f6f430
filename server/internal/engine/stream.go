package engine

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/page"
	"github.com/turnkeeper/turnkeeper/store"
)

const (
	// scanBytes bounds what one page reads of a partition while it looks for its topic.
	scanBytes = 32 << 20
	// livePages is how many pages a second go to readers that wait for new records.
	// The more of them there are, the more records each gets at a time.
	livePages = 1000
	// busyFor is how long after a commit another is expected.
	busyFor = 100 * time.Millisecond
)

// readerLimits keep readers from taking what claims need. Runtimes depend on the
// decision feed, so it never queues behind the stream.
type readerLimits struct{ stream, feed limits }

type limits struct {
	live *rate.Limiter
	// scans is held while a reader fetches commits that the tail no longer has.
	scans *semaphore.Weighted
	// yields makes scans take only half of the time while the log is being written.
	yields bool
}

func newReaderLimits() readerLimits {
	scans := int64(max(runtime.GOMAXPROCS(0)/2, 1))
	return readerLimits{
		stream: limits{rate.NewLimiter(livePages, livePages/50), semaphore.NewWeighted(scans), true},
		feed:   limits{rate.NewLimiter(rate.Inf, 0), semaphore.NewWeighted(scans), false},
	}
}

// Stream reads the log from a cursor. It leaves out deleted turns, and those
// declared damaged.
func (e *Engine) Stream(ctx context.Context, q events.StreamQuery) (result events.StreamPage, err error) {
	lines, err := e.StreamLines(ctx, q, page.MaxBytes)
	if err == nil {
		err = events.Unmarshal(lines.AppendJSON(nil), &result)
	}
	return result, coded(err)
}

// StreamLines is [Engine.Stream] without the decoding, for at most about maxBytes.
func (e *Engine) StreamLines(ctx context.Context, q events.StreamQuery, maxBytes int) (page.Lines, error) {
	result, err := e.stream(ctx, q, maxBytes)
	return result, codedRead(err)
}

func codedRead(err error) error {
	if store.IsLost(err) {
		return events.Errorf(events.ErrDamaged, "%v; run turnkeeper verify", err)
	}
	return coded(err)
}

func (e *Engine) stream(ctx context.Context, q events.StreamQuery, maxBytes int) (page.Lines, error) {
	budget, err := page.NewBudget(q.Paging)
	if err = cmp.Or(checkWait(q.Wait), err); err != nil {
		return page.Lines{}, err
	}
	from, err := e.openCursor(ctx, page.Stream, q.Cursor, q.Session)
	if err != nil {
		return page.Lines{}, err
	}
	var lines []byte
	r := reader{engine: e, topic: topic{session: q.Session}, cursor: from, budget: budget, limits: e.readers.stream}
	r.take = func(_ *store.Entry, line []byte) (bool, error) {
		if len(lines) >= maxBytes || !budget.Take(len(line)) {
			return false, nil
		}
		lines = append(lines, line...)
		return true, nil
	}
	if err := r.read(ctx, time.Duration(q.Wait)); err != nil {
		return page.Lines{}, err
	}
	more := r.behind()
	from.firstPass = from.firstPass && more
	return page.Lines{Records: lines, Next: from.String(), More: more}, nil
}

func checkWait(wait events.Duration) error {
	if wait < 0 || time.Duration(wait) > events.MaxStreamWait {
		return page.Invalid("wait", "must be from 0s to %v", events.MaxStreamWait)
	}
	return nil
}

// reader fills one page with what follows a cursor.
type reader struct {
	engine *Engine
	topic  topic
	cursor *cursor
	// take draws on budget.
	take   taker
	budget *page.Budget
	limits limits
}

// read returns as soon as the page holds anything, or else after wait.
func (r *reader) read(ctx context.Context, wait time.Duration) error {
	e := r.engine
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for {
		if wait > 0 && r.behind() {
			_ = r.limits.live.Wait(waiting) // It fails if the wait is nearly over, and then there is no need.
		}
		if err := r.readPartitions(ctx); err != nil {
			return err
		}
		if !r.budget.Empty() {
			r.cursor.next = (r.cursor.next + 1) % int64(len(e.runners))
			return nil
		}
		if waiting.Err() != nil || e.closing.Load() {
			return nil
		}
		e.wakeups.wait(waiting, r.topic, r.cursor.places)
	}
}

func (r *reader) behind() bool {
	return slices.ContainsFunc(r.engine.runnersOf(r.topic.session), func(p *runner) bool {
		return r.cursor.places[p.log.Partition].before(p.status.Load().seq)
	})
}

func (r *reader) readPartitions(ctx context.Context) error {
	runners := r.engine.runnersOf(r.topic.session)
	for i := range runners {
		full, err := r.readPartition(ctx, runners[(int(r.cursor.next)+i)%len(runners)])
		if full || err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readPartition(ctx context.Context, p *runner) (full bool, err error) {
	s, at := p.status.Load(), &r.cursor.places[p.log.Partition]
	if r.cursor.firstPass && at.seq < int64(s.horizon.Floor) {
		*at = place{seq: int64(s.horizon.Floor)}
	}
	if err := r.checkKept(p, at); err != nil || !at.before(s.seq) {
		return false, err
	}
	if p.tail.get(uint64(at.seq)) == nil {
		endScan, err := r.beginScan(ctx)
		if err != nil {
			return false, err
		}
		defer endScan()
	}
	chosen, err := r.chooser(ctx, p, s)
	if err != nil {
		return false, err
	}
	scanned := 0
	for c, err := range p.commits(ctx, uint64(at.seq), s) {
		if err != nil {
			return false, cmp.Or(r.checkKept(p, at), err)
		}
		if c.Seq > uint64(at.seq) && !s.horizon.Lost.Contains(c.Seq-1) && !r.cursor.firstPass {
			return false, errPurged
		}
		whole, err := at.read(c, chosen, r.take)
		scanned += c.Size
		if !whole || scanned > scanBytes {
			return !whole, err
		}
	}
	*at = place{seq: int64(s.seq) + 1} // The last commits may have been passed over.
	return false, nil
}

// beginScan waits for the reader's turn to fetch from the log.
func (r *reader) beginScan(ctx context.Context) (end func(), err error) {
	scans := r.limits.scans
	if err := scans.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	began := time.Now()
	return func() {
		if r.limits.yields && slices.ContainsFunc(r.engine.runners, func(p *runner) bool { return p.tail.grewSince(began.Add(-busyFor)) }) {
			time.AfterFunc(min(time.Since(began), busyFor), func() { scans.Release(1) })
			return
		}
		scans.Release(1)
	}, nil
}

// chooser returns the test for the entries of a partition that the page may draw on.
func (r *reader) chooser(ctx context.Context, p *runner, s *status) (func(*store.Entry) bool, error) {
	refs, err := r.engine.index.Damaged(ctx, p.log.Partition)
	if err != nil {
		return nil, err
	}
	damaged := map[events.Key]bool{}
	for _, ref := range refs {
		damaged[ref.Key] = true
	}
	return func(e *store.Entry) bool {
		return (r.topic.session == "" || e.Key.Session == r.topic.session) && e.Kept(s.horizon) && !damaged[e.Key]
	}, nil
}

// commits yields the commits from one to the last of a status, from memory if
// the tail has them.
func (r *runner) commits(ctx context.Context, from uint64, s *status) iter.Seq2[*store.Commit, error] {
	return func(yield func(*store.Commit, error) bool) {
		for ; from <= s.seq; from++ {
			c := r.tail.get(from)
			if c == nil {
				r.log.Read(ctx, from, s.seq, s.horizon.Lost)(yield)
				return
			}
			if !yield(c, nil) {
				return
			}
		}
	}
}

// checkKept refuses a place that retention has passed, since records after it are
// gone. A first pass asks only for what is kept, so it goes on.
func (r *reader) checkKept(p *runner, at *place) error {
	if h := p.status.Load().horizon; !r.cursor.firstPass && uint64(max(at.seq, 1)) < max(h.Floor, h.Expired+1) {
		return errPurged
	}
	return nil
}
