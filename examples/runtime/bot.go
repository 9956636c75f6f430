package main

import (
	"context"
	"log"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

// bot is a runtime's whole integration. It has no rule for when to stop, retry
// or apologise: it reports what happens and does what it is told.
type bot struct {
	client *client.Client
	agent  *agent // your model loop, tools and chat
}

func (b *bot) listen() error {
	return b.client.Handle(client.Handlers{
		events.Finalize: b.resume,
		events.Continue: b.resume,
		events.Retry:    b.resume,
		events.Deliver: func(ctx context.Context, turn *client.Turn, d events.Decision) error {
			return turn.Deliver(ctx, d, b.agent.post(turn.Session))
		},
		events.Fallback: func(ctx context.Context, turn *client.Turn, _ events.Decision) error {
			return turn.Fallback(ctx, "Sorry, I could not answer that.", b.agent.post(turn.Session))
		},
		events.Alert: tellOperator,
		events.Close: tellOperator,
	})
}

func (b *bot) onMessage(ctx context.Context, chat, messageID, text string) {
	turn := b.client.StartTurn(events.Event{Session: chat, Turn: messageID})
	b.agent.hear(turn.Key, text)
	attempt := turn.StartAttempt(ctx, modelName)
	attempt.End(b.run(turn, attempt))
}

func (b *bot) resume(ctx context.Context, turn *client.Turn, d events.Decision) error {
	attempt, err := turn.Resume(ctx, d, modelName)
	if err != nil {
		return err
	}
	attempt.End(b.run(turn, attempt))
	return nil
}

func (b *bot) run(turn *client.Turn, attempt *client.Attempt) error {
	withTools := attempt.Purpose != events.PurposeFinalizer
	for attempt.Next() { // false once the reply is out
		text, calls, err := b.agent.complete(attempt.Context(), turn.Key, withTools)
		if err != nil {
			return client.Retryable(err)
		}
		attempt.Responded(client.Response{Text: text, Calls: len(calls)})
		if len(calls) == 0 {
			break
		}
		for _, call := range calls {
			if call.tool == "message" {
				_, err = attempt.Send(client.Message{Text: call.text, Final: call.final}, b.agent.post(turn.Session))
			} else {
				err = attempt.Tool(call.tool, events.EffectWrite, call.run)
			}
			b.agent.noteResult(turn.Key, call, err)
		}
	}
	return nil
}

func tellOperator(_ context.Context, _ *client.Turn, d events.Decision) error {
	if d.NeedsOperator() {
		log.Printf("turn %q: %s: %s", d.Turn, d.Code(), d.Explanation)
	}
	return nil
}
