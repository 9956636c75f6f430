package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

// fromStart is how --from names the empty cursor.
const fromStart = "start"

func watchCommand() *cli.Command {
	return &cli.Command{
		Name:  "watch",
		Usage: "print events and decisions as the service commits them",
		Description: `It misses nothing across a disconnect or a restart of the service. When it is
interrupted it prints the cursor to go on from.

Examples:
   turnkeeper watch
   turnkeeper watch --session chat-1 --from start
   turnkeeper watch --decisions --json`,
		Flags: append(connectionFlags(),
			&cli.StringFlag{Name: "session", Usage: "only the session with this `ID`"},
			&cli.StringFlag{Name: "from", Value: events.CursorNow, Usage: "begin at a `CURSOR`, or at now or " + fromStart},
			&cli.BoolFlag{Name: "decisions", Usage: "only decisions"},
			&cli.BoolFlag{Name: "json", Usage: "print each record as export does"},
		),
		Action: runWatch,
	}
}

func runWatch(ctx context.Context, cmd *cli.Command) error {
	if err := noArguments(cmd); err != nil {
		return err
	}
	query := events.StreamQuery{Session: cmd.String("session"), Paging: events.Paging{Cursor: cmd.String("from"), Limit: events.MaxPage}}
	if query.Cursor == fromStart {
		query.Cursor = ""
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	return withService(ctx, cmd, func(c *client.Client) error {
		var cursor string
		for page, err := range c.Follow(ctx, query) {
			if err != nil && ctx.Err() != nil {
				break
			}
			if err != nil {
				return err
			}
			if cursor == "" {
				fmt.Fprintln(cmd.ErrWriter, "Watching. Press Ctrl-C to stop.")
			}
			if err := printWatched(cmd, page.Records); err != nil {
				return err
			}
			cursor = page.Next
		}
		if cursor != "" {
			fmt.Fprintf(cmd.ErrWriter, "\nTo go on from here, add --from %s\n", terminal.Safe(cursor))
		}
		return nil
	})
}

func printWatched(cmd *cli.Command, records []events.Record) error {
	out, style := bufio.NewWriter(cmd.Writer), terminal.StyleFor(cmd.Writer)
	for _, r := range records {
		switch {
		case r.Decision == nil && cmd.Bool("decisions"):
		case cmd.Bool("json"):
			if err := printJSON(out, r); err != nil {
				return err
			}
		case r.Decision != nil:
			printDecision(out, style, r.Decision)
		case r.Event != nil:
			printLine(out, style, r.Event.At, r.Key(), fmt.Sprintf("%-16s  %s", r.Event.Type, terminal.Event(r.Event)))
		}
	}
	return out.Flush()
}
