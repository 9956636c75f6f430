package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

const proxyPackage = "internal/codexproxy"

func (b *bench) buildProxyBenchmark(ctx context.Context) error {
	return run(ctx, b.repo, "go", "test", "-c", "-o", b.program("codexproxy.test"), "./"+proxyPackage)
}

// codexRow runs the proxy's own benchmark, whose round trip passes it twice.
func (b *bench) codexRow(ctx context.Context) ([]line, error) {
	cmd := exec.CommandContext(ctx, b.program("codexproxy.test"),
		"-test.run=^$", "-test.bench=RoundTrip", "-test.benchtime="+b.duration(2*time.Second).String())
	cmd.Dir = filepath.Join(b.repo, proxyPackage)
	nanoseconds, err := figures(cmd, `(?s)direct.*?([\d.]+) ns/op.*proxied.*?([\d.]+) ns/op`)
	if err != nil {
		return nil, err
	}
	added := time.Duration(nanoseconds[1]-nanoseconds[0]) / 2
	return []line{timeUnder("Codex proxy: time added to a message, mean", added, time.Millisecond)}, nil
}

// installTypeScriptClient does nothing for a Node that is too old, which fails
// only the row.
func (b *bench) installTypeScriptClient(ctx context.Context) error {
	if err := checkNode(ctx); err != nil {
		log.Print(err)
		return nil
	}
	return run(ctx, filepath.Join(b.repo, "integrations"), "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
}

func checkNode(ctx context.Context) error {
	if version, err := figures(exec.CommandContext(ctx, "node", "--version"), `v(\d+)`); err != nil || version[0] < 24 {
		return errors.New("the typescript row needs Node 24 or later on PATH")
	}
	return nil
}

// typeScriptRow runs that client's own benchmark, whose events are not padded.
func (b *bench) typeScriptRow(ctx context.Context) (lines []line, err error) {
	if err := checkNode(ctx); err != nil {
		return nil, err
	}
	for _, workers := range []int{1, concurrency} {
		err := b.withEmpty(ctx, func(t *turnkeeper) error {
			cmd := exec.CommandContext(ctx, "node", filepath.Join(b.repo, "integrations", "client", "bench", "turns.ts"),
				"nats://"+t.nats, fmt.Sprint(b.duration(4*time.Second).Seconds()), strconv.Itoa(workers))
			result, err := figures(cmd, `(\d+) turns a second \((\d+) turns`)
			if err != nil {
				return err
			}
			lines = append(lines, line{
				work: fmt.Sprintf("TypeScript client, %d at once, a request per small event", workers),
				ours: perSecond(result[0]).of("turns"),
			})
			return t.confirm(ctx, time.Time{}, int(result[1]))
		})
		if err != nil {
			return nil, err
		}
	}
	send, err := b.sendOverhead(ctx, "TypeScript", time.Millisecond, func(t *turnkeeper, seconds string) *exec.Cmd {
		return exec.CommandContext(ctx, "node", filepath.Join(b.repo, "integrations", "client", "bench", "send.ts"), "nats://"+t.nats, seconds)
	})
	return append(lines, send), err
}

// installPython only reports a failure, which then fails the row.
func (b *bench) installPython(ctx context.Context) error {
	if b.python != "" {
		return nil
	}
	dir := filepath.Join(b.dir, "python")
	b.python = filepath.Join(dir, "bin", "python")
	err := run(ctx, b.dir, "micromamba", "create", "-y", "-p", dir, "-c", "conda-forge", "python=3.12", "aiohttp", "cachetools", "tenacity")
	if err != nil {
		log.Printf("the python row needs micromamba, or --python: %v", err)
	}
	return nil
}

func (b *bench) pythonRow(ctx context.Context) ([]line, error) {
	dir := filepath.Join(b.repo, "integrations", "python")
	send, err := b.sendOverhead(ctx, "Python", 2*time.Millisecond, func(t *turnkeeper, seconds string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, b.python, "-B", filepath.Join(dir, "bench", "send.py"), "http://"+t.http, seconds)
		cmd.Env = append(os.Environ(), "PYTHONPATH="+filepath.Join(dir, "src"))
		return cmd
	})
	return []line{send}, err
}

// sendOverhead runs a client's own measure of what [bench.sendRow] measures for Go.
func (b *bench) sendOverhead(ctx context.Context, language string, goal time.Duration, command func(*turnkeeper, string) *exec.Cmd) (l line, err error) {
	err = b.withEmpty(ctx, func(t *turnkeeper) error {
		result, err := figures(command(t, fmt.Sprint(b.duration(3*time.Second).Seconds())), `(\d+) microseconds at the median \((\d+) turns`)
		if err != nil {
			return err
		}
		l = sendLine(language, time.Duration(result[0])*time.Microsecond, goal)
		return t.confirm(ctx, time.Time{}, int(result[1]))
	})
	return l, err
}

// figures runs a program, and returns the numbers that pattern captures in its output.
func figures(cmd *exec.Cmd, pattern string) ([]float64, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	match := regexp.MustCompile(pattern).FindSubmatch(out)
	if match == nil {
		return nil, fmt.Errorf("%s printed no result:\n%s", cmd, out)
	}
	numbers := make([]float64, len(match)-1)
	for i := range numbers {
		if numbers[i], err = strconv.ParseFloat(string(match[i+1]), 64); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}
