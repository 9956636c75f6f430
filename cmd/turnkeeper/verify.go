package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/internal/datadir"
	"github.com/turnkeeper/turnkeeper/internal/embedded"
	"github.com/turnkeeper/turnkeeper/internal/engine"
	"github.com/turnkeeper/turnkeeper/internal/render"
	"github.com/turnkeeper/turnkeeper/store"
)

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name:  "verify",
		Usage: "check every commit of the log, and name what is lost",
		Description: `Reads the data folder of a service that is stopped or, with --nats, a log in
your own NATS, which may be in use. Exits with 1 if it finds damage.

Examples:
   turnkeeper verify --data /var/lib/turnkeeper
   turnkeeper verify --nats nats://nats-1:4222 --json`,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "data", Usage: "data `FOLDER` of the stopped service", Value: datadir.Default, Sources: variableFor("data")},
			&cli.BoolFlag{Name: "json", Usage: "print the verdict as one JSON object"},
		}, connectionFlags()...),
		Action: runVerify,
	}
}

func runVerify(ctx context.Context, cmd *cli.Command) error {
	if cmd.Args().Present() {
		return errors.New("verify takes no arguments; name the folder with --data")
	}
	verdict, err := verify(ctx, cmd)
	if err != nil {
		return err
	}
	if out := cmd.Root().Writer; cmd.Bool("json") {
		err = printJSONLines(out, slices.Values([]engine.Verdict{verdict}))
	} else {
		printVerdict(out, verdict)
	}
	if err == nil && verdict.Damaged() {
		return exitCode(exitFound)
	}
	return err
}

func verify(ctx context.Context, cmd *cli.Command) (verdict engine.Verdict, err error) {
	// A shell often has the NATS variables set for other commands, so they give way to --data.
	c := natsConfig(cmd)
	byFlag := c.URL != os.Getenv("NATS_URL") || c.Context != os.Getenv("NATS_CONTEXT")
	external := (c.URL != "" || c.Context != "") && (byFlag || !cmd.IsSet("data"))
	var logDir, indexDir string
	if !external || cmd.IsSet("data") {
		dir, err := datadir.Open(cmd.String("data"))
		if err != nil {
			return verdict, err
		}
		defer dir.Close()
		logDir, indexDir = dir.Log(), dir.Index()
	}
	dial := func() (*nats.Conn, error) { return connect(cmd) }
	if !external {
		server, err := embedded.Start(embedded.Config{Dir: logDir, Subjects: subjects(cmd)})
		if err != nil {
			return verdict, err
		}
		defer server.Close()
		dial = func() (*nats.Conn, error) { return server.Connect(cmd.FullName()) }
	}
	conn, err := dial()
	if err != nil {
		return verdict, err
	}
	defer conn.Close()
	return engine.Verify(ctx, conn, subjects(cmd), indexDir)
}

func printVerdict(w io.Writer, v engine.Verdict) {
	lost := false
	for _, p := range v.Partitions {
		fmt.Fprintf(w, "partition %d: %s whole\n", p.Partition, render.Count(p.Commits, "commit"))
		printCommits(w, "lost", p.Lost)
		printCommits(w, "lost and accepted", p.Accepted)
		for _, key := range p.Turns {
			fmt.Fprintf(w, "  damaged: session %q turn %q\n", key.Session, key.Turn)
		}
		if !p.Complete {
			fmt.Fprintln(w, "  No index has seen all the lost commits. Every turn open at the time counts as damaged, and others may be gone unnamed.")
		}
		lost = lost || len(p.Lost) > 0
	}
	if v.IndexCorrupt {
		fmt.Fprintln(w, "The index is corrupt. The next start rebuilds it from the log.")
	}
	if lost {
		fmt.Fprintln(w, "The log is damaged. Restore a backup, or go on without these turns: start once with turnkeeper serve --accept-damage.")
	} else {
		fmt.Fprintln(w, "The log is sound.")
	}
}

func printCommits(w io.Writer, label string, commits store.Ranges) {
	for _, r := range commits {
		noun := "commits"
		if r.From == r.To {
			noun = "commit"
		}
		fmt.Fprintf(w, "  %s: %s %v\n", label, noun, r)
	}
}
