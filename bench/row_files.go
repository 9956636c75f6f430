package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

func (b *bench) replayRow(ctx context.Context) ([]line, error) {
	same, err := b.largeEventFile()
	if err != nil {
		return nil, err
	}
	uniform, err := b.replay(ctx, number(b.fileTurns()*len(script))+" events of like turns", same, b.fileTurns())
	if err != nil {
		return nil, err
	}
	path := filepath.Join(b.dir, "varied.jsonl")
	defer os.Remove(path)
	turns, err := writeVariedTurns(path, b.count(1_000_000))
	if err != nil {
		return nil, err
	}
	varied, err := b.replay(ctx, number(b.count(1_000_000))+" events of varied turns", path, turns)
	return []line{uniform, varied}, err
}

func (b *bench) replay(ctx context.Context, what, file string, turns int) (line, error) {
	ours, err := medianRun(ctx, b.program("turnkeeper"), "replay", "--json", file)
	if err != nil {
		return line{}, err
	}
	if ours.lines != turns {
		return line{}, fmt.Errorf("replay printed %d turns of %d", ours.lines, turns)
	}
	jq, err := timeJQ(ctx, file)
	return againstJQ("replay --json of "+what, ours, jq).atLeast(2.5), err
}

// auditInput is a format as people have it: a folder of sessions, or one capture.
type auditInput struct {
	name, pattern, except string
	joined                bool
}

var auditInputs = []auditInput{
	{name: "Codex rollouts", pattern: "codex-rollouts/*.jsonl"},
	{name: "a Codex trace", pattern: "codex-traces/*.jsonl", joined: true},
	{name: "Agent SDK sessions", pattern: "agent-sdk/*.jsonl", except: "--stream"},
	{name: "Agent SDK stream-json", pattern: "agent-sdk/*--stream.jsonl", joined: true},
	{name: "OpenClaw transcripts", pattern: "openclaw/*/transcript.jsonl"},
	{name: "our own events", pattern: "scenarios/*.jsonl", joined: true},
}

func (b *bench) auditRow(ctx context.Context) (lines []line, err error) {
	for _, input := range auditInputs {
		more, err := b.audit(ctx, input)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", input.name, err)
		}
		lines = append(lines, more...)
	}
	return lines, nil
}

func (b *bench) audit(ctx context.Context, input auditInput) ([]line, error) {
	all, err := b.fixtures(input.pattern, input.except)
	if err != nil {
		return nil, err
	}
	dir, err := b.folder()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	size, files := b.count(1e9), []string{filepath.Join(dir, "all.jsonl")}
	if input.joined {
		err = all.writeJoined(files[0], size)
	} else {
		files, err = all.writeFolder(dir, size)
	}
	if err != nil {
		return nil, err
	}
	ours, err := medianRun(ctx, b.program("turnkeeper"), "audit", "--json", dir)
	if err != nil {
		return nil, err
	}
	if ours.lines == 0 {
		return nil, errors.New("audit found none of the faults")
	}
	work := "audit of " + humanize.Bytes(uint64(size)) + " of " + input.name
	jq, err := timeJQ(ctx, files...)
	return []line{againstJQ(work, ours, jq).atLeast(1), memoryUnder(work+": peak memory", ours.memory, 200)}, err
}

// timeJQ runs it once: it takes seconds, and varies little.
func timeJQ(ctx context.Context, files ...string) (took time.Duration, err error) {
	for some := range slices.Chunk(files, 5000) { // A command line has a limit.
		c, err := timeCommand(ctx, io.Discard, "jq", append([]string{"-c", ".type"}, some...)...)
		if err != nil {
			return 0, err
		}
		took += c.took
	}
	return took, nil
}

func againstJQ(work string, ours command, jq time.Duration) line {
	return line{work: work, ours: short(ours.took) + ", " + ours.memory.String(), peer: "jq -c .type " + short(jq), ratio: jq.Seconds() / ours.took.Seconds()}
}

// transferRow imports a file of events, exports it, and imports that export into
// another service: for one turn, and for many.
func (b *bench) transferRow(ctx context.Context) ([]line, error) {
	small, export := filepath.Join(b.dir, "one-turn.jsonl"), filepath.Join(b.dir, "export.jsonl")
	defer os.Remove(export)
	if err := writeTurns(small, 1); err != nil {
		return nil, err
	}
	one, err := b.transfer(ctx, small, export, 1)
	if err != nil {
		return nil, err
	}
	large, err := b.largeEventFile()
	if err != nil {
		return nil, err
	}
	many, err := b.transfer(ctx, large, export, b.fileTurns())
	if err != nil {
		return nil, err
	}
	jq, err := timeJQ(ctx, export)
	size := ", " + number(b.fileTurns()*len(script)) + " events"
	return []line{
		{work: "import, export and import of one turn", ours: short(one.imported.took) + ", " + short(one.exported.took) + ", " + short(one.restored.took)},
		{work: "import of a file" + size, ours: short(many.imported.took) + ", " + many.imported.memory.String()},
		againstJQ("export"+size, many.exported, jq).atLeast(2),
		againstJQ("import of that export"+size, many.restored, jq).atLeast(1),
	}, err
}

type transfer struct{ imported, exported, restored command }

func (b *bench) transfer(ctx context.Context, file, exportPath string, turns int) (result transfer, err error) {
	export, err := os.Create(exportPath)
	if err != nil {
		return result, err
	}
	defer export.Close()
	step := func(t *turnkeeper, c *command, out io.Writer, name string, args ...string) (err error) {
		if *c, err = timeCommand(ctx, out, b.program("turnkeeper"), append([]string{name, "--nats", t.nats}, args...)...); err != nil {
			return err
		}
		return t.confirmDelivered(ctx, time.Time{}, turns)
	}
	err = b.withEmpty(ctx, func(t *turnkeeper) error {
		if err := step(t, &result.imported, io.Discard, "import", file); err != nil {
			return err
		}
		return step(t, &result.exported, export, "export")
	})
	if err == nil {
		err = b.withEmpty(ctx, func(t *turnkeeper) error { return step(t, &result.restored, io.Discard, "import", exportPath) })
	}
	return result, err
}
