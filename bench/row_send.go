package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/turnkeeper/turnkeeper/client"
)

// sendRow times a Bot's message tool on a chat that takes no time, so that all of
// it is the client's and the service's. The send follows its response at once, as
// in a real loop, and so also waits for that event to be stored.
func (b *bench) sendRow(ctx context.Context) (lines []line, err error) {
	turns := warmTurns + max(20, b.count(1000))
	err = b.withEmpty(ctx, func(t *turnkeeper) error {
		var took samples
		bot, err := client.NewBot(t.conn, client.BotOptions{
			Runtime: "send",
			Chat:    client.Chat{Limit: 4096, Post: func(context.Context, client.Place, string) (string, error) { return "1", nil }},
			Agent: func(_ context.Context, run *client.Run) error {
				run.Next()
				time.Sleep(2 * time.Millisecond) // The model call, during which its start is stored.
				run.Responded(client.Response{Calls: 1, Usage: usage})
				start := time.Now()
				sent, err := run.Send("The run has finished, and all of its tests passed.", new(true))
				if sent {
					took.add(time.Since(start))
				}
				return err
			},
		})
		if err != nil {
			return err
		}
		for i := 0; i < turns && err == nil; i++ {
			_, err = bot.Handle(ctx, client.Input{Session: "chat-" + strconv.Itoa(i), ID: "m1"})
		}
		if err := errors.Join(err, bot.Close(ctx), t.confirm(ctx, time.Time{}, turns)); err != nil {
			return err
		}
		lines = []line{sendLine("Go", quantile(took.list[warmTurns:], 0.5), time.Millisecond)}
		return nil
	})
	return lines, err
}

func sendLine(language string, median, goal time.Duration) line {
	return timeUnder(language+" client: time added to a send, median", median, goal)
}
