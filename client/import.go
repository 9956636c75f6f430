package client

import (
	"context"
	"fmt"

	"github.com/turnkeeper/turnkeeper/events"
)

// Import stores records as history, exactly as they were recorded: nothing is
// decided again. They are of one session, in the order of an export, and each
// event comes with all the marks and decisions that follow it. Events that the
// service has already are skipped, so an import that failed can be run again.
// It waits out an outage until ctx ends.
func (c *Client) Import(ctx context.Context, records []events.Record) (total events.ImportAnswer, err error) {
	for len(records) > 0 {
		body, n, err := importBody(records, c.link.maxRequest())
		if err != nil {
			return total, err
		}
		if len(body) > events.MaxImportBytes {
			if body, err = events.CompressImport(body); err != nil {
				return total, fmt.Errorf("compress the records to import: %w", err)
			}
		}
		var answer events.ImportAnswer
		subject := c.opts.Subjects.Import(records[0].Key().Session)
		if err := c.persist(ctx, func() error { return c.link.request(ctx, subject, body, queryTimeout, &answer) }); err != nil {
			return total, err
		}
		total.Stored += answer.Stored
		total.Skipped += answer.Skipped
		records = records[n:]
	}
	return total, nil
}

// importBody encodes the first n records, cut before an event so as to fit limit.
func importBody(records []events.Record, limit int) (body []byte, n int, err error) {
	cut := 0
	for i, r := range records {
		if r.Event != nil {
			cut, n = len(body), i
		}
		if r.Decision != nil {
			r.Decision = r.Decision.Logged()
		}
		if body, err = r.AppendJSON(body); err != nil {
			return nil, 0, fmt.Errorf("encode a record to import: %w", err)
		}
		if body = append(body, '\n'); len(body) > limit && n > 0 {
			return body[:cut], n, nil
		}
	}
	return body, len(records), nil
}
