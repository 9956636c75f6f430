package index

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/page"
)

// maxBuckets keeps an answer within one message.
const maxBuckets = 4000

// spans are the lengths of time that turns are tallied over, longest first. A
// count adds up whole spans, and reads single turns only at its ragged ends.
var spans = []int64{(24 * time.Hour).Microseconds(), time.Hour.Microseconds(), time.Minute.Microseconds()}

// tally names the turns of one class that started within one span.
type tally struct {
	span, started int64
	class         int
}

func roundDown(t, span int64) int64 { return t - (t%span+span)%span }

func (w *writer) count(class int, started int64, n int) {
	for _, span := range spans {
		w.tallies[tally{span, roundDown(started, span), class}] += n
	}
}

func (w *writer) saveTallies() {
	for t, n := range w.tallies {
		if n != 0 {
			w.exec("INSERT INTO tallies VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n", t.span, t.started, t.class, n)
		}
		if n < 0 {
			w.exec("DELETE FROM tallies WHERE span = ? AND started = ? AND class = ? AND n = 0", t.span, t.started, t.class)
		}
	}
}

// Counts totals the turns that a filter selects. Buckets start at whole
// multiples of the interval since 1970, UTC.
func (x *Index) Counts(ctx context.Context, q events.CountsQuery) (events.Counts, error) {
	interval := time.Duration(q.Interval)
	if interval != 0 && interval < time.Second {
		return events.Counts{}, page.Invalid("interval", "must be 1s or longer")
	}
	c := counter{interval: interval.Microseconds(), buckets: map[int64]*events.Bucket{}, totals: map[int]int{}}
	err := x.read(ctx, func(tx *sql.Tx) (err error) {
		if c.selection, err = x.selection(ctx, tx, q.Filter); err != nil {
			return err
		}
		return c.cover(ctx, tx, c.since, c.until, spans)
	})
	if err != nil {
		return events.Counts{}, err
	}
	return c.counts(), nil
}

type counter struct {
	*selection
	interval int64
	buckets  map[int64]*events.Bucket
	// totals maps a class to its turns.
	totals map[int]int
}

// cover counts a stretch of time with the longest spans that fit in it.
func (c *counter) cover(ctx context.Context, tx *sql.Tx, since, until int64, spans []int64) error {
	if since >= until {
		return nil
	}
	if len(spans) == 0 || !c.byClass {
		from, args := c.between(since, until)
		return c.add(ctx, tx, "count(*)", from, args)
	}
	span, shorter := spans[0], spans[1:]
	first, end := roundDown(since+span-1, span), roundDown(until, span)
	if first >= end || c.interval%span != 0 {
		return c.cover(ctx, tx, since, until, shorter)
	}
	from := "FROM tallies WHERE span = ? AND started >= ? AND started < ? AND +class IN " + c.chosen
	if err := c.add(ctx, tx, "sum(n)", from, []any{span, first, end}); err != nil {
		return err
	}
	if err := c.cover(ctx, tx, since, first, shorter); err != nil {
		return err
	}
	return c.cover(ctx, tx, end, until, shorter)
}

func (c *counter) add(ctx context.Context, tx *sql.Tx, sum, from string, args []any) error {
	query := "SELECT class, 0, " + sum + " " + from + " GROUP BY 1"
	if c.interval > 0 {
		query = fmt.Sprintf("SELECT class, started - (started %% %[1]d + %[1]d) %% %[1]d, %s %s GROUP BY 1, 2", c.interval, sum, from)
	}
	return each(ctx, tx, query, args, func(rows *sql.Rows) error {
		var (
			class, n int
			start    int64
		)
		if err := rows.Scan(&class, &start, &n); err != nil {
			return err
		}
		c.totals[class] += n
		if c.interval == 0 {
			return nil
		}
		b := c.buckets[start]
		if b == nil {
			if len(c.buckets) == maxBuckets {
				return page.Invalid("interval", "gives more than %d buckets; make it longer, or narrow since and until", maxBuckets)
			}
			b = &events.Bucket{Start: time.UnixMicro(start).UTC(), Outcomes: map[events.Outcome]int{}}
			c.buckets[start] = b
		}
		b.Turns += n
		of := &c.classes[class-1]
		if of.Outcome != "" {
			b.Outcomes[of.Outcome] += n
		} else if of.Live {
			b.Open += n
		}
		if len(of.Faults) > 0 {
			b.Faulty += n
		}
		return nil
	})
}

func (c *counter) counts() events.Counts {
	counts := events.Counts{
		Outcomes: map[events.Outcome]int{}, Findings: map[events.Finding]int{}, Faults: map[events.Fault]int{},
		Runtimes: map[string]int{}, Models: map[string]int{},
	}
	for id, n := range c.totals {
		class := &c.classes[id-1]
		counts.Turns += n
		counts.Runtimes[class.Runtime] += n
		switch {
		case class.Live:
			counts.Open += n
		case class.Outcome == "":
			counts.Unfinished += n
		default:
			counts.Outcomes[class.Outcome] += n
		}
		if class.Attention {
			counts.Attention += n
		}
		if len(class.Faults) > 0 {
			counts.Faulty += n
		}
		for _, fault := range class.Faults {
			counts.Faults[fault] += n
		}
		for _, finding := range class.Findings {
			counts.Findings[finding] += n
		}
		for _, model := range class.Models {
			counts.Models[model] += n
		}
	}
	for _, start := range slices.Sorted(maps.Keys(c.buckets)) {
		counts.Buckets = append(counts.Buckets, *c.buckets[start])
	}
	return counts
}
