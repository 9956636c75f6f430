package index

import (
	"context"
	"database/sql"
	"math"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/page"
)

// Turns is [Index.List] with the turns as the index has them.
func (x *Index) Turns(ctx context.Context, q events.TurnsQuery) (events.TurnsPage, error) {
	return x.List(ctx, q, func(row *Stored) (events.Turn, error) {
		t, _, err := row.View()
		return t, err
	})
}

// List lists turns, newest first, as view shows them. A turn's place in that order
// never changes, so paging neither repeats nor misses one.
func (x *Index) List(ctx context.Context, q events.TurnsQuery, view func(*Stored) (events.Turn, error)) (events.TurnsPage, error) {
	result := events.TurnsPage{Turns: []events.Turn{}}
	budget, err := page.NewBudget(q.Paging)
	if err != nil {
		return result, err
	}
	var started, id int64 = forever, math.MaxInt64
	if err := page.Turns.Parse(q.Cursor, &started, &id); err != nil {
		return result, err
	}
	rows, more, err := x.rowsBefore(ctx, q.Filter, started, id, budget.Limit())
	if err != nil {
		return result, err
	}
	var encoded []byte
	for _, row := range rows {
		t, err := view(row)
		if err == nil {
			encoded, err = abridge(encoded, &t)
		}
		if err != nil {
			return result, x.check(err)
		}
		if !budget.Take(len(encoded)) {
			more = true
			break
		}
		result.Turns, started, id = append(result.Turns, t), t.Started.UnixMicro(), int64(row.ID)
	}
	if more {
		result.Next = page.Turns.Cursor(started, id)
	}
	return result, nil
}

// rowsBefore reads the rows after a place in the list, for at most a page, and
// reports whether more follow.
func (x *Index) rowsBefore(ctx context.Context, f events.Filter, started, id int64, limit int) (found []*Stored, more bool, err error) {
	err = x.read(ctx, func(tx *sql.Tx) error {
		s, err := x.selection(ctx, tx, f)
		if err != nil {
			return err
		}
		// SQLite leaves each class as soon as its turns are too old for the page.
		from, args := s.between(s.since, min(s.until-1, started)+1)
		query := "SELECT " + rowColumns + " FROM (SELECT id AS listed, started AS at " + from +
			" AND (started < ? OR id < ?) ORDER BY started DESC, id DESC LIMIT ?) CROSS JOIN turns ON id = listed ORDER BY at DESC, listed DESC"
		size := 0
		return each(ctx, tx, query, append(args, started, id, limit+1), func(rows *sql.Rows) error {
			row, err := x.scanRow(rows)
			if err != nil {
				return err
			}
			if more = len(found) == limit || size > page.MaxBytes; more {
				return errStop
			}
			found, size = append(found, row), size+len(row.packed)
			return nil
		})
	})
	return found, more, err
}

// abridge makes a turn fit on a page, by leaving out its earliest decisions and
// attempts if need be, and returns it encoded. Whole, it would be more than NATS
// carries, and no list could get past it.
func abridge(buffer []byte, t *events.Turn) ([]byte, error) {
	encoded, err := events.Append(buffer[:0], t)
	for err == nil && len(encoded) > page.MaxBytes && max(len(t.Decisions), len(t.Attempts)) > 1 {
		t.Decisions, t.Attempts = t.Decisions[len(t.Decisions)/2:], t.Attempts[len(t.Attempts)/2:]
		encoded, err = events.Append(encoded[:0], t)
	}
	return encoded, err
}

// Pending lists the decisions that runtimes have yet to act on, those of a
// partition's oldest turns first.
func (x *Index) Pending(ctx context.Context, q events.PendingQuery) (events.DecisionsPage, error) {
	result := events.DecisionsPage{Decisions: []events.Decision{}}
	budget, err := page.NewBudget(q.Paging)
	if err != nil {
		return result, err
	}
	var id, number int64
	if err := page.Pending.Parse(q.Cursor, &id, &number); err != nil {
		return result, err
	}
	err = x.read(ctx, func(tx *sql.Tx) error {
		s, err := x.selection(ctx, tx, events.Filter{Runtime: q.Runtime})
		if err != nil {
			return err
		}
		query := "SELECT " + rowColumns + " FROM turns INDEXED BY if_pending WHERE pending AND id >= ?1 AND ?2 IN ('', session) AND class IN " +
			s.chosen + " ORDER BY id"
		return each(ctx, tx, query, []any{id, q.Session}, func(rows *sql.Rows) error {
			row, err := x.scanRow(rows)
			if err != nil {
				return err
			}
			t, _, err := row.View()
			if err != nil {
				return err
			}
			for _, d := range t.Decisions {
				if !d.Pending || int64(row.ID) == id && int64(d.Number) <= number {
					continue
				}
				encoded, err := events.Marshal(&d)
				if err != nil {
					return err
				}
				if !budget.Take(len(encoded)) {
					result.Next = page.Pending.Cursor(id, number)
					return errStop
				}
				result.Decisions, id, number = append(result.Decisions, d), int64(row.ID), int64(d.Number)
			}
			return nil
		})
	})
	return result, err
}
