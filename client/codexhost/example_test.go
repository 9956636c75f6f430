package codexhost_test

import (
	"context"
	"fmt"
	"log"
	"os/exec"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/client/codexhost"
)

func Example() {
	ctx := context.Background()
	conn, err := nats.Connect(nats.DefaultURL, nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	host, err := codexhost.Start(ctx, exec.Command("codex", "app-server"), conn, codexhost.Options{
		Send: func(_ context.Context, session, text string) (string, error) {
			_, err := fmt.Printf("to %s: %s\n", session, text)
			return "", err
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	defer host.Close(ctx)

	turn, err := host.Run(ctx, codexhost.Input{Session: "chat-7", ID: "message-1", Text: "How many tests fail?"})
	fmt.Println(turn.Outcome, err)
}
