package codextest

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/events"
)

const traceVariable = "TURNKEEPER_TEST_PLAYBACK"

// Sampled is the text of every sample that a playback gives.
const Sampled = "Here is the answer."

// Line is one message of a connection.
type Line struct {
	Text      []byte         `json:"-"`
	ID        jsontext.Value `json:"id"`
	Method    string         `json:"method"`
	EmittedAt int64          `json:"emittedAtMs"`
}

func parse(text []byte) Line {
	line := Line{Text: text}
	_ = events.Unmarshal(text, &line) // What is not a message has no method and no id.
	return line
}

// FromHost reports whether the host wrote a line of a recording, in which its
// own requests have strings as ids and Codex's have numbers.
func (l Line) FromHost() bool {
	if l.ID == nil {
		return l.EmittedAt == 0
	}
	return (l.ID.Kind() == '"') == (l.Method != "")
}

// Trace returns the lines of a recording in testdata.
func Trace(t testing.TB, name string) []Line {
	t.Helper()
	lines, err := readTrace(tracePath(name))
	must(t, err)
	return lines
}

func tracePath(name string) string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(source), "..", "..", "..", "testdata", "codex-traces", name+".jsonl")
}

func readTrace(path string) (lines []Line, err error) {
	data, err := os.ReadFile(path)
	for text := range bytes.Lines(data) {
		lines = append(lines, parse(text))
	}
	return lines, err
}

// Playback returns a command that says Codex's side of a recording, and waits
// wherever the host spoke, behind the words of a wrapper if there are any. It is
// the test's own binary, whose TestMain must call [PlayIfAsked].
func Playback(t testing.TB, name string, wrapper ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	args := slices.Concat(wrapper, []string{self})
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = []string{traceVariable + "=" + tracePath(name), "GORACE=atexit_sleep_ms=0", "SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}
	return cmd
}

// PlayIfAsked does not return in a process that [Playback] started.
func PlayIfAsked() {
	path := os.Getenv(traceVariable)
	if path == "" {
		return
	}
	lines, err := readTrace(path)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	host := bufio.NewReader(os.Stdin)
	ids := map[string]string{} // from a recorded request's to the live one's
	for _, line := range lines {
		switch {
		case line.FromHost():
			ids[string(line.ID)] = string(awaitLike(host, line).ID)
		case line.Method == "":
			fmt.Print(strings.Replace(string(line.Text), string(line.ID), ids[string(line.ID)], 1))
		default:
			fmt.Print(string(line.Text))
		}
	}
	awaitLike(host, Line{Method: "the end of the input"})
}

// awaitLike reads up to the host's next message with the method of want, and
// answers the requests on the way. It exits at the end of the input.
func awaitLike(host *bufio.Reader, want Line) Line {
	for {
		text, err := host.ReadBytes('\n')
		if err != nil {
			os.Exit(0)
		}
		switch got := parse(text); {
		case got.Method == want.Method:
			return got
		case got.Method == "turn/start":
			os.Exit(1) // The recording has no such turn, so this Codex crashes.
		case got.Method != "" && got.ID != nil:
			fmt.Printf(`{"id":%s,"result":{"text":%q}}`+"\n", got.ID, Sampled)
		}
	}
}
