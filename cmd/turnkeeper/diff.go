package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/audit"
	"github.com/turnkeeper/turnkeeper/internal/logfile"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
	"github.com/turnkeeper/turnkeeper/replay"
	"github.com/turnkeeper/turnkeeper/settlement"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name:      "diff",
		Usage:     "list the recorded turns that another policy would settle differently",
		ArgsUsage: "PATH... --policy FILE",
		Description: `Shows each turn's first difference only: after it the runtime would have done something
that no log has. Exits with 1 if any turn differs.

Examples:
   turnkeeper diff ~/.codex/sessions --policy strict.toml
   turnkeeper export | turnkeeper diff - --policy strict.toml --json`,
		Flags: append(inputFlags(),
			&cli.StringFlag{Name: "policy", Required: true, TakesFile: true, Usage: "the policy `FILE` to try"},
			&cli.StringFlag{Name: "base", TakesFile: true, Usage: "the policy `FILE` to compare with, not the default; an export has its own"},
			&cli.BoolFlag{Name: "json", Usage: "print one JSON object per turn that differs, and the totals on stderr"},
		),
		Action: runDiff,
	}
}

func runDiff(_ context.Context, cmd *cli.Command) error {
	if err := needsFiles(cmd); err != nil {
		return err
	}
	in, err := surveyInput(cmd)
	if err != nil {
		return err
	}
	other, err := logfile.ReadPolicies(cmd.String("policy"))
	if err != nil {
		return err
	}
	base := settlement.Only(settlement.DefaultPolicy())
	if path := cmd.String("base"); path != "" {
		if base, err = logfile.ReadPolicies(path); err != nil {
			return err
		}
	}
	diff := audit.Compare(in, base, other)
	if diff.Logs == 0 && diff.Turns == 0 {
		return endSurvey(cmd, diff.Coverage, 0)
	}
	command := replayLines(cmd)
	for _, c := range diff.Changes {
		c.Command = command(c.File, c.Key)
	}

	totals := cmd.Writer
	if cmd.Bool("json") {
		totals, err = cmd.Root().ErrWriter, printJSONLines(cmd.Writer, slices.Values(diff.Changes))
	} else {
		err = printChanges(cmd.Writer, diff.Changes)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(totals, "Read %s.\n%s would be settled differently.\n", describeCoverage(diff.Turns, diff.Coverage), terminal.Count(len(diff.Changes), "turn"))
	return endSurvey(cmd, diff.Coverage, len(diff.Changes))
}

func printChanges(w io.Writer, changes []*audit.Change) error {
	out, style := bufio.NewWriter(w), terminal.StyleFor(w)
	side := func(label string, d *events.Decision) {
		fmt.Fprintf(out, "  %-6s %s\n", label, terminal.Safe(replay.Describe(d)))
		if d != nil {
			fmt.Fprintf(out, "         %s\n", terminal.Safe(d.Explanation))
		}
	}
	for _, c := range changes {
		fmt.Fprintf(out, "%s, decision %d\n", style.Strong("turn "+terminal.Safe(c.Turn)+" of session "+terminal.Safe(c.Session)), c.Number)
		side("was", c.Was)
		side("would", c.Would)
		fmt.Fprintf(out, "  %s\n\n", style.Faint(terminal.Safe(c.Command)))
	}
	return out.Flush()
}
