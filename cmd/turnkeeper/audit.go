package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/audit"
	"github.com/turnkeeper/turnkeeper/internal/logfile"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

// How many causes the summary names, and how many turns a terminal is shown, so
// that the summary stays in reach.
const (
	maxCauses       = 10
	turnsOnTerminal = 10
)

func auditCommand() *cli.Command {
	return &cli.Command{
		Name:      "audit",
		Usage:     "list the recorded turns that double-posted, got no reply, were released early or stalled",
		ArgsUsage: "[PATH...]",
		Description: `Reads files and whole folders, in any mix of the formats that replay reads, with no server.
With no path it reads the usual folders of Codex, OpenClaw and the Claude Agent SDK.
Exits with 1 if it found faults. Otherwise it exits with 2 if a file could not be read.

Examples:
   turnkeeper audit --since 7d
   turnkeeper audit exports/ --json | jq -r .command`,
		Flags: append(append(inputFlags(), webFlags()...),
			replayPolicyFlag(),
			&cli.StringFlag{Name: "since", Usage: "only turns that went on after `TIME`: a time, a date, or an age such as 24h or 7d"},
			&cli.BoolFlag{Name: "all", Usage: fmt.Sprintf("list every turn with a fault on a terminal too, not only the latest %d", turnsOnTerminal)},
			&cli.BoolFlag{Name: "json", Usage: "print one JSON object per listed turn, and the summary on stderr"},
		),
		Action: runAudit,
	}
}

func runAudit(ctx context.Context, cmd *cli.Command) (err error) {
	in, options, err := auditSettings(cmd)
	if err != nil {
		return err
	}
	go keepHeadroom(ctx)
	report, err := audit.Run(in, options)
	if err != nil {
		return err
	}
	defer report.Close()
	if report.Logs == 0 && report.Turns == 0 && report.Older == 0 {
		return endSurvey(cmd, report.Coverage, 0)
	}
	if err := printAudit(cmd, report); err != nil {
		return err
	}
	if cmd.Bool("web") && report.Turns > 0 {
		if err := serveTurns(ctx, cmd, report.Replayed()); err != nil {
			return err
		}
	}
	return endSurvey(cmd, report.Coverage, report.Faulty)
}

func auditSettings(cmd *cli.Command) (in audit.Input, o audit.Options, err error) {
	if in, err = surveyInput(cmd); err != nil {
		return in, o, err
	}
	if o.Replay, err = replayOptions(cmd); err != nil {
		return in, o, err
	}
	if o.Since, err = timeFlag(cmd, "since"); err != nil {
		return in, o, err
	}
	o.Replay.NoLog, o.Describe = !cmd.Bool("web"), describer(cmd)
	if !cmd.Args().Present() {
		// Only where a runtime writes its own files can their dates be trusted.
		in.ChangedSince = o.Since
		in.Paths, err = usualFolders(cmd.Root().ErrWriter)
	}
	return in, o, err
}

// usualFolders returns the runtimes' folders that exist, and says where it looked.
func usualFolders(w io.Writer) (present []string, err error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, fmt.Errorf("find the usual folders: %w; name the files or folders to read", err)
	}
	for _, folder := range logfile.UsualFolders(os.Getenv, home) {
		note := ""
		if _, err := os.Stat(folder); errors.Is(err, os.ErrNotExist) {
			note = " (not there)"
		} else {
			present = append(present, folder)
		}
		fmt.Fprintf(w, "Looking in %s%s\n", terminal.Safe(folder), note)
	}
	return present, nil
}

// describer returns the function that writes a listed turn, as JSON or as text.
func describer(cmd *cli.Command) func(file string, turn *events.Turn) ([]byte, error) {
	command, style := replayLines(cmd), terminal.StyleFor(cmd.Writer)
	if cmd.Bool("json") {
		type entry struct {
			File    string `json:"file"`
			Command string `json:"command"`
			*events.Turn
		}
		return func(file string, turn *events.Turn) ([]byte, error) {
			line, err := events.Marshal(entry{file, command(file, turn.Key()), turn})
			return append(line, '\n'), err
		}
	}
	return func(file string, turn *events.Turn) ([]byte, error) {
		text := fmt.Appendf(nil, "\n%s  turn %s of session %s\n  %s\n", style.Bad(terminal.Faults(turn)),
			terminal.Safe(turn.Turn), terminal.Safe(turn.Session), terminal.Safe(turn.Cause))
		for _, caveat := range turn.Caveats {
			text = fmt.Appendf(text, "  Note: %s\n", terminal.Safe(caveat))
		}
		return fmt.Appendf(text, "  %s\n", style.Faint(terminal.Safe(command(file, turn.Key())))), nil
	}
}

func printAudit(cmd *cli.Command, report *audit.Report) error {
	out := bufio.NewWriterSize(cmd.Writer, 64<<10)
	if cmd.Bool("json") {
		printSummary(cmd.Root().ErrWriter, report)
	} else {
		printSummary(out, report)
		if report.Faulty > turnsOnTerminal && !cmd.Bool("all") && terminal.IsTerminal(cmd.Writer) {
			report.KeepLatest(turnsOnTerminal)
			fmt.Fprintf(out, "\nThe latest %d follow; --all lists every one.\n", turnsOnTerminal)
		}
	}
	return errors.Join(report.WriteListed(out), out.Flush())
}

func printSummary(w io.Writer, report *audit.Report) {
	var counts []string
	for _, f := range events.Fault("").Values() {
		if n := report.Faults[f]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, f))
		}
	}
	fmt.Fprintf(w, "Read %s.\n%s with faults%s.\n", describeCoverage(report.Turns, report.Coverage),
		terminal.Count(report.Faulty, "turn"), strings.TrimSuffix(": "+strings.Join(counts, ", "), ": "))
	if report.Unsure > 0 {
		fmt.Fprintf(w, "Unsure of %s: progress passed for the reply, but the log cannot show that it was up to date.\n", terminal.Count(report.Unsure, "more turn"))
	}
	fmt.Fprintf(w, "Spent %s; wasted %s.\n", terminal.Cost(report.Spent), terminal.Cost(report.Wasted))
	printCauses(w, &report.Summary)
}

// printCauses writes each runtime's count, and under it its share of the most common causes.
func printCauses(w io.Writer, s *audit.Summary) {
	causes := s.Causes()
	shown := causes[:min(len(causes), maxCauses)]
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, runtime := range slices.Sorted(maps.Keys(s.Runtimes)) {
		count, name := s.Runtimes[runtime], terminal.Safe(runtime)
		if runtime == "" {
			name = "unnamed runtime"
		}
		fmt.Fprintf(table, "\n%s: %d of %s\n", name, count.Faulty, terminal.Count(count.Turns, "turn"))
		rest := count.Faulty
		for _, c := range shown {
			if c.Runtime == runtime {
				rest -= c.Turns
				fmt.Fprintf(table, "  %d\t%s\t%s\n", c.Turns, c.Fault, terminal.Safe(c.Sentence))
			}
		}
		if rest > 0 {
			fmt.Fprintf(table, "  %d\tof other causes\n", rest)
		}
	}
	_ = table.Flush() // A failed write shows at the next one.
}
