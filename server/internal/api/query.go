package api

import (
	"context"

	"github.com/turnkeeper/turnkeeper/events"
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

// stream is the engine's, cut short by a drain.
func (a *API) stream(ctx context.Context, q events.StreamQuery) (events.StreamPage, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.stopping, cancel)()
	page, err := a.engine.Stream(ctx, q)
	if err != nil && a.stopping.Err() != nil {
		return page, errStopping
	}
	return page, err
}
