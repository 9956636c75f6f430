package agentsdk_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/replay"
)

// The recordings are checked through their expected.tsv. These scripts cover what
// one release with a scripted model does not write. Rows are ten seconds apart.

func user(text string) string {
	return fmt.Sprintf(`"type":"user","message":{"role":"user","content":%q}`, text)
}

func model(id, block string) string {
	return fmt.Sprintf(`"type":"assistant","message":{"id":%q,"role":"assistant","content":[%s],"stop_reason":null}`, id, block)
}

func text(words string) string { return fmt.Sprintf(`{"type":"text","text":%q}`, words) }

func use(id, name, input string) string {
	return fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":%s}`, id, name, input)
}

func result(id, more string) string {
	return fmt.Sprintf(`"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":%q%s}]}`, id, more)
}

const (
	atOnce   = "@"
	hours    = "+"
	fromBot  = `"entrypoint":"sdk-ts",`
	progress = `{"text":"Working.","final":false}`
)

var (
	ask    = user("Go.")
	answer = model("answer", text("Done."))
	bash   = model("work", use("b", "Bash", "{}"))
	nudge  = `"isMeta":true,` + user("[Your previous response had no visible output.]")
)

func session(rows []string) string {
	var file strings.Builder
	now := time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)
	for i, row := range rows {
		switch row[:1] {
		case atOnce:
		case hours:
			now = now.Add(3 * time.Hour)
		default:
			now = now.Add(10 * time.Second)
		}
		fmt.Fprintf(&file, `{"parentUuid":null,"sessionId":"s","uuid":"u%d","timestamp":%q,%s}`+"\n", i, now.Format(time.RFC3339), strings.TrimLeft(row, atOnce+hours))
	}
	return file.String()
}

func read(t *testing.T, file string, o replay.ReadOptions) []*replay.Result {
	t.Helper()
	path := filepath.Join(t.TempDir(), "session.jsonl")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	o.Format = "agent-sdk"
	results, err := replay.Files([]string{path}, replay.Options{Read: o})
	if err != nil {
		t.Fatal(err)
	}
	return results
}

// verdicts gives each turn's worst fault, or else its outcome.
func verdicts(results []*replay.Result) string {
	var words []string
	for turn := range replay.Views(results) {
		switch {
		case len(turn.Faults) > 0:
			words = append(words, string(turn.Faults[0]))
		case turn.Open():
			words = append(words, "open")
		default:
			words = append(words, string(turn.Outcome))
		}
	}
	return strings.Join(words, " ")
}

func TestVerdicts(t *testing.T) {
	send := model("send", use("p", "mcp__chat__message", progress))
	for name, c := range map[string]struct {
		rows []string
		want string
	}{
		"blocks with no stop reason": {[]string{ask, model("work", text("Let me look.")), bash, result("b", ""), answer}, "delivered"},
		"a result between two rows of a response": {
			[]string{ask, bash, result("b", ""), model("work", use("p", "mcp__chat__message", progress)), result("p", ""), nudge, `"type":"api-request","querySource":"sdk"`},
			"missing_reply",
		},
		"the same work in an earlier response": {
			[]string{ask, bash, result("b", ""), send, result("p", ""), nudge, `"type":"api-request","querySource":"sdk"`}, "delivered",
		},
		"an older release's empty response": {[]string{ask, bash, result("b", ""), model("e", text("(no content)")), ask, answer}, "missing_reply delivered"},
		"commands that need no model": {
			[]string{`"isMeta":true,` + user("Caveat."), user("<command-name>/model</command-name>"), user("<local-command-stdout>ok"), user("<bash-input>ls"), ask, answer},
			"delivered",
		},
		"a command that does":             {[]string{user("<command-message>init</command-message>"), `"isMeta":true,` + user("Its prompt."), answer}, "delivered"},
		"a message that joins the run":    {[]string{ask, bash, result("b", ""), atOnce + user("Also this."), answer}, "delivered"},
		"one that finds the run dead":     {[]string{ask, bash, result("b", ""), user("Hello?"), answer}, "missing_reply delivered"},
		"two messages at once":            {[]string{ask, atOnce + user("Please."), answer}, "delivered"},
		"a prompt that a person withdrew": {[]string{ask, user("No, this."), answer}, "cancelled delivered"},
		"a bot's prompt that got nothing": {[]string{fromBot + ask, fromBot + user("Hello?"), answer}, "missing_reply delivered"},
		"a file that is still growing":    {[]string{ask, bash}, "open"},
		"a tool that the person refused": {
			[]string{ask, bash, result("b", `,"is_error":true,"content":"The user doesn't want to proceed."`), ask, answer}, "cancelled delivered",
		},
		"a permission that took hours": {[]string{ask, bash, hours + result("b", ""), answer}, "delivered"},
		"a laptop that slept":          {[]string{ask, bash, result("b", ""), hours + answer}, "delivered"},
		"an error that was overcome":   {[]string{ask, `"isApiErrorMessage":true,` + model("x", text("Prompt is too long")), answer}, "delivered"},
		"an answer in JSON":            {[]string{ask, model("o", use("o", "StructuredOutput", `{"n":42}`)), result("o", "")}, "delivered"},
		"a sub-agent in its parent's file": {
			[]string{ask, bash, `"isSidechain":true,` + user("Look."), `"isSidechain":true,` + model("c", text("Seen.")), result("b", ""), answer}, "silent delivered",
		},
		"news that needs no answer":  {[]string{user("<task-notification><task-id>x</task-id>"), model("e", text("(no content)")), ask, answer}, "silent delivered"},
		"a file that begins halfway": {[]string{result("a", ""), bash, result("b", ""), model("old", text("Seen.")), ask, answer}, "delivered delivered"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := verdicts(read(t, session(c.rows), replay.ReadOptions{})); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestHistoryThatIsWrittenAgainCountsOnce(t *testing.T) {
	file := session([]string{ask, answer})
	if got := verdicts(read(t, file+file, replay.ReadOptions{})); got != "delivered" {
		t.Errorf("got %s", got)
	}
}

func TestAMessageToolOfAnotherNameIsSuggested(t *testing.T) {
	file := session([]string{ask, model("send", use("p", "mcp__bot__send_message", `{"text":"Done."}`)), result("p", ""), `"type":"system","subtype":"stop_hook_summary"`})
	unnamed := read(t, file, replay.ReadOptions{})
	if caveats := unnamed[0].View().Caveats; verdicts(unnamed) != "missing_reply" || len(caveats) != 1 || !strings.Contains(caveats[0], "--message-tool") {
		t.Errorf("got %s with %q", verdicts(unnamed), caveats)
	}
	if got := verdicts(read(t, file, replay.ReadOptions{MessageTool: "send_message"})); got != "delivered" {
		t.Errorf("once it is named: %s", got)
	}
}

// Rows that are lost, repeated or out of order must still give valid events.
func TestJumbledRecordingsGiveValidEvents(t *testing.T) {
	paths, _ := filepath.Glob("../../../testdata/agent-sdk/*.jsonl")
	if len(paths) == 0 {
		t.Fatal("no recordings")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, path := range slices.Repeat(paths, 8) {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		lines := slices.Collect(strings.Lines(string(data)))
		for range 1 + random.IntN(6) {
			lines[random.IntN(len(lines))] = lines[random.IntN(len(lines))]
		}
		for _, r := range read(t, strings.Join(lines, ""), replay.ReadOptions{}) {
			for _, record := range r.Log {
				line, err := record.AppendJSON(nil)
				if err == nil {
					_, err = new(events.Decoder).Record(line)
				}
				if err != nil {
					t.Fatalf("%s gives %s: %v", path, line, err)
				}
			}
		}
	}
}
