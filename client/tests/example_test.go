package tests_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server"
)

func Example() {
	ctx := context.Background()
	conn, stop := connectToService(ctx)
	defer stop()
	post := func(_ context.Context, text string) (string, error) {
		_, err := fmt.Println("chat:", text)
		return "", err
	}

	c := client.New(conn, client.Options{Runtime: "my-bot"})
	check(c.Handle(client.Handlers{
		events.Deliver: func(ctx context.Context, turn *client.Turn, d events.Decision) error {
			return turn.Deliver(ctx, d, post)
		},
		events.Close: func(_ context.Context, _ *client.Turn, d events.Decision) error {
			_, err := fmt.Println(d.Code())
			return err
		},
	}))

	turn := c.StartTurn(events.Event{Session: "chat-1", Turn: "message-1"})
	attempt := turn.StartAttempt(ctx, "my-model")
	if attempt.Next() {
		attempt.Responded(client.Response{Text: "Hello!"})
	}
	attempt.End(nil)
	check(c.Close(ctx))
	// Output:
	// chat: Hello!
	// close:delivered/final
}

// connectToService stands in for `turnkeeper serve` and nats.Connect.
func connectToService(ctx context.Context) (conn *nats.Conn, stop func()) {
	dir, err := os.MkdirTemp("", "turnkeeper-example-")
	check(err)
	s, err := server.Start(ctx, server.Config{Dir: dir})
	check(err)
	conn, err = s.Connect()
	check(err)
	return conn, func() {
		conn.Close()
		check(s.Close(ctx))
		check(os.RemoveAll(dir))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
