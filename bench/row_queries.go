package main

import (
	"context"
	"fmt"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// queriesRow times each query through the Go client, on the full store.
func (b *bench) queriesRow(ctx context.Context) (lines []line, err error) {
	t, err := b.serveFull(ctx)
	if err != nil {
		return nil, err
	}
	defer t.stop()
	c := t.client

	// The oldest turns, so that no cache holds them.
	keys, err := t.oldestTurns(ctx, min(80, b.storedTurns()))
	if err != nil {
		return nil, err
	}
	list := func(filter func(i int) events.Filter, wantAny bool) func(int) error {
		return func(i int) error {
			page, err := c.TurnsPage(ctx, events.TurnsQuery{Filter: filter(i)})
			if err == nil && len(page.Turns) > 0 != wantAny {
				err = fmt.Errorf("the filter %+v gave %d turns", filter(i), len(page.Turns))
			}
			return err
		}
	}
	queries := []struct {
		name  string
		times int
		goal  time.Duration
		ask   func(i int) error
	}{
		{"one turn", len(keys), 5 * time.Millisecond, func(i int) error {
			_, err := c.Get(ctx, keys[i])
			return err
		}},
		{"one turn's log", len(keys), 0, func(i int) error { return exhaust(c.Log(ctx, keys[i])) }},
		{"a page by outcome", 20, 50 * time.Millisecond, list(func(int) events.Filter { return events.Filter{Outcome: events.OutcomeDelivered} }, true)},
		{"a page by session", len(keys), 50 * time.Millisecond, list(func(i int) events.Filter { return events.Filter{Session: keys[i].Session} }, true)},
		{"a page by a finding that none has", 20, 50 * time.Millisecond, list(func(int) events.Filter { return events.Filter{Finding: events.FindingStalled} }, false)},
		{"pending decisions", 20, 0, func(int) error { return exhaust(c.Pending(ctx, events.PendingQuery{})) }},
		{"counts of all", 3, 0, func(int) error {
			_, err := c.Counts(ctx, events.CountsQuery{})
			return err
		}},
	}
	for _, q := range queries {
		took, err := timeEach(q.times, q.ask)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", q.name, err)
		}
		l := timeUnder(number(b.storedTurns())+" turns stored: "+q.name+", median", quantile(took, 0.5), q.goal)
		if q.goal == 0 {
			l.goal = ""
		}
		lines = append(lines, l)
	}
	return lines, nil
}

func (t *turnkeeper) oldestTurns(ctx context.Context, count int) (keys []events.Key, err error) {
	q := events.StreamQuery{Paging: events.Paging{Limit: events.MaxPage}}
	for len(keys) < count {
		page, err := t.client.Stream(ctx, q)
		if err != nil {
			return nil, err
		}
		for _, r := range page.Records {
			if r.Event != nil && r.Event.Type == events.TurnStarted {
				keys = append(keys, r.Key())
			}
		}
		q.Cursor = page.Next
		if !page.More && len(keys) < count {
			return nil, fmt.Errorf("the log has %d turns of %d", len(keys), count)
		}
	}
	return keys[:count], nil
}

func exhaust[T any](items func(func(T, error) bool)) error {
	for _, err := range items {
		if err != nil {
			return err
		}
	}
	return nil
}
