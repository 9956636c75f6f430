package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/client"
)

func ExampleBot() {
	ctx := context.Background()
	conn, err := nats.Connect(nats.DefaultURL, nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	bot, err := client.NewBot(conn, client.BotOptions{
		Runtime: "my-bot",
		Chat: client.Chat{Limit: 4096, Post: func(_ context.Context, to client.Place, text string) (string, error) {
			_, err := fmt.Printf("to %s: %s\n", to.Session, text)
			return "", err
		}},
		Agent: func(_ context.Context, run *client.Run) error {
			if run.Next() {
				run.Responded(client.Response{Text: "You said: " + run.Input.Text})
			}
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	defer bot.Close(ctx)

	fmt.Println(bot.Handle(ctx, client.Input{Session: "chat-1", ID: "message-1", Text: "Hello!"}))
}

func ExampleCut() {
	fmt.Printf("%q\n", client.Cut("Run this:\n\n```sh\nmake build\nmake test\nmake install\n```", 40))
	// Output: ["Run this:\n\n```sh\nmake build\n```" "```sh\nmake test\nmake install\n```"]
}
