package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

// process is a server that bench started.
type process struct {
	cmd    *exec.Cmd
	output bytes.Buffer // read only after exited is closed
	exited chan struct{}
}

func start(ctx context.Context, program string, args ...string) (*process, error) {
	p := &process{cmd: exec.CommandContext(ctx, program, args...), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // A server that ends early fails whatever asks it next.
		close(p.exited)
	}()
	return p, nil
}

// stop asks the process to end, and kills it if it takes long.
func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
	select {
	case <-p.exited:
	case <-time.After(15 * time.Second):
		p.kill()
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.exited
}

// await polls until ready succeeds. If it never does, it stops the process.
func (p *process) await(ctx context.Context, ready func() error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(5 * time.Millisecond):
			continue
		case <-p.exited:
		case <-ctx.Done():
		}
		p.stop()
		return fmt.Errorf("%s never became ready: %w\n%s", p.cmd.Path, err, &p.output)
	}
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMemory is the most resident memory that a running process has had.
func peakMemory(pid int) (megabytes, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	match := highWaterMark.FindSubmatch(status)
	if match == nil {
		return 0, errors.New("the process has ended")
	}
	kilobytes, err := strconv.ParseFloat(string(match[1]), 64)
	return megabytes(kilobytes * 1024 / 1e6), err
}

// command is one finished run of a program.
type command struct {
	took   time.Duration
	memory megabytes
	lines  int
}

// timeCommand runs a program to its end, and counts the lines it prints into
// out. Exit code 1, which audit gives when it finds faults, is no failure.
func timeCommand(ctx context.Context, out io.Writer, program string, args ...string) (c command, err error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = io.MultiWriter(out, (*lineCounter)(&c.lines)), &stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return c, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	// The figure that wait returns would include this program's own memory.
	for sample := time.Tick(10 * time.Millisecond); c.took == 0; {
		select {
		case <-sample:
			memory, _ := peakMemory(cmd.Process.Pid) // It fails once the process has ended.
			c.memory = max(c.memory, memory)
		case err = <-done:
			c.took = time.Since(began)
		}
	}
	if err != nil && cmd.ProcessState.ExitCode() != 1 {
		return c, fmt.Errorf("%s %s: %w\n%s", program, args[0], err, &stderr)
	}
	return c, nil
}

// medianRun times a program three times. The memory is the most that any run took.
func medianRun(ctx context.Context, program string, args ...string) (median command, err error) {
	var took []time.Duration
	for range 3 {
		c, err := timeCommand(ctx, io.Discard, program, args...)
		if err != nil {
			return c, err
		}
		took, median.lines, median.memory = append(took, c.took), c.lines, max(median.memory, c.memory)
	}
	median.took = quantile(took, 0.5)
	return median, nil
}

type lineCounter int

func (n *lineCounter) Write(p []byte) (int, error) {
	*n += lineCounter(bytes.Count(p, []byte{'\n'}))
	return len(p), nil
}

// freeAddresses returns n different loopback addresses that nothing listens on.
func freeAddresses(n int) ([]string, error) {
	addresses := make([]string, n)
	for i := range addresses {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close()
		addresses[i] = l.Addr().String()
	}
	return addresses, nil
}

// succeeded turns any answer but 2xx into an error.
func succeeded(response *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode/100 != 2 {
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return nil
}
