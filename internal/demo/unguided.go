package demo

import (
	"context"
	"fmt"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

// unguided plays one turn as a runtime that reports to Turnkeeper but follows two
// common rules of its own: any message that is not marked as progress ends the
// run, and a run that ends without such a message gets a finalizer.
func unguided(ctx context.Context, c *client.Client, key events.Key, w *World) error {
	r := &ownRules{world: w, turn: startTurn(c, key)}
	if _, replied := r.attempt(ctx, "a1", events.PurposeMain); !replied {
		text, _ := r.attempt(ctx, "a2", events.PurposeFinalizer)
		r.send(ctx, events.Event{Send: "s1"}, client.Message{Text: text, Final: new(true)})
	}
	return c.Flush(ctx)
}

type ownRules struct {
	world *World
	turn  *client.Turn
}

func (r *ownRules) attempt(ctx context.Context, id string, purpose events.Purpose) (closing string, replied bool) {
	r.turn.Report(events.Event{Type: events.AttemptStarted, Attempt: id, Purpose: purpose, Model: modelName})
	defer r.turn.Report(events.Event{Type: events.AttemptEnded, Attempt: id, Status: events.StatusOK})
	for n := 1; !replied; n++ {
		reply := r.world.callModel()
		ended := events.Event{Type: events.ResponseEnded, Attempt: id, Response: fmt.Sprint("r", n), Stop: events.StopStop, Text: reply.Text}
		if len(reply.Calls) == 0 {
			r.turn.Report(ended)
			return reply.Text, false
		}
		ended.Stop, ended.Calls = events.StopToolUse, new(len(reply.Calls))
		r.turn.Report(ended)
		for i, call := range reply.Calls {
			callID := fmt.Sprintf("c%d.%d", n, i+1)
			if call.Tool != "" {
				r.world.runTool(call.Tool)
				r.turn.Report(events.Event{Type: events.ToolFinished, Attempt: id, Call: callID, Name: call.Tool, Status: events.StatusOK})
				continue
			}
			r.send(ctx, events.Event{Attempt: id, Send: callID}, call.Message)
			replied = replied || call.Message.Final == nil || *call.Message.Final
		}
	}
	return "", true
}

// send reports its claim, and posts without waiting for the verdict.
func (r *ownRules) send(ctx context.Context, ids events.Event, m client.Message) {
	r.turn.Report(events.Event{Type: events.SendStarted, Attempt: ids.Attempt, Send: ids.Send, Text: m.Text, Final: m.Final})
	_, _ = r.world.post(ctx, m.Text) // The scripted chat takes every post.
	r.turn.Report(events.Event{Type: events.SendFinished, Attempt: ids.Attempt, Send: ids.Send, Status: events.StatusDelivered})
}
