package engine

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/page"
	"github.com/turnkeeper/turnkeeper/store"
)

// pendingMark joins a feed's place in the log to its place among the decisions
// that were pending at its start.
const pendingMark = "."

// Feed returns a runtime's decisions, whole: first those that are pending, then
// each later one. It misses none, and may repeat some.
//
// A cursor that the log has outlived starts the feed over. What the runtime
// still has to do is pending, so that is all that it could do itself.
func (e *Engine) Feed(ctx context.Context, q events.FeedQuery) (events.DecisionsPage, error) {
	result, err := e.feed(ctx, q)
	if outdated(err) || store.IsLost(err) {
		q.Cursor = ""
		result, err = e.feed(ctx, q)
	}
	return result, codedRead(err)
}

func (e *Engine) feed(ctx context.Context, q events.FeedQuery) (events.DecisionsPage, error) {
	if err := checkWait(q.Wait); err != nil {
		return events.DecisionsPage{}, err
	}
	inLog, inPending, starting := strings.Cut(q.Cursor, pendingMark)
	if q.Cursor == "" {
		// The end of the log is noted before the pending are listed, so nothing falls between.
		inLog, starting = events.CursorNow, true
	}
	from, err := e.openCursor(ctx, page.Feed, inLog, "")
	if err != nil {
		return events.DecisionsPage{}, err
	}
	if !starting {
		return e.laterDecisions(ctx, q, from)
	}
	result, err := e.Pending(ctx, events.PendingQuery{Runtime: q.Runtime, Paging: events.Paging{Cursor: inPending, Limit: q.Limit}})
	if result.Next != "" {
		result.Next = pendingMark + result.Next
	}
	result.Next = from.String() + result.Next
	return result, err
}

func (e *Engine) laterDecisions(ctx context.Context, q events.FeedQuery, from *cursor) (events.DecisionsPage, error) {
	budget, err := page.NewBudget(q.Paging)
	if err != nil {
		return events.DecisionsPage{}, err
	}
	out := &feedPage{engine: e, runtime: q.Runtime, budget: budget, decisions: []events.Decision{}}
	r := reader{
		engine: e, topic: topic{decisions: true, runtime: q.Runtime}, cursor: from, budget: budget, limits: e.readers.feed,
		take: func(entry *store.Entry, line []byte) (bool, error) { return out.take(ctx, entry, line) },
	}
	err = r.read(ctx, time.Duration(q.Wait))
	return events.DecisionsPage{Decisions: out.decisions, Next: from.String()}, err
}

// feedPage gathers one runtime's decisions.
type feedPage struct {
	engine    *Engine
	runtime   string
	budget    *page.Budget
	decisions []events.Decision
	decoder   events.Decoder
	// turn is the last one read. A turn's decisions tend to come together.
	turn events.Turn
}

func (p *feedPage) take(ctx context.Context, entry *store.Entry, line []byte) (bool, error) {
	runtime, isDecision := decisionRuntime(line)
	if !isDecision || entry.Imported || p.runtime != "" && runtime != p.runtime {
		return true, nil
	}
	record, err := store.Decode(&p.decoder, line)
	if err != nil {
		return false, err
	}
	d, err := p.whole(ctx, record.Decision)
	if errors.Is(err, events.ErrNotFound) || errors.Is(err, events.ErrDamaged) {
		return true, nil // Nobody can act on that turn any more.
	}
	if err != nil {
		return false, err
	}
	encoded, err := events.Marshal(d)
	if err != nil || !p.budget.Take(len(encoded)) {
		return false, err
	}
	p.decisions = append(p.decisions, *d)
	return true, nil
}

// whole adds what the log leaves out of a decision: its texts, its address, and
// whether it is pending. Those that ask for no action have none of these.
func (p *feedPage) whole(ctx context.Context, logged *events.Decision) (*events.Decision, error) {
	if logged.Kind == events.Close || logged.Kind == events.Alert || logged.Kind == events.Suppress {
		return logged, nil
	}
	if p.turn.Key() != logged.Key() || len(p.turn.Decisions) < logged.Number {
		reading, err := p.engine.readLocal(ctx, logged.Key(), true)
		if err == nil {
			p.turn, err = p.engine.view(ctx, reading)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(p.turn.Decisions) < logged.Number {
		return nil, events.ErrNotFound // The turn was deleted, and its id used again.
	}
	return &p.turn.Decisions[logged.Number-1], nil
}
