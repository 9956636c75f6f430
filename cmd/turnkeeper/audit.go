package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/audit"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
	"github.com/turnkeeper/turnkeeper/replay"
)

func auditCommand() *cli.Command {
	return &cli.Command{
		Name:      "audit",
		Usage:     "list the recorded turns that double-posted, got no reply, were released early or stalled",
		ArgsUsage: "PATH...",
		Description: `Reads files and whole folders, in any mix of the formats that replay reads, with no server.
Exits with 1 if it found faults. Otherwise it exits with 2 if a file could not be read.

Examples:
   turnkeeper audit ~/.codex/sessions
   turnkeeper audit exports/ --json | jq -r .command`,
		Flags: append(append(inputFlags(), webFlags()...),
			replayPolicyFlag(),
			&cli.BoolFlag{Name: "json", Usage: "print one JSON object per listed turn, and the totals on stderr"},
		),
		Action: runAudit,
	}
}

func runAudit(ctx context.Context, cmd *cli.Command) error {
	in, err := surveyInput(cmd)
	if err != nil {
		return err
	}
	options, err := replayOptions(cmd)
	if err != nil {
		return err
	}
	options.NoLog = !cmd.Bool("web")
	go keepHeadroom(ctx)
	report := audit.Run(in, options)
	if report.Logs == 0 && report.Turns == 0 {
		return endSurvey(cmd, report.Coverage, 0)
	}
	var listed []*replay.Result
	for _, e := range report.Listed {
		e.Command = replayLine(cmd, e.File, e.Key())
		listed = append(listed, e.Replayed)
	}

	if cmd.Bool("json") {
		err = printJSONLines(cmd.Writer, slices.Values(report.Listed))
		printAuditTotals(cmd.Root().ErrWriter, &report)
	} else {
		err = printAudit(cmd.Writer, &report)
	}
	if err == nil && cmd.Bool("web") && len(listed) > 0 {
		err = serveTurns(ctx, cmd, listed)
	}
	if err != nil {
		return err
	}
	return endSurvey(cmd, report.Coverage, len(report.Listed))
}

func printAudit(w io.Writer, report *audit.Report) error {
	out, style := bufio.NewWriter(w), terminal.StyleFor(w)
	for _, e := range report.Listed {
		fmt.Fprintf(out, "%s  turn %s of session %s\n  %s\n", style.Bad(terminal.Faults(&e.Turn)),
			terminal.Safe(e.Turn.Turn), terminal.Safe(e.Session), terminal.Safe(e.Cause))
		for _, caveat := range e.Caveats {
			fmt.Fprintf(out, "  Note: %s\n", terminal.Safe(caveat))
		}
		fmt.Fprintf(out, "  %s\n\n", style.Faint(terminal.Safe(e.Command)))
	}
	printAuditTotals(out, report)
	return out.Flush()
}

func printAuditTotals(w io.Writer, report *audit.Report) {
	var counts []string
	for _, f := range events.Fault("").Values() {
		if n := report.Count(f); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, f))
		}
	}
	fmt.Fprintf(w, "Read %s.\n%s with faults%s.\nSpent %s; wasted %s.\n", describeCoverage(report.Turns, report.Coverage),
		terminal.Count(len(report.Listed), "turn"), strings.TrimSuffix(": "+strings.Join(counts, ", "), ": "), terminal.Cost(report.Spent), terminal.Cost(report.Wasted))
}
