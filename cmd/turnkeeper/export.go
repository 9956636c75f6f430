package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/redact"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

func exportCommand() *cli.Command {
	return &cli.Command{
		Name:  "export",
		Usage: "print the service's log as JSON Lines, for replay or import",
		Description: `With no filter it prints the whole log in order. With one, the turns that match, oldest first.

Examples:
   turnkeeper export > backup.jsonl
   turnkeeper export --finding duplicate_reply --since 7d | turnkeeper replay -
   turnkeeper export --session chat-1 --turn msg-42 --redact > bug.jsonl`,
		Flags: slices.Concat(filterFlags(), connectionFlags(), []cli.Flag{
			&cli.StringFlag{Name: "turn", Usage: "with --session, the one turn with this `ID`", Category: filterCategory},
			&cli.BoolFlag{Name: "redact", Usage: "replace texts, ids and labels with digests, keeping the verdicts"},
			&cli.BoolFlag{Name: "json", Hidden: true}, // Every read takes it, and this one prints nothing else.
		}),
		Action: runExport,
	}
}

func runExport(ctx context.Context, cmd *cli.Command) error {
	filter, err := readFilter(cmd)
	if err := cmp.Or(err, noArguments(cmd)); err != nil {
		return err
	}
	if cmd.IsSet("turn") && !slices.Equal(filtersGiven(cmd), []string{"session"}) {
		return errors.New("--turn needs --session, and takes no other filter")
	}
	return withService(ctx, cmd, func(c *client.Client) (err error) {
		x := &exporter{client: c, out: bufio.NewWriterSize(cmd.Writer, 64<<10)}
		if cmd.Bool("redact") {
			x.redactor = redact.New()
		}
		switch {
		case cmd.IsSet("turn"):
			err = withHint(x.turn(ctx, events.Key{Session: filter.Session, Turn: cmd.String("turn")}))
		case len(filtersGiven(cmd)) > 0:
			err = x.matching(ctx, filter)
		default:
			err = x.everything(ctx)
		}
		if err = cmp.Or(x.out.Flush(), err); err != nil && x.turns > 0 {
			err = fmt.Errorf("the export is not complete: %w", err)
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrWriter, "Exported %s.\n", terminal.Count(x.turns, "turn"))
		return nil
	})
}

type exporter struct {
	client   *client.Client
	out      *bufio.Writer
	redactor *redact.Redactor // nil without --redact
	turns    int
}

func (x *exporter) everything(ctx context.Context) error {
	query := events.StreamQuery{Paging: events.Paging{Limit: events.MaxPage}}
	for more := true; more; {
		page, err := x.client.Stream(ctx, query)
		if err != nil {
			return err
		}
		for _, r := range page.Records {
			if err := x.write(r); err != nil {
				return err
			}
		}
		query.Cursor, more = page.Next, page.More
	}
	return nil
}

func (x *exporter) matching(ctx context.Context, filter events.Filter) error {
	var keys []events.Key
	for turn, err := range x.client.Turns(ctx, events.TurnsQuery{Filter: filter, Paging: events.Paging{Limit: events.MaxPage}}) {
		if err != nil {
			return err
		}
		keys = append(keys, turn.Key())
	}
	for _, key := range slices.Backward(keys) {
		if err := x.turn(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

func (x *exporter) turn(ctx context.Context, key events.Key) error {
	for r, err := range x.client.Log(ctx, key) {
		if err == nil {
			err = x.write(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *exporter) write(r events.Record) error {
	if r.Event != nil && r.Event.Type == events.TurnStarted {
		x.turns++
	}
	if x.redactor != nil {
		r = x.redactor.Record(r)
	}
	line, err := r.AppendJSON(x.out.AvailableBuffer())
	if err == nil {
		_, err = x.out.Write(append(line, '\n'))
	}
	return err
}
