package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
	"github.com/turnkeeper/turnkeeper/replay"
)

func replayCommand() *cli.Command {
	return &cli.Command{
		Name:      "replay",
		Usage:     "show what Turnkeeper decides on recorded turns, and why, with no server",
		ArgsUsage: "FILE...",
		Description: `Reads Turnkeeper's own events and exports, Codex traces and rollouts, Claude Agent SDK
sessions and stream-json, and OpenClaw transcripts, trajectory folders and agent databases.
A file may be gzip or Zstandard. Several files are one log; - is stdin.
Exits with 1 if an export replays otherwise than its service decided.

Examples:
   turnkeeper replay turn.jsonl
   turnkeeper replay rollout.jsonl --turn TURN --until 9
   turnkeeper replay transcript.jsonl --mode tool_only --chat group --json`,
		Flags: append(append(inputFlags(), webFlags()...),
			replayPolicyFlag(),
			&cli.StringFlag{Name: "turn", Usage: "only the turn with this `ID`"},
			&cli.StringFlag{Name: "session", Usage: "only the session with this `ID`"},
			&cli.IntFlag{Name: "until", HideDefault: true, Usage: "show each turn as it stood after its event `N`"},
			&cli.BoolFlag{Name: "json", Usage: "print one JSON object per turn"},
		),
		Action: runReplay,
	}
}

func runReplay(ctx context.Context, cmd *cli.Command) error {
	read, err := inputOptions(cmd)
	if err != nil {
		return err
	}
	options, err := replayOptions(cmd)
	if err != nil {
		return err
	}
	session, turn, until := cmd.String("session"), cmd.String("turn"), cmd.Int("until")
	if cmd.IsSet("until") && until < 1 {
		return errors.New("--until: events count from 1")
	}
	if session != "" || turn != "" {
		options.Keep = func(k events.Key) bool {
			return (session == "" || k.Session == session) && (turn == "" || k.Turn == turn)
		}
	}
	paths := cmd.Args().Slice()
	options.NoLog = cmd.Bool("json") && until == 0 && !cmd.Bool("web")
	options.Once = !options.NoLog || slices.ContainsFunc(paths, func(path string) bool { return !logfile.CanReread(path) })
	options.Cores, read.Borrow = runtime.GOMAXPROCS(0), options.NoLog

	// Any turn may get a late event, so nothing is printed before the end. Most of
	// what is live by then is that output, which costs the collector nothing.
	debug.SetGCPercent(200)
	turns, err := replay.Summarize(logfile.ReadAll(paths, read), options, replayedAs(cmd.Bool("json"), !options.NoLog, until))
	if err != nil {
		return err
	}
	if len(turns) == 0 && options.Keep != nil {
		return errors.New("no turn matches --turn and --session; leave them out to see every turn")
	}
	return showReplayed(ctx, cmd, turns)
}

// replayed is what is kept of a turn until it is shown.
type replayed struct {
	line   []byte         // if it is to be printed as JSON
	result *replay.Result // if its log is needed
	drift  *replay.Difference
	// asRecorded is true for an export's turn under its own policy.
	asRecorded bool
	err        error
}

func replayedAs(json, withLog bool, until int) func(*replay.Result) *replayed {
	return func(result *replay.Result) *replayed {
		r := &replayed{drift: result.Drift(), asRecorded: result.AsRecorded}
		if until > 0 {
			result, r.err = result.Until(until)
		}
		if json && r.err == nil {
			r.line, r.err = events.Marshal(new(result.View()))
		}
		if withLog {
			r.result = result
		}
		return r
	}
}

func showReplayed(ctx context.Context, cmd *cli.Command, turns []*replayed) (err error) {
	drifted, results := false, make([]*replay.Result, len(turns))
	for i, t := range turns {
		if t.err != nil {
			return t.err
		}
		if d := t.drift; d != nil {
			drifted = drifted || t.asRecorded
			warn(cmd, fmt.Sprintf("turn %q of session %q differs from its record at decision %d: recorded %s, replayed %s",
				d.Turn, d.Session, d.Number, replay.Describe(d.Was), replay.Describe(d.Would)))
		}
		results[i] = t.result
	}
	if cmd.Bool("json") {
		out := bufio.NewWriterSize(cmd.Writer, 64<<10)
		for _, t := range turns {
			_, _ = out.Write(t.line) // Flush reports it.
			_ = out.WriteByte('\n')
		}
		err = out.Flush()
	} else if !cmd.Bool("web") {
		err = printTimelines(cmd.Writer, results)
	}
	if err == nil && cmd.Bool("web") {
		err = serveTurns(ctx, cmd, results)
	}
	if err == nil && drifted {
		return exitCode(exitFound)
	}
	return err
}

func printTimelines(w io.Writer, turns []*replay.Result) error {
	for i, t := range turns {
		if i > 0 {
			fmt.Fprint(w, "\n\n")
		}
		if err := terminal.Recording(w, t.Log, terminal.StyleFor(w)); err != nil {
			return err
		}
	}
	return nil
}
