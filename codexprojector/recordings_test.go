package codexprojector

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

var watching = Options{Posted: strings.TrimSpace}

func recordings(t testing.TB, pattern string) [][]byte {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("..", "testdata", pattern+".jsonl"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no recording matches %s: %v", pattern, err)
	}
	files := make([][]byte, len(paths))
	for i, path := range paths {
		if files[i], err = os.ReadFile(path); err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func translatorOf(file []byte) translator {
	if first, _, _ := bytes.Cut(file, []byte("\n")); Detect(first) == FormatRollout {
		return NewRollout(watching)
	}
	return NewWire(watching)
}

// mustHoldTogether checks what the rules rely on, whatever the input: events are
// valid, a turn begins with its start, and a response has the calls it announces.
func mustHoldTogether(t *testing.T, tr translator, file []byte) {
	var list []*events.Event
	for line := range bytes.Lines(file) {
		caused, _ := tr.Translate(line)
		list = append(list, caused...)
	}
	list = append(list, tr.Flush()...)
	mustBeValid(t, list)
	calls := map[events.Key]map[string]int{}
	for _, e := range list {
		if e.Type == events.TurnStarted {
			calls[e.Key()] = map[string]int{}
		}
		counts := calls[e.Key()]
		_, begun := counts[e.Response]
		switch {
		case counts == nil:
			t.Fatalf("%s comes before its turn starts", e.Type)
		case e.Type == events.ResponseStarted:
			counts[e.Response] = 0
		case e.Response == "":
		case !begun:
			t.Fatalf("%s is outside its response in %s", e.Type, sketch(list))
		case e.Type != events.ResponseEnded:
			counts[e.Response]++
		case counts[e.Response] != *cmp.Or(e.Calls, new(0)):
			t.Fatalf("response %s miscounts its calls in %s", e.Response, sketch(list))
		default:
			delete(counts, e.Response)
		}
	}
}

func TestEveryRecordingHoldsTogether(t *testing.T) {
	for _, file := range recordings(t, "codex-*/*") {
		mustHoldTogether(t, translatorOf(file), file)
	}
}

// Lines that are lost, repeated or out of order reach states that no Codex does.
func TestJumbledRecordingsHoldTogether(t *testing.T) {
	for seed := range uint64(8) {
		t.Run("seed "+strconv.FormatUint(seed, 10), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			jumble := func(file []byte) []byte {
				lines := slices.Collect(bytes.Lines(file))
				for range 1 + random.IntN(8) {
					from, to := random.IntN(len(lines)), random.IntN(len(lines))
					if lines = slices.Insert(lines, to, lines[from]); random.IntN(2) == 0 {
						lost := random.IntN(len(lines))
						lines = slices.Delete(lines, lost, lost+1)
					}
				}
				return bytes.Join(lines, nil)
			}
			for _, file := range recordings(t, "codex-*/*") {
				mustHoldTogether(t, translatorOf(file), jumble(file))
			}
		})
	}
}

func FuzzWire(f *testing.F) {
	f.Add([]byte(strings.Join([]string{
		began, rawCell("c"), toolCall("0", "exec-p", finalArgs), `{"id":0,"result":{"success":true}}`, output("c", "Script running with cell ID 1"),
		usage, rawFunction("w", "wait", `{"cell_id":"1"}`), output("w", ""), limits, streamError, said("Bye.", ""), usage, finished, shell("a"),
	}, "\n")))
	f.Add([]byte(strings.Join([]string{
		began, started("commandExecution", "a", ""), asRequest("1", note("item/fileChange/requestApproval", `"x":1`)), usage, usage, shell("a"),
		started("contextCompaction", "k", ""), note("turn/plan/updated", `"x":1`), completed("userMessage", "v", ""), interrupted,
	}, "\n")))
	f.Fuzz(func(t *testing.T, file []byte) { mustHoldTogether(t, NewWire(watching), file) })
}

func FuzzRollout(f *testing.F) {
	f.Add([]byte(strings.Join([]string{
		paginated, task("t"), prompt, logged(lineResponseItem, `"type":"function_call","call_id":"p","name":"message","arguments":"{}"`),
		loggedItem(`"type":"DynamicToolCall","id":"p","tool":"message","arguments":{},"status":"failed"`), tokenCount,
		logged(lineResponseItem, `"type":"custom_tool_call","call_id":"c","name":"exec"`),
		logged(lineResponseItem, `"type":"custom_tool_call_output","call_id":"c","output":[{"text":"Script failed"}]`),
		logged(lineCompacted, ""), loggedReply, tokenCount, taskDone, task("u"), loggedEvent("turn_aborted", ""),
	}, "\n")))
	f.Fuzz(func(t *testing.T, file []byte) { mustHoldTogether(t, NewRollout(watching), file) })
}

func BenchmarkWire(b *testing.B) {
	benchmark(b, "codex-traces/*", func() translator { return NewWire(watching) })
}

func BenchmarkRollout(b *testing.B) {
	benchmark(b, "codex-rollouts/*", func() translator { return NewRollout(watching) })
}

func benchmark(b *testing.B, pattern string, create func() translator) {
	files := recordings(b, pattern)
	b.SetBytes(int64(len(bytes.Join(files, nil))))
	b.ReportAllocs()
	for b.Loop() {
		for _, file := range files {
			tr := create()
			for line := range bytes.Lines(file) {
				if _, err := tr.Translate(line); err != nil {
					b.Fatal(err)
				}
			}
		}
	}
}
