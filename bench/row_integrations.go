package main

import (
	"context"
	"fmt"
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

// bundleTypeScriptBenchmark makes one file that any current Node runs.
func (b *bench) bundleTypeScriptBenchmark(ctx context.Context) error {
	dir := filepath.Join(b.repo, "integrations")
	if err := run(ctx, dir, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"); err != nil {
		return err
	}
	return run(ctx, dir, filepath.Join(dir, "node_modules", ".bin", "esbuild"), "client/bench/turns.ts",
		"--bundle", "--platform=node", "--format=esm", "--outfile="+b.program("turns.mjs"),
		`--banner:js=import { createRequire } from "node:module"; const require = createRequire(import.meta.url);`)
}

// typeScriptRow runs that client's own benchmark, whose events are not padded.
func (b *bench) typeScriptRow(ctx context.Context) (lines []line, err error) {
	for _, workers := range []int{1, concurrency} {
		err := b.withEmpty(ctx, func(t *turnkeeper) error {
			cmd := exec.CommandContext(ctx, "node", b.program("turns.mjs"),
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
	return lines, nil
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
