package main

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

// newBot is a runtime's whole integration. It has no rule for when to stop, retry
// or apologise: it reports what happens, and the Bot does what it is told.
func newBot(conn *nats.Conn, a *agent) (*client.Bot, error) {
	return client.NewBot(conn, client.BotOptions{
		Runtime: "toy",
		Chat:    client.Chat{Post: a.post, Limit: 4096},
		Agent:   a.run,
		Notice:  "Sorry, I could not answer that.",
	})
}

// run is an ordinary model loop, with a call of the Run around each step.
func (a *agent) run(ctx context.Context, run *client.Run) error {
	chat := run.Input.Session
	if run.Purpose == events.PurposeMain {
		a.note(chat, run.Input.Text)
	}
	for run.Next() { // false once the reply is out, or the user has said stop
		text, calls, err := a.complete(ctx, chat, run.Instruction, run.Tools)
		if err != nil {
			return client.Retryable(err)
		}
		run.Responded(client.Response{Text: text, Calls: len(calls)})
		if len(calls) == 0 {
			break
		}
		for _, call := range calls {
			if call.tool == "message" {
				_, err = run.Send(call.text, call.final)
			} else {
				err = run.Tool(call.tool, events.EffectWrite, call.run)
			}
			a.noteResult(chat, call, err)
		}
	}
	return nil
}
