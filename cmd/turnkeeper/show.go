package main

import (
	"context"
	"errors"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

func showCommand() *cli.Command {
	return &cli.Command{
		Name:      "show",
		Usage:     "show one of the service's turns: what happened, what was decided, and why",
		ArgsUsage: "SESSION [TURN]",
		Description: `Without TURN it shows the session's latest turn. Put -- before an id that begins with a dash.

Examples:
   turnkeeper show chat-1 msg-42
   turnkeeper show chat-1 --json`,
		Flags:  append(connectionFlags(), &cli.BoolFlag{Name: "json", Usage: "print the turn as replay --json does"}),
		Action: runShow,
	}
}

func runShow(ctx context.Context, cmd *cli.Command) error {
	key := events.Key{Session: cmd.Args().Get(0), Turn: cmd.Args().Get(1)}
	if key.Session == "" || cmd.NArg() > 2 {
		return errors.New("name a session and a turn, as in: turnkeeper show chat-1 msg-42; turnkeeper turns lists them")
	}
	return withService(ctx, cmd, func(c *client.Client) (err error) {
		if key.Turn == "" {
			if key, err = latestTurn(ctx, c, key.Session); err != nil {
				return err
			}
		}
		return withHint(showTurn(ctx, cmd, c, key))
	})
}

func latestTurn(ctx context.Context, c *client.Client, session string) (events.Key, error) {
	for turn, err := range c.Turns(ctx, events.TurnsQuery{Filter: events.Filter{Session: session}, Paging: events.Paging{Limit: 1}}) {
		return turn.Key(), err
	}
	return events.Key{}, withHint(events.Errorf(events.ErrNotFound, "session %q has no turns", session))
}

func showTurn(ctx context.Context, cmd *cli.Command, c *client.Client, key events.Key) error {
	if !cmd.Bool("json") {
		return printStoredTimeline(ctx, cmd, c, key)
	}
	turn, err := c.Get(ctx, key)
	if err != nil {
		return err
	}
	return printJSON(cmd.Writer, &turn)
}

func printStoredTimeline(ctx context.Context, cmd *cli.Command, c *client.Client, key events.Key) error {
	var log []events.Record
	for record, err := range c.Log(ctx, key) {
		if err != nil {
			return err
		}
		log = append(log, record)
	}
	return terminal.Timeline(cmd.Writer, log, terminal.StyleFor(cmd.Writer))
}
