package codexproxy

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	ct "github.com/turnkeeper/turnkeeper/internal/testkit/codextest"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

func (h *host) initialize(experimental bool) {
	h.t.Helper()
	h.say(fmt.Sprintf(`{"id":"a","method":"initialize","params":{"clientInfo":{"name":"test","version":"1"},"capabilities":{"experimentalApi":%v}}}`, experimental))
	h.await(`"id":"a"`)
	h.say(`{"method":"initialized"}`)
}

// startTurn starts a thread with more parameters, and a turn on it.
func (h *host) startTurn(more string) {
	h.t.Helper()
	h.say(`{"id":"b","method":"thread/start","params":{` + more + `}}`)
	thread := idsOf(h.await(`"id":"b"`)).Result.Thread.ID
	h.say(fmt.Sprintf(`{"id":"c","method":"turn/start","params":{"threadId":%q,"input":[{"type":"text","text":"Go."}]}}`, thread))
}

// teed copies what Codex writes to a file, before the proxy sees it.
func teed(t *testing.T, proxy []string) (wrapper []string, written func() []byte) {
	file := filepath.Join(t.TempDir(), "written")
	return slices.Concat(proxy, []string{"sh", "-c", `"$@" | tee "$0"`, file}), func() []byte {
		data, err := os.ReadFile(file)
		must(t, err)
		return data
	}
}

func TestRealCodexPassesByteForByte(t *testing.T) {
	const tool = `"dynamicTools":[{"type":"function","name":"reply","description":"Post.","inputSchema":{"type":"object"}}]`
	progress := ct.Call("reply", ct.Object{"message": "Working.", "final": false})
	for _, c := range []struct {
		name, more string
		beside     []ct.Object
		want       string
		hidden     bool
	}{
		{"progress alone", "", nil, "close:delivered/progress_last", true},
		{"beside a call with no item", "", []ct.Object{ct.Call("unknown", ct.Object{})}, "finalize:no_answer", true},
		{"to a host that wants raw events", `,"experimentalRawEvents":true`, []ct.Object{ct.Shell("true")}, "finalize:no_answer", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			codex := ct.Install(t, ct.DirectModel, ct.Respond(append(c.beside, progress)...))
			service := servertest.Start(t, servertest.Options{})
			record := filepath.Join(t.TempDir(), "trace.jsonl")
			wrapper, written := teed(t, proxyFor(t, service.NATSURL(), "--message-tool", "reply", "--record", record))
			h := startHost(t, codex.Command(wrapper...))
			h.initialize(true)
			h.startTurn(tool + c.more)
			call := idsOf(h.await(`"method":"item/tool/call"`))
			h.say(fmt.Sprintf(`{"id":%s,"result":{"success":true,"contentItems":[]}}`, call.ID))
			h.await(`"method":"turn/completed"`)
			turn := onlyTurn(t, service)
			h.hangUp()

			want := written()
			if bytes.Equal(want, withoutRawEvents(want)) {
				t.Error("Codex wrote no raw events")
			}
			if c.hidden {
				want = withoutRawEvents(want)
			}
			if !bytes.Equal(h.received.Bytes(), want) {
				t.Errorf("the host received:\n%s\nand Codex wrote:\n%s", &h.received, want)
			}
			if got := turn.Decisions[0].Code(); got != c.want || turn.Evidence != "raw events" || turn.Posts != 1 || turn.Spent.Calls != len(codex.Requests()) {
				t.Errorf("the service decided %s on %+v", got, turn)
			}
			rollouts, _ := filepath.Glob(filepath.Join(codex.Home, "sessions", "*", "*", "*", "rollout-*.jsonl"))
			for _, file := range []string{record, slices.Concat(rollouts, []string{"no rollout"})[0]} {
				if got := replayed(t, file, "--message-tool", "reply").Decisions[0].Code(); got != c.want {
					t.Errorf("%s replays as %s", file, got)
				}
			}
		})
	}
}

func replayed(t *testing.T, args ...string) (turn events.Turn) {
	t.Helper()
	output, err := exec.Command(proctest.Binary(t), append([]string{"replay", "--json"}, args...)...).Output()
	must(t, err)
	must(t, events.Unmarshal(output, &turn))
	return turn
}

func TestRealCodexServesAHostOnTheStableAPI(t *testing.T) {
	codex := ct.Install(t, ct.DirectModel, ct.Respond(ct.Say("Hello.")))
	service := servertest.Start(t, servertest.Options{})
	h := startHost(t, codex.Command(proxyFor(t, service.NATSURL())...))
	h.initialize(false)
	h.startTurn("")
	h.await(`"method":"turn/completed"`)
	h.hangUp()
	if turn := onlyTurn(t, service); turn.Outcome != events.OutcomeDelivered || turn.Evidence != "usage boundaries only" {
		t.Errorf("the service has %+v", turn)
	}
}

func TestRealCodexPassesA50MBLine(t *testing.T) {
	const size = 50 << 20
	codex := ct.Install(t, ct.DirectModel)
	wrapper, written := teed(t, proxyFor(t, stoppedService(t).NATSURL()))
	h := startHost(t, codex.Command(wrapper...))
	h.initialize(true)
	h.say(fmt.Sprintf(`{"id":"big","method":"command/exec","params":{"disableOutputCap":true,"disableTimeout":true,"command":["sh","-c","head -c %d /dev/zero | tr '\\0' x"]}}`, size))
	line := h.await(`"id":"big"`)
	h.hangUp()
	if len(line) < size || !bytes.Equal(h.received.Bytes(), written()) {
		t.Errorf("the line has %d bytes, or is not what Codex wrote; it begins %.200s", len(line), line)
	}
}

func TestRealCodexEndsTheSameBehindTheProxy(t *testing.T) {
	for name, end := range map[string]func(*host) *os.ProcessState{
		"at the end of its input": (*host).hangUp,
		"on SIGTERM":              signalled(syscall.SIGTERM),
		"on a wrong flag":         nil,
	} {
		t.Run(name, func(t *testing.T) {
			codex := ct.Install(t, ct.DirectModel)
			if end == nil {
				codex.Args = append(codex.Args, "--no-such-flag")
			}
			run := func(wrapper ...string) string {
				h := startHost(t, codex.Command(wrapper...))
				if end == nil {
					return h.wait().String() + h.stderr.String()
				}
				h.initialize(true)
				return end(h).String()
			}
			if direct, proxied := run(), run(proxyFor(t, stoppedService(t).NATSURL())...); direct != proxied {
				t.Errorf("Codex ends with %q, and the proxy with %q", direct, proxied)
			}
		})
	}
}

func signalled(signal os.Signal) func(*host) *os.ProcessState {
	return func(h *host) *os.ProcessState {
		must(h.t, h.cmd.Process.Signal(signal))
		return h.wait()
	}
}
