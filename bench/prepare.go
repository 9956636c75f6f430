package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const restateVersion = "1.7.12"

// prepareAndIsolate does all that needs the network, then runs this program again
// in a namespace that has only loopback.
func (b *bench) prepareAndIsolate(ctx context.Context, chosen []row, names string) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("bench runs on Linux only: it needs network namespaces and /proc")
	}
	if b.repo, err = filepath.Abs(b.repo); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp(b.dir, "turnkeeper-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}

	log.Print("building")
	if err := run(ctx, b.repo, "go", "build", "-o", b.program("turnkeeper"), "./cmd/turnkeeper"); err != nil {
		return err
	}
	for _, r := range chosen {
		if r.prepare == nil {
			continue
		}
		if err := r.prepare(b, ctx); err != nil {
			return fmt.Errorf("prepare the %s row: %w", r.name, err)
		}
	}

	self, err := os.Executable()
	if err != nil {
		return err
	}
	inner := exec.CommandContext(ctx, "unshare", "--map-root-user", "--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh",
		self, "--isolated", "--rows", names, "--scale", fmt.Sprint(b.scale), "--dir", b.dir, "--restate", b.restate, "--python", b.python, "--repo", b.repo)
	inner.Cancel = func() error { return inner.Process.Signal(os.Interrupt) } // It has servers to stop.
	inner.Stdout, inner.Stderr, inner.Env = os.Stdout, os.Stderr, slices.DeleteFunc(os.Environ(), isSetting)
	return inner.Run()
}

// isSetting is true of a variable that would move a server off its defaults.
func isSetting(variable string) bool {
	return slices.ContainsFunc([]string{"TURNKEEPER_", "NATS_", "RESTATE_"}, func(prefix string) bool {
		return strings.HasPrefix(variable, prefix)
	})
}

// installRestate takes the binary from its makers' npm package, and runs none of its scripts.
func (b *bench) installRestate(ctx context.Context) error {
	if b.restate != "" {
		return nil
	}
	name := "@restatedev/restate-server-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	b.restate = filepath.Join(b.dir, "node_modules", name, "bin", "restate-server")
	return run(ctx, b.dir, "npm", "install", "--prefix", b.dir, "--ignore-scripts", "--no-audit", "--no-fund", name+"@"+restateVersion)
}

func (b *bench) program(name string) string { return filepath.Join(b.dir, "bin", name) }

// folder makes a new, empty scratch folder.
func (b *bench) folder() (string, error) { return os.MkdirTemp(b.dir, "work-") }

func run(ctx context.Context, dir, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
