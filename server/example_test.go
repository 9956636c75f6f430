package server_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server"
)

// The service and its client share a process, and no port is opened.
func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "turnkeeper-"))
	defer os.RemoveAll(dir)

	service := must(server.Start(ctx, server.Config{Dir: dir}))
	defer service.Close(ctx)
	c := client.New(must(service.Connect()), client.Options{})
	defer c.Close(ctx)

	c.Report(events.Event{Type: events.TurnStarted, Session: "chat-1", Turn: "m1"})
	for _, send := range []string{"first", "second"} {
		answer := must(c.Submit(ctx, events.Event{
			Type: events.SendStarted, Session: "chat-1", Turn: "m1", Send: send, Final: new(true), Text: "The " + send + " reply.",
		}))
		fmt.Println("granted:", answer.Granted)
	}
	// Output:
	// granted: [first]
	// granted: []
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
