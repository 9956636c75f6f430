package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

func turnsCommand() *cli.Command {
	return &cli.Command{
		Name:  "turns",
		Usage: "list or count the service's turns, or list its pending decisions",
		Description: `Turns come newest first. Every filter that is given must match.

Examples:
   turnkeeper turns --attention --since 24h
   turnkeeper turns --search 7014
   turnkeeper turns --fault missing_reply --all --json
   turnkeeper turns --count --label team=support
   turnkeeper turns --pending --runtime codex`,
		Flags: slices.Concat([]cli.Flag{
			&cli.IntFlag{Name: "limit", Value: events.DefaultPage, Usage: "list at most `N` turns"},
			&cli.BoolFlag{Name: "all", Usage: "list every turn that matches"},
			&cli.StringFlag{Name: "cursor", Usage: "go on from the `CURSOR` that an earlier list printed"},
			&cli.BoolFlag{Name: "count", Usage: "count by fault, outcome, finding, runtime and model"},
			&cli.StringFlag{Name: "interval", Usage: "with --count, also count in each `PERIOD`, such as 1h or 1d"},
			&cli.BoolFlag{Name: "pending", Usage: "list the decisions that runtimes have yet to act on"},
			&cli.BoolFlag{Name: "json", Usage: "print one JSON object per line"},
		}, filterFlags(), connectionFlags()),
		Action: runTurns,
	}
}

func runTurns(ctx context.Context, cmd *cli.Command) error {
	filter, err := readFilter(cmd)
	if err := cmp.Or(err, noArguments(cmd), checkTurnsFlags(cmd)); err != nil {
		return err
	}
	interval, err := lengthFlag(cmd, "interval")
	if err != nil {
		return err
	}
	return withService(ctx, cmd, func(c *client.Client) error {
		switch {
		case cmd.Bool("count"):
			return countTurns(ctx, cmd, c, events.CountsQuery{Filter: filter, Interval: events.Duration(interval)})
		case cmd.Bool("pending"):
			return listPending(ctx, cmd, c, filter)
		default:
			return listTurns(ctx, cmd, c, filter)
		}
	})
}

// checkTurnsFlags refuses a flag that would have no effect.
func checkTurnsFlags(cmd *cli.Command) error {
	count, pending := cmd.Bool("count"), cmd.Bool("pending")
	switch {
	case count && pending:
		return errors.New("give --count or --pending, not both")
	case (count || pending) && (cmd.IsSet("limit") || cmd.IsSet("cursor")):
		return errors.New("--limit and --cursor page the list of turns; --count and --pending cover everything")
	case cmd.IsSet("interval") && !count:
		return errors.New("--interval needs --count")
	case cmd.Int("limit") < 1 || cmd.IsSet("limit") && cmd.Bool("all"):
		return errors.New("give a --limit of 1 or more, or --all")
	case pending && slices.ContainsFunc(filtersGiven(cmd), func(name string) bool { return name != "session" && name != "runtime" }):
		return errors.New("--pending takes only the filters --session and --runtime")
	}
	return nil
}

func listTurns(ctx context.Context, cmd *cli.Command, c *client.Client, filter events.Filter) error {
	style := terminal.StyleFor(cmd.Writer)
	out := newListing(cmd, "started", "session", "turn", "outcome", "delivery", "posts", "faults", "cause")
	query := events.TurnsQuery{Filter: filter, Paging: events.Paging{Cursor: cmd.String("cursor"), Limit: events.MaxPage}}
	for left := cmd.Int("limit"); left > 0 || cmd.Bool("all"); {
		if !cmd.Bool("all") {
			query.Limit = min(left, events.MaxPage)
		}
		page, err := c.TurnsPage(ctx, query)
		if err != nil {
			return err
		}
		for i := range page.Turns {
			t := &page.Turns[i]
			err := out.add(t, clock(t.Started), terminal.Safe(t.Session), terminal.Safe(t.Turn),
				style.Outcome(t), t.Delivery, t.Posts, style.Bad(terminal.Faults(t)), terminal.Safe(t.Cause))
			if err != nil {
				return err
			}
		}
		if left, query.Cursor = left-len(page.Turns), page.Next; page.Next == "" {
			break
		}
	}
	out.end("No turns match.")
	if query.Cursor != "" {
		fmt.Fprintf(cmd.ErrWriter, "There are more: add --all, or --cursor %s\n", terminal.Safe(query.Cursor))
	}
	return nil
}

func listPending(ctx context.Context, cmd *cli.Command, c *client.Client, filter events.Filter) error {
	style := terminal.StyleFor(cmd.Writer)
	out := newListing(cmd, "decided", "runtime", "session", "turn", "number", "decision")
	query := events.PendingQuery{Session: filter.Session, Runtime: filter.Runtime, Paging: events.Paging{Limit: events.MaxPage}}
	for d, err := range c.Pending(ctx, query) {
		if err == nil {
			err = out.add(&d, clock(d.Time), terminal.Safe(cmp.Or(d.Runtime, events.DefaultRuntime)),
				terminal.Safe(d.Session), terminal.Safe(d.Turn), d.Number, style.Decision(&d))
		}
		if err != nil {
			return err
		}
	}
	out.end("No decision is pending.")
	return nil
}

func countTurns(ctx context.Context, cmd *cli.Command, c *client.Client, query events.CountsQuery) error {
	counts, err := c.Counts(ctx, query)
	if err != nil {
		return err
	}
	if cmd.Bool("json") {
		return printJSON(cmd.Writer, counts)
	}
	fmt.Fprintf(cmd.Writer, "%s, %d open, %d unfinished, %d with faults, %d in need of attention\n",
		terminal.Count(counts.Turns, "turn"), counts.Open, counts.Unfinished, counts.Faulty, counts.Attention)
	printCounts(cmd.Writer, "fault", counts.Faults)
	printCounts(cmd.Writer, "outcome", counts.Outcomes)
	printCounts(cmd.Writer, "finding", counts.Findings)
	printCounts(cmd.Writer, "runtime", counts.Runtimes)
	printCounts(cmd.Writer, "model", counts.Models)
	for i, bucket := range counts.Buckets {
		if i == 0 {
			fmt.Fprint(cmd.Writer, "\nby start\n")
		}
		fmt.Fprintf(cmd.Writer, "%9d  %s\n", bucket.Turns, clock(bucket.Start))
	}
	return nil
}

// printCounts writes the largest first.
func printCounts[K ~string](w io.Writer, by string, counts map[K]int) {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b K) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, name := range names {
		if i == 0 {
			fmt.Fprintf(w, "\nby %s\n", by)
		}
		fmt.Fprintf(w, "%9d  %s\n", counts[name], terminal.Safe(string(name)))
	}
}

func clock(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format(time.RFC3339)
}
