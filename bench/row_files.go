package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

func (b *bench) replayRow(ctx context.Context) ([]line, error) {
	file, err := b.largeEventFile()
	if err != nil {
		return nil, err
	}
	ours, err := medianRun(ctx, b.program("turnkeeper"), "replay", "--json", file)
	if err != nil {
		return nil, err
	}
	if ours.lines != b.fileTurns() {
		return nil, fmt.Errorf("replay printed %d turns of %d", ours.lines, b.fileTurns())
	}
	l, err := againstJQ(ctx, "replay --json of "+number(b.fileTurns()*len(script))+" events", ours, file)
	l.ours += ", " + ours.memory.String()
	return []line{l.atLeast(2.5)}, err
}

func (b *bench) auditRow(ctx context.Context) ([]line, error) {
	dir, err := b.folder()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	size := b.count(1e9)
	files, err := writeRollouts(dir, filepath.Join(b.repo, "testdata", "codex-rollouts"), size)
	if err != nil {
		return nil, err
	}
	ours, err := medianRun(ctx, b.program("turnkeeper"), "audit", "--json", dir)
	if err != nil {
		return nil, err
	}
	if ours.lines == 0 {
		return nil, fmt.Errorf("audit found none of the faults in %d rollouts", len(files))
	}
	work := "audit of " + humanize.Bytes(uint64(size)) + " in " + number(len(files)) + " rollouts"
	l, err := againstJQ(ctx, work, ours, files...)
	return []line{l.atLeast(1), memoryUnder(work+": peak memory", ours.memory, 200)}, err
}

func againstJQ(ctx context.Context, work string, ours command, files ...string) (line, error) {
	var jq time.Duration
	for some := range slices.Chunk(files, 5000) { // A command line has a limit.
		c, err := medianRun(ctx, "jq", append([]string{"-c", ".type"}, some...)...)
		if err != nil {
			return line{}, err
		}
		jq += c.took
	}
	return line{work: work, ours: short(ours.took), peer: "jq -c .type " + short(jq), ratio: jq.Seconds() / ours.took.Seconds()}, nil
}

// transferRow imports a file of events, exports it, and imports that export into
// another service: for one turn, and for many.
func (b *bench) transferRow(ctx context.Context) ([]line, error) {
	small := filepath.Join(b.dir, "one-turn.jsonl")
	if err := writeTurns(small, 1); err != nil {
		return nil, err
	}
	large, err := b.largeEventFile()
	if err != nil {
		return nil, err
	}
	few, err := b.transfer(ctx, small, 1)
	if err != nil {
		return nil, err
	}
	many, err := b.transfer(ctx, large, b.fileTurns())
	return append(few, many...), err
}

func (b *bench) transfer(ctx context.Context, file string, turns int) (lines []line, err error) {
	export, err := os.CreateTemp(b.dir, "export-*.jsonl")
	if err != nil {
		return nil, err
	}
	defer os.Remove(export.Name())
	defer export.Close()

	step := func(t *turnkeeper, work string, out io.Writer, name string, args ...string) error {
		c, err := timeCommand(ctx, out, b.program("turnkeeper"), append([]string{name, "--nats", t.nats}, args...)...)
		if err != nil {
			return err
		}
		n := turns * len(script)
		lines = append(lines, line{
			work: work + ", " + number(n) + " events",
			ours: fmt.Sprintf("%s, %s, %s", short(c.took), rate(n, c.took).of("events"), c.memory),
		})
		return t.confirmDelivered(ctx, time.Time{}, turns)
	}
	err = b.withEmpty(ctx, func(t *turnkeeper) error {
		if err := step(t, "import of a file", io.Discard, "import", file); err != nil {
			return err
		}
		return step(t, "export", export, "export")
	})
	if err == nil {
		err = b.withEmpty(ctx, func(t *turnkeeper) error { return step(t, "import of an export", io.Discard, "import", export.Name()) })
	}
	return lines, err
}
