// Runtime is a toy chat bot that lets Turnkeeper end its turns. The integration
// is bot.go; the rest stands in for a model and a chat.
//
// With `turnkeeper serve` running, each argument is one message to the bot:
//
//	go run ./examples/runtime hello "deploy it" "save my notes" hmm
package main

import (
	"cmp"
	"context"
	"io"
	"log"
	"os"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

func main() {
	if err := chat(cmp.Or(os.Getenv("NATS_URL"), nats.DefaultURL), os.Args[1:], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func chat(url string, messages []string, out io.Writer) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := nats.Connect(url, nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer conn.Close()

	b := &bot{
		client: client.New(conn, client.Options{Runtime: "toy"}),
		agent:  &agent{chat: out, transcripts: map[events.Key][]string{}},
	}
	if err := b.listen(); err != nil {
		return err
	}
	for _, text := range messages {
		b.onMessage(ctx, text, uuid.NewString(), text) // Each message has a chat of its own, named after it.
	}
	return b.client.Close(ctx) // It waits for the decisions under way.
}
