// Embedded is a bot and its Turnkeeper in one binary, with no port. Run it twice:
// the service remembers the message, so it is answered only once.
package main

import (
	"context"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/server"
)

func main() {
	ctx := context.Background()
	service := must(server.Start(ctx, server.Config{Dir: "turnkeeper-data"}))
	defer service.Close(ctx)
	bot := must(client.NewBot(must(service.Connect()), client.BotOptions{Chat: client.Chat{Post: post}, Agent: agent}))
	defer bot.Close(ctx)
	must(bot.Handle(ctx, client.Input{Session: "chat-1", ID: "message-1", Text: "Hello"}))
}
