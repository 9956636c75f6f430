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
	"errors"
	"io"
	"log"
	"os"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/client"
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

	bot, err := newBot(conn, &agent{chat: out, transcripts: map[string][]string{}})
	if err != nil {
		return err
	}
	for _, text := range messages {
		// Each message has a chat of its own, named after it.
		_, failure := bot.Handle(ctx, client.Input{Session: text, ID: uuid.NewString(), Text: text})
		err = errors.Join(err, failure)
	}
	return errors.Join(err, bot.Close(ctx)) // Close waits for the decisions under way.
}
