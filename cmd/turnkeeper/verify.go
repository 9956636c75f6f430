package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/internal/netconf"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
	"github.com/turnkeeper/turnkeeper/server"
	"github.com/turnkeeper/turnkeeper/store"
)

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name:  "verify",
		Usage: "check every commit of the log, and name what is lost",
		Description: `Reads the data folder of a service that is stopped or, with --nats, a log in
your own NATS, which may be in use: sign in there as the service does.
Exits with 1 if it finds damage.

Examples:
   turnkeeper verify --data /var/lib/turnkeeper
   turnkeeper verify --nats nats://nats-1:4222 --creds service.creds --json`,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "data", Usage: "data `FOLDER` of the stopped service", Value: defaultDir, Sources: variableFor("data")},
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
		err = printJSON(out, verdict)
	} else {
		printVerdict(out, verdict)
	}
	if err == nil && verdict.Damaged() {
		return exitCode(exitFound)
	}
	return err
}

// verify reads the log that the flags name. The NATS variables give way to --data.
func verify(ctx context.Context, cmd *cli.Command) (verdict server.Verdict, err error) {
	dir, given := cmd.String("data"), natsFlagsGiven(cmd)
	switch {
	case namesNATS(cmd) && !cmd.IsSet("data"):
		dir = ""
	case !namesNATS(cmd) || !slices.Contains(given, "nats") && !slices.Contains(given, "context"):
		return server.Verify(ctx, nil, subjects(cmd), "", dir)
	}
	// Replies come where the service's do, since only its NATS user may read the log.
	err = withJetStream(cmd, func(conn *nats.Conn, domain string) (err error) {
		verdict, err = server.Verify(ctx, conn, subjects(cmd), domain, dir)
		return err
	}, netconf.ServiceInbox(subjects(cmd)))
	return verdict, err
}

func printVerdict(w io.Writer, v server.Verdict) {
	lost := false
	for _, p := range v.Partitions {
		fmt.Fprintf(w, "partition %d: %s whole\n", p.Partition, terminal.Count(p.Commits, "commit"))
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
