package demo

import (
	"context"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

// Guided plays one turn as a runtime that does what Turnkeeper decides, and
// returns once the turn has closed. It takes over c's decisions, and passes each
// alert to alerted.
func Guided(ctx context.Context, c *client.Client, key events.Key, w *World, alerted func(events.Decision)) error {
	closed := make(chan struct{})
	resume := func(ctx context.Context, turn *client.Turn, d events.Decision) error {
		attempt, err := turn.Resume(ctx, d, modelName)
		if err == nil {
			attempt.End(w.loop(attempt))
		}
		return err
	}
	err := c.Handle(client.Handlers{
		events.Finalize: resume,
		events.Continue: resume,
		events.Retry:    resume,
		events.Deliver: func(ctx context.Context, turn *client.Turn, d events.Decision) error {
			return turn.Deliver(ctx, d, w.post)
		},
		events.Fallback: func(ctx context.Context, turn *client.Turn, _ events.Decision) error {
			return turn.Fallback(ctx, "Sorry, I have no answer.", w.post)
		},
		events.Alert: func(_ context.Context, _ *client.Turn, d events.Decision) error {
			alerted(d)
			return nil
		},
		events.Close: func(_ context.Context, turn *client.Turn, _ events.Decision) error {
			if turn.Key == key {
				close(closed)
			}
			return nil
		},
	})
	if err != nil {
		return err
	}
	attempt := startTurn(c, key).StartAttempt(ctx, modelName)
	attempt.End(w.loop(attempt))
	select {
	case <-closed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

const modelName = "scripted"

func startTurn(c *client.Client, key events.Key) *client.Turn {
	return c.StartTurn(events.Event{Session: key.Session, Turn: key.Turn, Mode: events.ModeToolOnly})
}

func (w *World) loop(attempt *client.Attempt) error {
	for attempt.Next() {
		reply := w.callModel()
		if reply.Hang {
			<-attempt.Context().Done()
			return attempt.Context().Err()
		}
		attempt.Responded(client.Response{Text: reply.Text, Calls: len(reply.Calls)})
		if len(reply.Calls) == 0 {
			break
		}
		for _, call := range reply.Calls {
			if err := w.call(attempt, call); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *World) call(attempt *client.Attempt, call Call) error {
	if call.Tool == "" {
		_, err := attempt.Send(call.Message, w.post)
		return err
	}
	return attempt.Tool(call.Tool, events.EffectWrite, func(context.Context) error {
		w.runTool(call.Tool)
		return nil
	})
}
