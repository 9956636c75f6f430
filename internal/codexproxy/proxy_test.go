package codexproxy

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/codextest"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

// The call beside this recording's progress leaves no item, so only a proxy that
// reads the raw events can tell that the user is owed an answer.
const hiddenCall = "partly-denied-shell-and-progress-same-response--raw"

func TestTheHostSeesOnlyCodexAndTheServiceSeesTheTurn(t *testing.T) {
	service := servertest.Start(t, servertest.Options{})
	record := filepath.Join(t.TempDir(), "trace.jsonl")
	must(t, os.WriteFile(record, nil, 0o644))
	h := startHost(t, codextest.Playback(t, hiddenCall, proxyFor(t, service.NATSURL(), "--record", record, "--runtime", "mine")...))
	said := h.replay(codextest.Trace(t, hiddenCall))
	turn := onlyTurn(t, service)
	if state := h.hangUp(); !state.Success() || h.stderr.Len() > 0 {
		t.Errorf("the proxy ended with %v: %s", state, &h.stderr)
	}
	if !bytes.Equal(h.received.Bytes(), withoutRawEvents(said)) {
		t.Errorf("the host received:\n%s", &h.received)
	}
	if turn.Decisions[0].Kind != events.Finalize || turn.Evidence != "raw events" || turn.Runtime != "mine" {
		t.Errorf("the service has %+v", turn)
	}

	if info, err := os.Stat(record); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the trace is not private: %v, %v", info.Mode(), err)
	}
	replayed, err := exec.Command(proctest.Binary(t), "replay", "--json", record).Output()
	if err != nil || !bytes.Contains(replayed, []byte(turn.Decisions[0].ID)) || !bytes.Contains(replayed, []byte(`"kind":"finalize"`)) {
		t.Errorf("the trace replays as %s: %v", replayed, err)
	}
}

func TestCodexWorksWithTheServiceDown(t *testing.T) {
	t.Run("and the turn arrives once it is up", func(t *testing.T) {
		service := stoppedService(t)
		h := startHost(t, codextest.Playback(t, hiddenCall, proxyFor(t, service.NATSURL())...))
		h.replay(codextest.Trace(t, hiddenCall))
		service.Restart()
		if turn := onlyTurn(t, service); turn.Decisions[0].Kind != events.Finalize {
			t.Errorf("the service has %+v", turn)
		}
	})
	for name, url := range map[string]string{"to the end": stoppedService(t).NATSURL(), "or misnamed": "nats://"} {
		t.Run(name, func(t *testing.T) {
			h := startHost(t, codextest.Playback(t, hiddenCall, proxyFor(t, url)...))
			said := h.replay(codextest.Trace(t, hiddenCall))
			if state := h.hangUp(); !state.Success() || !bytes.Equal(h.received.Bytes(), withoutRawEvents(said)) || h.stderr.Len() == 0 {
				t.Errorf("the proxy ended with %v and the warnings %q, and the host received:\n%s", state, &h.stderr, &h.received)
			}
		})
	}
}

// through runs the proxy in this process, in front of an echo.
func through(t testing.TB, c Config) {
	t.Helper()
	if c.Report == nil {
		c.Report = func(*events.Event) {}
	}
	if c.Warn == nil {
		c.Warn = func(err error) { t.Error(err) }
	}
	_, err := Run(echo(t), c)
	must(t, err)
}

func TestAnyBytesPassUnchanged(t *testing.T) {
	huge := `{"method":"item/commandExecution/outputDelta","params":{"delta":"` + strings.Repeat("x", 50<<20) + `"}}` + "\n"
	in := "not JSON\n\n \r\n{\"method\" : \"new/thing\", \"params\": 7}\r\n\xff\x00\n{\"method\":\"thread/start\"}\n" + huge + `{"cut":`
	var out strings.Builder
	through(t, Config{In: strings.NewReader(in), Out: &out})
	if out.String() != in {
		t.Errorf("%d bytes came out of %d, beginning %.120q", out.Len(), len(in), out.String())
	}
}

// writerFunc lets a test watch or fail the writes to a pipe or a file.
type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestTrafficDoesNotWaitForTheWatcher(t *testing.T) {
	const start = `{"method":"item/started","params":{"threadId":"s","turnId":"t","item":{"type":"userMessage"}}}` + "\n"
	in := start + strings.Repeat("{}\n", maxQueuedLines/2+10) + "last\n"
	passed := make(chan struct{})
	var warnings []error
	through(t, Config{
		In: strings.NewReader(in),
		Out: writerFunc(func(line []byte) (int, error) {
			if string(line) == "last\n" {
				close(passed)
			}
			return len(line), nil
		}),
		Report: func(*events.Event) { <-passed },
		Warn:   func(err error) { warnings = append(warnings, err) },
	})
	if len(warnings) == 0 || !strings.Contains(warnings[0].Error(), "unwatched") {
		t.Errorf("the warnings are %v", warnings)
	}
}

func TestATurnThatCodexLeavesRunningEndsWithAnError(t *testing.T) {
	var last *events.Event
	through(t, Config{
		In:  strings.NewReader(`{"method":"turn/started","params":{"threadId":"s","turn":{"id":"t"}}}` + "\n"),
		Out: io.Discard, Report: func(e *events.Event) { last = e },
	})
	if last == nil || last.Type != events.AttemptEnded || last.Status != events.StatusError {
		t.Errorf("the last event is %+v", last)
	}
}

func TestATraceHoldsOnlyMessagesAndNoCredentials(t *testing.T) {
	const kept = `{"method":"account/rateLimits/updated"}` + "\n"
	in := `{"id":1,"method":"account/login/start","params":{"apiKey":"k"}}` + "\n" + `{"id":0,"result":{"accessToken":"k"}}` + "\nnoise\n" + kept
	var trace strings.Builder
	through(t, Config{In: strings.NewReader(in), Out: io.Discard, Record: &trace})
	if trace.String() != kept+kept {
		t.Errorf("the trace is %q", trace.String())
	}
}

func TestAFullDiskStopsOnlyTheRecording(t *testing.T) {
	full := errors.New("no space left")
	var out strings.Builder
	var warnings []error
	through(t, Config{
		In: strings.NewReader("{}\n{}\n"), Out: &out, Warn: func(err error) { warnings = append(warnings, err) },
		Record: writerFunc(func([]byte) (int, error) { return 0, full }),
	})
	if out.String() != "{}\n{}\n" || len(warnings) != 1 || !errors.Is(warnings[0], full) {
		t.Errorf("the host received %q, with the warnings %v", out.String(), warnings)
	}
}

// BenchmarkRoundTrip sends the messages of a recorded turn to an echo and back,
// one at a time. The proxy adds half the difference to each message.
func BenchmarkRoundTrip(b *testing.B) {
	var lines []string
	for _, line := range codextest.Trace(b, "progress-shell-artifact-final") {
		if !line.FromHost() {
			lines = append(lines, string(line.Text))
		}
	}
	run := func(b *testing.B, cmd *exec.Cmd) {
		h := startHost(b, cmd)
		for i := 0; b.Loop(); i++ {
			// Each round is another turn, so that it is translated and published afresh.
			h.say(strings.ReplaceAll(lines[i%len(lines)], `d":"01a`, `d":"`+strconv.Itoa(i/len(lines))))
			h.await("")
			h.received.Reset()
		}
	}
	b.Run("direct", func(b *testing.B) { run(b, echo(b)) })
	b.Run("proxied", func(b *testing.B) {
		cmd := echo(b)
		cmd.Args = append(proxyFor(b, servertest.Start(b, servertest.Options{}).NATSURL()), cmd.Path)
		cmd.Path = cmd.Args[0]
		run(b, cmd)
	})
}
