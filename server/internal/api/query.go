package api

import (
	"context"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/page"
)

// An answerer answers a query. It takes its input from a decoder, which knows the transport.
type answerer func(ctx context.Context, decode func(input any) error) (any, error)

func queryOf[In, Out any](run func(context.Context, In) (Out, error)) answerer {
	return func(ctx context.Context, decode func(any) error) (any, error) {
		var input In
		if err := decode(&input); err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, queryLimit)
		defer cancel()
		return run(ctx, input)
	}
}

// untilDrain cuts a query that waits short when the service begins to stop.
func untilDrain[In, Out any](a *API, run func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, q In) (Out, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(a.stopping, cancel)()
		result, err := run(ctx, q)
		if err != nil && a.stopping.Err() != nil {
			err = errStopping
		}
		return result, err
	}
}

// stream reads pages of at most about maxBytes.
func (a *API) stream(maxBytes int) func(context.Context, events.StreamQuery) (page.Lines, error) {
	return untilDrain(a, func(ctx context.Context, q events.StreamQuery) (page.Lines, error) {
		return a.engine.StreamLines(ctx, q, maxBytes)
	})
}

func encodeResult(result any) ([]byte, error) {
	if lines, ok := result.(page.Lines); ok {
		return lines.AppendJSON(make([]byte, 0, len(lines.Records)+len(lines.Next)+64)), nil
	}
	return events.Marshal(result)
}
