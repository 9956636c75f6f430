package proctest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Binary returns the path of the turnkeeper binary, built from this source.
func Binary(t testing.TB) string {
	t.Helper()
	return Build(t, "github.com/turnkeeper/turnkeeper/cmd/turnkeeper")
}

var (
	building sync.Mutex
	built    = map[string]string{}
)

// Build returns the path of a main package's binary. It is the copy that go run
// leaves in the build cache, so tests share it and nothing needs cleaning up.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	if built[pkg] == "" {
		if out, err := exec.Command("go", "run", pkg, "--help").CombinedOutput(); err != nil {
			t.Fatalf("build %s: %v\n%s", pkg, err, out)
		}
		out, err := exec.Command("go", "run", "-n", pkg).CombinedOutput()
		if err != nil {
			t.Fatalf("find %s in the build cache: %v\n%s", pkg, err, out)
		}
		out = bytes.TrimSpace(out)
		built[pkg] = string(out[bytes.LastIndexByte(out, '\n')+1:])
	}
	return built[pkg]
}

// Child is a running program, which is killed when the test ends.
type Child struct {
	t      testing.TB
	cmd    *exec.Cmd
	output output
	exited chan struct{}
}

// Run starts a program with env added to an environment that has no NATS or
// Turnkeeper settings.
func Run(t testing.TB, env []string, program string, args ...string) *Child {
	t.Helper()
	c := &Child{t: t, cmd: exec.Command(program, args...), exited: make(chan struct{})}
	c.cmd.Stdout, c.cmd.Stderr = &c.output, &c.output
	c.cmd.Env = append(slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "NATS_") || strings.HasPrefix(setting, "TURNKEEPER_")
	}), env...)
	if err := c.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = c.cmd.Wait() // Wait reports the exit code.
		close(c.exited)
	}()
	t.Cleanup(c.Kill)
	return c
}

// PID is the child's process id.
func (c *Child) PID() int { return c.cmd.Process.Pid }

// Output is what the child has written to standard output and error.
func (c *Child) Output() string { return c.output.String() }

// Signal sends a signal, unless the child has exited.
func (c *Child) Signal(signal os.Signal) {
	c.t.Helper()
	if err := c.cmd.Process.Signal(signal); err != nil && !c.Exited() && !errors.Is(err, os.ErrProcessDone) {
		c.t.Errorf("send %v: %v", signal, err)
	}
}

// Kill ends the child as kill -9 does.
func (c *Child) Kill() {
	c.Signal(os.Kill)
	<-c.exited
}

// Stop sends SIGTERM, and fails the test unless the child exits cleanly.
func (c *Child) Stop() {
	c.t.Helper()
	c.Signal(syscall.SIGTERM)
	if code := c.Wait(); code != 0 {
		c.t.Errorf("exit code %d after SIGTERM:\n%s", code, c.Output())
	}
}

// Exited reports whether the child has ended.
func (c *Child) Exited() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

// Wait returns the child's exit code.
func (c *Child) Wait() int {
	c.t.Helper()
	Eventually(c.t, func() error {
		if !c.Exited() {
			return errors.New("the process still runs:\n" + c.Output())
		}
		return nil
	})
	return c.cmd.ProcessState.ExitCode()
}

// Process is the real binary, running serve.
type Process struct {
	*Child
	Endpoint
	dir  string
	args []string
}

// Dir is the data folder.
func (p *Process) Dir() string { return p.dir }

// Serve runs turnkeeper serve with args, and returns once it is ready. A
// temporary folder and free ports fill in for the flags that args leave out.
func Serve(t testing.TB, args ...string) *Process {
	t.Helper()
	p := &Process{args: args, dir: valueOf("--data", args), Endpoint: Endpoint{t: t, token: valueOf("--auth-token", args)}}
	if p.dir == "" {
		p.dir = t.TempDir()
	}
	t.Cleanup(func() {
		if t.Failed() && p.Child != nil {
			t.Logf("the last of the log of %s:\n%s", p.httpURL, p.output.tail())
		}
	})
	p.Restart()
	return p
}

// Restart kills the process if it runs, and starts it on the same folder and ports.
func (p *Process) Restart() {
	t := p.Endpoint.t
	t.Helper()
	if p.Child != nil {
		p.Kill()
	}
	env := []string{"TURNKEEPER_DATA=" + p.dir, "TURNKEEPER_HTTP=" + cmp.Or(Host(p.httpURL), AnyPort)}
	if valueOf("--nats", p.args) == "" {
		env = append(env, "TURNKEEPER_NATS_LISTEN="+cmp.Or(Host(p.natsURL), AnyPort))
	}
	p.Child = Run(t, env, Binary(t), append([]string{"serve"}, p.args...)...)
	Eventually(t, func() error {
		exited := p.Exited()
		for line := range strings.Lines(p.Output()) {
			var entry struct{ Msg, NATS, HTTP string }
			if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "ready" {
				p.natsURL, p.httpURL = entry.NATS, entry.HTTP
				return nil
			}
		}
		if exited {
			t.Fatal("serve exited before it was ready")
		}
		return errors.New("serve is not ready")
	})
}

func valueOf(flag string, args []string) string {
	if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	return ""
}

// output collects what a child writes, while the test reads it.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *output) tail() string {
	const limit = 4000
	text := o.String()
	return text[max(0, len(text)-limit):]
}
