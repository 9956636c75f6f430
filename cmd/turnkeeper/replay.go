package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/urfave/cli/v3"
	"golang.org/x/sync/errgroup"

	"github.com/turnkeeper/turnkeeper/events"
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
	options.NoLog = cmd.Bool("json") && until == 0 && !cmd.Bool("web")
	if session != "" || turn != "" {
		options.Keep = func(k events.Key) bool {
			return (session == "" || k.Session == session) && (turn == "" || k.Turn == turn)
		}
	}

	// Any turn may get a late event, so all are kept, and collecting finds little.
	debug.SetGCPercent(400)
	options.Read = replay.ReadOptions{
		Format: string(read.Format), Mode: read.Mode, Chat: read.Chat,
		MessageTool: read.MessageTool, Housekeeping: read.Housekeeping, Warn: read.Warn,
	}
	turns, err := replay.Files(cmd.Args().Slice(), options)
	if err != nil {
		return err
	}
	if len(turns) == 0 && options.Keep != nil {
		return errors.New("no turn matches --turn and --session; leave them out to see every turn")
	}
	drifted := reportDrift(cmd, turns)
	for i := 0; until > 0 && i < len(turns); i++ {
		if turns[i], err = turns[i].Until(until); err != nil {
			return err
		}
	}

	if cmd.Bool("json") {
		err = printViews(cmd.Writer, turns)
	} else if !cmd.Bool("web") {
		err = printTimelines(cmd.Writer, turns)
	}
	if err == nil && cmd.Bool("web") {
		err = serveTurns(ctx, cmd, turns)
	}
	if err == nil && drifted {
		return exitCode(exitFound)
	}
	return err
}

// reportDrift names each exported turn that replays otherwise than it was
// recorded, and reports whether any did so under its own policy.
func reportDrift(cmd *cli.Command, turns []*replay.Result) (drifted bool) {
	for _, t := range turns {
		if d := t.Drift(); d != nil {
			drifted = drifted || t.AsRecorded
			warn(cmd, fmt.Sprintf("turn %q of session %q differs from its record at decision %d: recorded %s, replayed %s",
				d.Turn, d.Session, d.Number, replay.Describe(d.Was), replay.Describe(d.Would)))
		}
	}
	return drifted
}

// printViews encodes on every core, a few hundred turns at a time.
func printViews(w io.Writer, turns []*replay.Result) error {
	const share = 256
	parts := make([]bytes.Buffer, runtime.GOMAXPROCS(0))
	for round := range slices.Chunk(turns, share*len(parts)) {
		var encoders errgroup.Group
		for i, some := range slices.Collect(slices.Chunk(round, share)) {
			encoders.Go(func() error { return printJSONLines(&parts[i], replay.Views(some)) })
		}
		if err := encoders.Wait(); err != nil {
			return err
		}
		for i := range parts {
			if _, err := parts[i].WriteTo(w); err != nil {
				return err
			}
		}
	}
	return nil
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
