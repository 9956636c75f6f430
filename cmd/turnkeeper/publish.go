package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v3"
	"golang.org/x/sync/errgroup"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

// eventsAtOnce is how many of a session's events must be answered within outageLimit.
const eventsAtOnce = 1000

func publishCommand() *cli.Command {
	return &cli.Command{
		Name:      "publish",
		Usage:     "send recorded events to the service as if they were happening now, and print its decisions",
		ArgsUsage: "FILE...",
		Description: `Reads whatever replay reads; - is stdin. A bad line stores nothing. The turns are live:
their timers run, and runtimes act on their decisions. To store history, use import.

Examples:
   turnkeeper publish turn.jsonl
   turnkeeper publish codex-trace.jsonl --mode tool_only --json`,
		Flags: slices.Concat(inputFlags(), connectionFlags(), []cli.Flag{
			&cli.BoolFlag{Name: "json", Usage: "print one JSON object per decision"},
		}),
		Action: runPublish,
	}
}

func runPublish(ctx context.Context, cmd *cli.Command) error {
	read, err := inputOptions(cmd)
	if err != nil {
		return err
	}
	return withService(ctx, cmd, func(c *client.Client) error {
		all, err := readEvents(cmd.Args().Slice(), read)
		if err != nil {
			return fmt.Errorf("%w; nothing was published", err)
		}
		sessions := groupBy(all, func(e *events.Event) string { return e.Session })
		decided := make([][]events.Decision, len(sessions))
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(sessionsAtOnce)
		for i, session := range sessions {
			group.Go(func() (err error) {
				decided[i], err = publishSession(ctx, c, session)
				return err
			})
		}
		err = group.Wait()
		if err := cmp.Or(printDecisions(cmd, slices.Concat(decided...)), err); err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrWriter, "Published %s of %s.\n", terminal.Count(len(all), "event"),
			terminal.Count(len(groupBy(all, (*events.Event).Key)), "turn"))
		return nil
	})
}

// readEvents keeps what a runtime reports. The service makes the rest anew.
func readEvents(paths []string, o logfile.Options) (all []*events.Event, err error) {
	for _, path := range paths {
		for r, err := range logfile.Read(path, o) {
			if err != nil {
				return nil, err
			}
			if e := r.Event; e != nil && e.Type != events.Tick {
				e.Position, e.At = 0, time.Time{}
				all = append(all, e)
			}
		}
	}
	return all, nil
}

func publishSession(ctx context.Context, c *client.Client, session []*events.Event) (decided []events.Decision, err error) {
	for some := range slices.Chunk(session, eventsAtOnce) {
		if ctx.Err() != nil {
			return decided, ctx.Err()
		}
		list := make([]events.Event, len(some))
		for i, e := range some {
			list[i] = *e
		}
		bounded, cancel := context.WithTimeout(ctx, outageLimit)
		answer, err := c.Submit(bounded, list...)
		cancel()
		decided = append(decided, answer.Decisions...)
		if first, ok := errors.AsType[*client.DroppedError](err); ok {
			err = first // The rest of its turn follows from it.
		}
		if err != nil {
			return decided, fmt.Errorf("%w; other events may be stored, and publishing them again is safe", err)
		}
	}
	return decided, nil
}

func printDecisions(cmd *cli.Command, decisions []events.Decision) error {
	style, printed := terminal.StyleFor(cmd.Writer), map[string]bool{}
	for i := range decisions {
		switch d := &decisions[i]; {
		case printed[d.ID]: // A repeated event is answered as its original was.
		case !cmd.Bool("json"):
			printDecision(cmd.Writer, style, d)
		default:
			if err := printJSON(cmd.Writer, d); err != nil {
				return err
			}
		}
		printed[decisions[i].ID] = true
	}
	return nil
}
