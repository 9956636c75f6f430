package client

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// followWait is how long the service holds each of Follow's queries. A service
// that dies with one in hand is noticed only after this and submitTimeout.
const followWait = 5 * time.Second

// Get returns one turn, with every event that has been answered.
//
// It and the other queries ask once: they return [events.ErrUnavailable] rather
// than wait for the service.
func (c *Client) Get(ctx context.Context, key events.Key) (events.Turn, error) {
	return ask[events.Turn](ctx, c, events.QueryTurn, key, queryTimeout)
}

// Log yields one turn's records in order.
func (c *Client) Log(ctx context.Context, key events.Key) iter.Seq2[events.Record, error] {
	return pages(events.Paging{Limit: events.MaxPage}, func(p events.Paging) ([]events.Record, string, error) {
		page, err := ask[events.LogPage](ctx, c, events.QueryLog, events.LogQuery{Key: key, Paging: p}, queryTimeout)
		return page.Records, page.Next, err
	})
}

// TurnsPage returns one page of turns, newest first.
func (c *Client) TurnsPage(ctx context.Context, q events.TurnsQuery) (events.TurnsPage, error) {
	return ask[events.TurnsPage](ctx, c, events.QueryTurns, q, queryTimeout)
}

// Turns yields every turn from q's cursor on, newest first. The limit is the
// size of each page.
func (c *Client) Turns(ctx context.Context, q events.TurnsQuery) iter.Seq2[events.Turn, error] {
	return pages(q.Paging, func(p events.Paging) ([]events.Turn, string, error) {
		page, err := c.TurnsPage(ctx, events.TurnsQuery{Filter: q.Filter, Paging: p})
		return page.Turns, page.Next, err
	})
}

// Counts totals the turns that a filter selects.
func (c *Client) Counts(ctx context.Context, q events.CountsQuery) (events.Counts, error) {
	return ask[events.Counts](ctx, c, events.QueryCounts, q, queryTimeout)
}

// Pending yields the decisions that runtimes have yet to act on.
func (c *Client) Pending(ctx context.Context, q events.PendingQuery) iter.Seq2[events.Decision, error] {
	return pages(q.Paging, func(p events.Paging) ([]events.Decision, string, error) {
		query := events.PendingQuery{Session: q.Session, Runtime: q.Runtime, Paging: p}
		page, err := ask[events.DecisionsPage](ctx, c, events.QueryPending, query, queryTimeout)
		return page.Decisions, page.Next, err
	})
}

// Stream returns one stretch of the whole log.
func (c *Client) Stream(ctx context.Context, q events.StreamQuery) (events.StreamPage, error) {
	timeout := queryTimeout
	if q.Wait > 0 {
		timeout = time.Duration(q.Wait) + submitTimeout
	}
	return ask[events.StreamPage](ctx, c, events.QueryStream, q, timeout)
}

// Follow yields the log from q's cursor on, as it is written, with nothing missed
// or repeated across an outage. Save a page's Next to resume after it. The first
// page comes at once and may be empty. Follow ends with an error: that of ctx, or
// one that trying again cannot cure.
func (c *Client) Follow(ctx context.Context, q events.StreamQuery) iter.Seq2[events.StreamPage, error] {
	return func(yield func(events.StreamPage, error) bool) {
		// The first query does not wait: it pins what "now" means.
		next := events.StreamQuery{Session: q.Session, Paging: q.Paging}
		for {
			var page events.StreamPage
			err := c.persist(ctx, func() (err error) {
				page, err = c.Stream(ctx, next)
				return err
			})
			if err != nil {
				yield(events.StreamPage{}, err)
				return
			}
			if (next.Wait == 0 || len(page.Records) > 0) && !yield(page, nil) {
				return
			}
			next.Cursor, next.Wait = page.Next, events.Duration(followWait)
		}
	}
}

func ask[A any](ctx context.Context, c *Client, query events.Query, question any, timeout time.Duration) (answer A, err error) {
	if c.ctx.Err() != nil {
		return answer, ErrClosed
	}
	body, err := events.Marshal(question)
	if err != nil {
		return answer, fmt.Errorf("encode the %s query: %w", query, err)
	}
	err = c.link.request(ctx, c.opts.Subjects.Query(query), body, timeout, &answer)
	return answer, err
}

// pages yields the items of each page in turn. An error ends the sequence.
func pages[T any](first events.Paging, fetch func(events.Paging) ([]T, string, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for paging := first; ; {
			items, next, err := fetch(paging)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if paging.Cursor = next; next == "" {
				return
			}
		}
	}
}
