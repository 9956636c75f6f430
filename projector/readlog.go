package projector

import (
	"context"

	"github.com/turnkeeper/turnkeeper/events"
)

// ReadLog gathers the pages of one turn's log, as [BuildTimeline] takes it.
func ReadLog(ctx context.Context, key events.Key, read func(context.Context, events.LogQuery) (events.LogPage, error)) ([]events.Record, error) {
	var log []events.Record
	q := events.LogQuery{Key: key, Paging: events.Paging{Limit: events.MaxPage}}
	for {
		page, err := read(ctx, q)
		if err != nil {
			return nil, err
		}
		log = append(log, page.Records...)
		if page.Next == "" {
			return log, nil
		}
		q.Cursor = page.Next
	}
}
