package codexproxy

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/codextest"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

const echoVariable = "TURNKEEPER_TEST_ECHO"

func TestMain(m *testing.M) {
	codextest.PlayIfAsked()
	if os.Getenv(echoVariable) != "" {
		_, _ = io.Copy(os.Stdout, os.Stdin)
		os.Exit(0)
	}
	os.Exit(m.Run())
}

// echo is a Codex that says back whatever it is told.
func echo(t testing.TB) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), echoVariable+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// proxyFor returns the words that put the real binary in front of a command.
func proxyFor(t testing.TB, natsURL string, flags ...string) []string {
	return append(append([]string{proctest.Binary(t), "codex", "--nats", natsURL}, flags...), "--")
}

// stoppedService returns a service that is not running.
func stoppedService(t testing.TB) *servertest.Service {
	service := servertest.Start(t, servertest.Options{})
	service.Stop()
	return service
}

// host is the other end of a command's pipes, and knows nothing of the proxy.
type host struct {
	t        testing.TB
	cmd      *exec.Cmd
	in       io.WriteCloser
	out      *bufio.Reader
	received bytes.Buffer
	stderr   bytes.Buffer
}

func startHost(t testing.TB, cmd *exec.Cmd) *host {
	t.Helper()
	h := &host{t: t, cmd: cmd}
	var err error
	h.in, err = cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	h.out, cmd.Stderr = bufio.NewReader(out), &h.stderr
	must(t, cmd.Start())
	watchdog := time.AfterFunc(codextest.Patience, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		watchdog.Stop()
		if cmd.ProcessState == nil {
			h.hangUp()
		}
	})
	return h
}

func (h *host) say(line string) {
	h.t.Helper()
	_, err := io.WriteString(h.in, strings.TrimSuffix(line, "\n")+"\n")
	must(h.t, err)
}

// await reads up to the first line that holds text, and returns that line.
func (h *host) await(text string) []byte {
	h.t.Helper()
	for {
		line, err := h.out.ReadBytes('\n')
		h.received.Write(line)
		if err != nil {
			h.t.Fatalf("waiting for %s: %v", text, err)
		}
		if bytes.Contains(line, []byte(text)) {
			return line
		}
	}
}

func (h *host) hangUp() *os.ProcessState {
	_ = h.in.Close()
	return h.wait()
}

func (h *host) wait() *os.ProcessState {
	_, _ = h.received.ReadFrom(h.out)
	_ = h.cmd.Wait() // The state says how it ended.
	return h.cmd.ProcessState
}

// replay says the host's side of a recording, without its request for raw
// events, and returns Codex's side.
func (h *host) replay(trace []codextest.Line) (codex []byte) {
	h.t.Helper()
	for _, line := range trace {
		if line.FromHost() {
			h.say(strings.Replace(string(line.Text), `,"experimentalRawEvents":true`, "", 1))
			continue
		}
		if codex = append(codex, line.Text...); !strings.HasPrefix(line.Method, rawPrefix) {
			h.await("")
		}
	}
	return codex
}

func withoutRawEvents(output []byte) (rest []byte) {
	for line := range bytes.Lines(output) {
		if !bytes.HasPrefix(line, []byte(`{"method":"rawResponse`)) {
			rest = append(rest, line...)
		}
	}
	return rest
}

// onlyTurn waits for the service's one turn to have a decision, and returns it.
func onlyTurn(t *testing.T, service *servertest.Service) events.Turn {
	t.Helper()
	c := client.New(service.Connect(), client.Options{})
	defer c.Close(t.Context())
	var page events.TurnsPage
	proctest.Eventually(t, func() (err error) {
		page, err = c.TurnsPage(t.Context(), events.TurnsQuery{})
		if err == nil && (len(page.Turns) != 1 || len(page.Turns[0].Decisions) == 0) {
			return fmt.Errorf("the service has %+v", page.Turns)
		}
		return err
	})
	return page.Turns[0]
}
