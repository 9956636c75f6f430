package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

// forgetLimit allows for a session that is spread over a large archive.
const forgetLimit = 10 * time.Minute

func forgetCommand() *cli.Command {
	return &cli.Command{
		Name:      "forget",
		Usage:     "erase every turn of a session from the service, for good",
		ArgsUsage: "SESSION",
		Description: `Deletes the session's turns, open ones too, and waits until the log's files are
rewritten without them. Backups and exports are not touched. It is safe to run again.
With the embedded server, run it on the service's machine, as its user or as root.

Examples:
   turnkeeper turns --session chat-1
   turnkeeper forget chat-1`,
		Flags:  append(connectionFlags(), &cli.BoolFlag{Name: "json", Usage: "print the count as JSON"}),
		Action: runForget,
	}
}

func runForget(ctx context.Context, cmd *cli.Command) error {
	session := cmd.Args().First()
	if cmd.NArg() != 1 || session == "" {
		return errors.New("forget takes one argument, the id of a session; turnkeeper turns shows them")
	}
	return withNATS(cmd, func(conn *nats.Conn) error {
		return withClient(ctx, cmd, conn, func(c *client.Client) error {
			// A request that runs out of time is sent again, and then finds nothing to count.
			before, err := c.Counts(ctx, events.CountsQuery{Filter: events.Filter{Session: session}})
			if err != nil {
				return err
			}
			var answer events.ForgetAnswer
			body, err := request(ctx, conn, subjects(cmd).Forget(), events.ForgetRequest{Session: session}, forgetLimit)
			if err == nil {
				err = events.Unmarshal(body, &answer)
			}
			if err != nil {
				return fmt.Errorf("%w; it is safe to run forget again", err)
			}
			answer.Turns = max(answer.Turns, before.Turns)
			return printForgotten(cmd, session, answer)
		})
	})
}

func printForgotten(cmd *cli.Command, session string, answer events.ForgetAnswer) (err error) {
	switch {
	case cmd.Bool("json"):
		return printJSON(cmd.Writer, answer)
	case answer.Turns == 0:
		_, err = fmt.Fprintf(cmd.Writer, "The service has no turn of session %q.\n", session)
	default:
		_, err = fmt.Fprintf(cmd.Writer, "Erased %s of session %q.\n", terminal.Count(answer.Turns, "turn"), session)
	}
	return err
}
