package web

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

const (
	day = 24 * time.Hour
	// A chart has room for at least minBars, so that a few turns do not fill it.
	minBars, maxBars = 24, 72
)

var intervals = []time.Duration{
	time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute,
	15 * time.Minute, 30 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour,
	day, 2 * day, 7 * day, 30 * day, 365 * day,
}

// chartInterval finds the shortest interval that shows all of f's turns in
// maxBars. Counting reads every turn, so it searches with lists of one instead.
func (s site) chartInterval(ctx context.Context, f events.Filter) (time.Duration, error) {
	f.Search = "" // Each search reads every turn too, and a wider chart does no harm.
	newest, err := s.newest(ctx, f)
	low, high := 0, len(intervals)-1
	for newest != nil && err == nil && low < high {
		middle := (low + high) / 2
		var older *events.Turn
		f.Until = newest.Started.Add(-maxBars * intervals[middle])
		if f.Until.After(f.Since) {
			older, err = s.newest(ctx, f)
		}
		if older != nil {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return intervals[low], err
}

// chart is the count of turns over time, stacked by outcome.
type chart struct {
	Bars     []bar
	Peak     int
	Interval time.Duration
	From, To time.Time
}

type bar struct {
	X, Width     percent
	Start        time.Time
	Summary, URL string
	Faulty       bool
	Parts        []barPart
}

type barPart struct {
	Y, Height percent
	Outcome   string
}

func newChart(q listQuery, f events.Filter, buckets []events.Bucket, interval time.Duration) *chart {
	if len(buckets) == 0 {
		return nil
	}
	c := &chart{Interval: interval, From: buckets[0].Start, To: buckets[len(buckets)-1].Start.Add(interval)}
	if c.To.Sub(c.From)/interval < minBars {
		c.From = c.To.Add(-minBars * interval)
	}
	for _, b := range buckets {
		c.Peak = max(c.Peak, b.Turns)
	}
	// In seconds, since a Duration cannot span a clock that was never set.
	span := float64(c.To.Unix() - c.From.Unix())
	slot := share(interval.Seconds(), span)
	for _, b := range buckets {
		parts, summary := stack(b, c.Peak)
		c.Bars = append(c.Bars, bar{
			X: share(float64(b.Start.Unix()-c.From.Unix()), span) + slot/10, Width: slot * 0.8,
			Start: b.Start, Summary: summary, Parts: parts, Faulty: b.Faulty > 0, URL: barURL(q, f, b.Start, b.Start.Add(interval)),
		})
	}
	return c
}

// barURL lists the turns of one bar. The filter may cut the first and the last short.
func barURL(q listQuery, f events.Filter, since, until time.Time) string {
	if f.Since.After(since) {
		since = f.Since
	}
	if !f.Until.IsZero() && f.Until.Before(until) {
		until = f.Until
	}
	return q.with("since", since.UTC().Format(time.RFC3339Nano), "until", until.UTC().Format(time.RFC3339Nano))
}

// stack piles up a bucket's outcomes from the baseline, and on top the turns that have none.
func stack(b events.Bucket, peak int) (parts []barPart, summary string) {
	var said []string
	top, unfinished := percent(100), b.Turns-b.Open
	add := func(outcome string, n int) {
		if n > 0 {
			height := share(float64(n), float64(peak))
			top -= height
			// One unanswered turn in ten thousand must still show.
			parts = append(parts, barPart{top, max(height, 1.5), outcome})
			said = append(said, fmt.Sprint(number(n), " ", outcome))
		}
	}
	for _, outcome := range events.Outcome("").Values() {
		add(string(outcome), b.Outcomes[outcome])
		unfinished -= b.Outcomes[outcome]
	}
	add(terminal.StatusUnfinished, unfinished)
	add(terminal.StatusOpen, b.Open)
	return parts, strings.Join(said, ", ") + when(b.Faulty > 0, "; "+number(b.Faulty)+" with a fault")
}
