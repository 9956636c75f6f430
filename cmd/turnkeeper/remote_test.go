package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

// operator runs the real binary against one service.
type operator struct {
	t   *testing.T
	url string
}

func newOperator(t *testing.T) operator {
	t.Parallel()
	return operator{t, servertest.Start(t, servertest.Options{}).NATSURL()}
}

func (o operator) try(stdin string, args ...string) (stdout, stderr string, code int) {
	o.t.Helper()
	var out, errOut bytes.Buffer
	cmd := exec.CommandContext(o.t.Context(), proctest.Binary(o.t), args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = []string{"NATS_URL=" + o.url}, strings.NewReader(stdin), &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		o.t.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// pipe runs a command that must succeed, and returns what it prints.
func (o operator) pipe(stdin string, args ...string) string {
	o.t.Helper()
	stdout, stderr, code := o.try(stdin, args...)
	if code != 0 {
		o.t.Fatalf("%s exited with %d: %s", args[0], code, stderr)
	}
	return stdout
}

func (o operator) run(args ...string) string {
	o.t.Helper()
	return o.pipe("", args...)
}

// fails checks that a command exits with code, and says each of the phrases.
func (o operator) fails(code int, stdin string, args []string, phrases ...string) {
	o.t.Helper()
	_, stderr, got := o.try(stdin, args...)
	if got != code {
		o.t.Errorf("%v exited with %d, want %d: %s", args, got, code, stderr)
	}
	o.says(stderr, phrases...)
}

func (o operator) says(output string, phrases ...string) {
	o.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			o.t.Errorf("%q is not in:\n%s", phrase, output)
		}
	}
}

func (o operator) same(what, got, want string) {
	o.t.Helper()
	if got != want {
		o.t.Errorf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}

// watch starts the watch command, and returns once it has its cursor.
func (o operator) watch(args ...string) *proctest.Child {
	o.t.Helper()
	child := proctest.Run(o.t, nil, proctest.Binary(o.t), append([]string{"watch", "--nats", o.url}, args...)...)
	o.awaitOutput(child, "Watching", 1)
	return child
}

func (o operator) awaitOutput(child *proctest.Child, phrase string, times int) {
	o.t.Helper()
	proctest.Eventually(o.t, func() error {
		if strings.Count(child.Output(), phrase) < times {
			return fmt.Errorf("%q is not %d times in:\n%s", phrase, times, child.Output())
		}
		return nil
	})
}

func recorded(folder string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join("..", "..", "testdata", folder, name+".jsonl"))
	}
	return paths
}

func decodeLines[T any](t *testing.T, output string) (values []T) {
	t.Helper()
	for line := range strings.Lines(output) {
		var v T
		if strings.HasPrefix(line, "{") {
			if err := json.Unmarshal([]byte(line), &v); err != nil {
				t.Fatal(err)
			}
			values = append(values, v)
		}
	}
	return values
}

// verdictsOf gives each turn of some JSON Lines without its ids and times, sorted.
func verdictsOf(t *testing.T, output string) string {
	var lines []string
	for _, turn := range decodeLines[events.Turn](t, output) {
		line := fmt.Sprint(turn.Delivery, " ", turn.Findings, turn.Posts, turn.Spent)
		for _, d := range turn.Decisions {
			line += " " + d.Code()
		}
		lines = append(lines, line)
	}
	return strings.Join(slices.Sorted(slices.Values(lines)), "\n")
}

func decisionsByID(decisions []events.Decision) string {
	codes := map[string]string{}
	for _, d := range decisions {
		codes[d.ID] += d.Code()
	}
	return fmt.Sprint(codes)
}

func TestPublishedCodexTracesGetReplaysVerdictsAndKeepThemAfterAKill(t *testing.T) {
	t.Parallel()
	service := proctest.Serve(t)
	o := operator{t, service.NATSURL()}
	watch := o.watch("--decisions", "--json")
	want := map[string]string{
		"shell-then-progress-then-empty":   "close:delivered/progress_last",
		"progress-then-shell-then-empty":   "finalize:no_answer",
		"shell-and-progress-same-response": "finalize:no_answer",
		"progress-shell-artifact-final":    "close:delivered/final",
	}
	var replayed []events.Decision
	shown := map[events.Key]string{}
	for i, name := range slices.Sorted(maps.Keys(want)) {
		if i == len(want)-1 {
			service.Restart() // The watch outlives it.
		}
		file := recorded("codex-traces", name)[0]
		o.says(o.run("publish", file), want[name])
		replay := o.run("replay", "--json", file)
		turn := decodeLines[events.Turn](t, replay)[0]
		replayed = append(replayed, turn.Decisions...)

		shown[turn.Key()] = o.run("show", "--json", turn.Session, turn.Turn)
		o.same("show of "+name, verdictsOf(t, shown[turn.Key()]), verdictsOf(t, replay))
		o.says(o.run("show", turn.Session), "=> "+want[name], turn.Decisions[0].Explanation)
	}
	o.awaitOutput(watch, `"type":"decision"`, len(replayed))
	o.same("watch", decisionsByID(decodeLines[events.Decision](t, watch.Output())), decisionsByID(replayed))

	service.Restart()
	for key, before := range shown {
		o.same("show after a kill", o.run("show", "--json", key.Session, key.Turn), before)
	}
	o.awaitOutput(o.watch("--decisions", "--from", "start"), "=> ", len(replayed))
}

func TestWatchGoesOnFromTheCursorThatItPrints(t *testing.T) {
	o := newOperator(t)
	first := o.watch()
	o.run(append([]string{"publish"}, recorded("scenarios", "progress-then-empty")...)...)
	o.awaitOutput(first, "close:delivered/progress_last", 1)
	first.Stop()
	o.run(append([]string{"publish"}, recorded("scenarios", "plain-answer")...)...)

	second := o.watch("--from", regexp.MustCompile(`--from (\S+)`).FindStringSubmatch(first.Output())[1])
	o.awaitOutput(second, "close:delivered/final", 1)
	if got := second.Output(); strings.Count(got, "turn.started") != 1 || strings.Contains(got, "progress-then-empty") {
		t.Errorf("the second watch printed:\n%s", got)
	}
}

func TestPublishStoresNothingFromAFileWithABadLine(t *testing.T) {
	o := newOperator(t)
	const good = `{"type":"attempt.started","session":"s","turn":"t","attempt":"a"}` + "\n"
	o.fails(exitFailed, good+`{"type":"attempt.ended","session":"s","turn":"t"}`+"\n", []string{"publish", "-"}, "line 2", "nothing was published")
	o.same("the log", o.run("export"), "")

	o.pipe(good+`{"type":"tick","session":"s","turn":"t"}`+"\n", "publish", "-")
	o.says(o.run("show", "s", "t", "--json"), `"events":2`)
	o.fails(exitFailed, `{"type":"turn.started","session":"s","turn":"u","policy":"nope"}`, []string{"publish", "-"}, "unknown_policy")
}

func TestTurnsFiltersPagesAndCounts(t *testing.T) {
	o := newOperator(t)
	o.run(append([]string{"publish"}, recorded("scenarios", "plain-answer", "runtime-finalizes-anyway")...)...)
	o.pipe(`{"type":"turn.started","session":"s\u001b[2J","turn":"open","runtime":"bot","labels":{"team":"a,b"}}
		{"type":"attempt.ended","session":"s\u001b[2J","turn":"open","attempt":"a","status":"ok"}`, "publish", "-")
	list := func(flags string) string {
		var names []string
		for _, turn := range decodeLines[events.Turn](t, o.run(strings.Fields("turns --json "+flags)...)) {
			names = append(names, turn.Turn)
		}
		return strings.Join(slices.Sorted(slices.Values(names)), " ")
	}
	const closed = "plain-answer runtime-finalizes-anyway"
	for flags, want := range map[string]string{
		"--all --since 1h": "open " + closed, "--until 1h": "", "--since 2999-01-01": "",
		"--session chat-1": closed, "--open=false": closed, "--outcome DELIVERED": closed,
		"--open": "open", "--runtime bot": "open", "--delivery missing": "open", "--label team=a,b": "open", "--limit 1": "open",
		"--finding duplicate_reply": "runtime-finalizes-anyway",
	} {
		o.same(flags, list(flags), want)
	}
	table, more, _ := o.try("", "turns", "--limit", "1")
	o.says(table, `s\x1b[2J`)
	o.same("the next page", list(regexp.MustCompile(`--cursor \S+`).FindString(more)), closed)
	o.says(o.run("turns", "--count"), "3 turns, 1 open", "2  delivered", "1  duplicate_reply", "1  bot")
	o.says(o.run("turns", "--count", "--interval", "1d"), "by start", "T00:00:00Z")
	o.says(o.run("turns", "--pending", "--runtime", "bot"), "retry:empty")
}

func TestRemoteCommandsSayWhatToDoNext(t *testing.T) {
	t.Parallel()
	service := servertest.Start(t, servertest.Options{})
	o := operator{t, service.NATSURL()}
	for command, phrase := range map[string]string{
		"show s t":                      "turnkeeper turns",
		"show":                          "name a session",
		"turns --outcome fine":          "delivered",
		"turns --since noon":            "such as",
		"turns --pending --open":        "only the filters",
		"turns --count --interval week": "such as 30d",
		"turns --prefix other":          `Publish to "other.query.stream"; check --prefix`,
		"turns chat-1":                  "flags only",
		"export --turn t":               "needs --session",
		"export --session=":             "is empty",
		"watch --from nonsense":         "cursor",
	} {
		o.fails(exitFailed, "", strings.Fields(command), phrase)
	}
	service.Stop()
	o.fails(exitFailed, "", []string{"turns"}, "turnkeeper serve")
}

func scenarioFiles(t *testing.T) []string {
	files, err := filepath.Glob(recorded("scenarios", "*")[0])
	if err != nil || len(files) == 0 {
		t.Fatal("no scenarios: ", err)
	}
	return files
}

func TestAnExportMovesToAnotherPartitionCountUnchanged(t *testing.T) {
	from := newOperator(t)
	from.run(append([]string{"publish"}, slices.Concat(scenarioFiles(t), recorded("codex-traces", "two-threads-interleaved", "two-turns"))...)...)
	export := from.run("export")
	to := operator{t, proctest.Serve(t, "--partitions", "3").NATSURL()}
	to.says(to.pipe(export, "import", "-"), "; 0 there already")

	// History differs from a live turn only in this, and so in its verdict.
	live := regexp.MustCompile(`"pending":true,|,"imported":true|"faults":\[.*?\],|"cause":".*?",|"attention":true,`)
	turns := func(o operator) string {
		return strings.Join(slices.Sorted(strings.Lines(live.ReplaceAllString(o.run("turns", "--all", "--json"), ""))), "")
	}
	to.same("the turns", turns(to), turns(from))
	to.same("pending decisions", to.run("turns", "--pending"), "")

	moved := to.run("export")
	to.says(to.pipe(export, "import", "-"), "Stored 0 events")
	to.says(to.pipe(moved, "import", "-"), "Stored 0 events")
	to.same("the log after importing again", to.run("export"), moved)
	to.same("a replay of it", verdictsOf(t, to.pipe(moved, "replay", "--json", "-")), verdictsOf(t, turns(from)))
}

func TestImportDecidesOtherFilesAsReplayDoes(t *testing.T) {
	o := newOperator(t)
	files := slices.Concat(scenarioFiles(t), recorded("codex-rollouts", "progress-then-empty", "final-alone"))
	trajectories, _ := filepath.Glob(filepath.Join("..", "..", "testdata", "openclaw", "*", "trajectory"))
	files = append(files, trajectories[0])
	o.run(append([]string{"import"}, files...)...)
	o.same("the turns", verdictsOf(t, o.run("turns", "--all", "--json")), verdictsOf(t, o.run(append([]string{"replay", "--json"}, files...)...)))
	o.says(o.run(append([]string{"import"}, files...)...), "Stored 0 events")
}

func TestImportLeavesOutOnlyTheTurnThatConflicts(t *testing.T) {
	o := newOperator(t)
	o.pipe(`{"type":"turn.started","session":"chat-1","turn":"plain-answer","mode":"tool_only"}`, "publish", "-")
	o.fails(exitFound, "", append([]string{"import"}, recorded("scenarios", "plain-answer", "write-then-empty")...), "plain-answer", "conflict")
	o.says(o.run("show", "chat-1", "plain-answer", "--json"), `"events":1`)
	o.says(o.run("show", "chat-1", "write-then-empty"), "closed delivered")
}

func TestAnExportCutInADecisionCanBeCompletedLater(t *testing.T) {
	from := newOperator(t)
	from.run(append([]string{"publish"}, recorded("scenarios", "plain-answer")...)...)
	export := from.run("export")
	to := operator{t, servertest.Start(t, servertest.Options{}).NATSURL()}
	to.fails(0, export[:len(export)-20], []string{"import", "-"}, "cut off")
	to.says(to.pipe(export, "import", "-"), "Stored 1 event;")
	to.says(to.run("show", "chat-1"), "closed delivered")
}

func TestExportSelectsAndRedacts(t *testing.T) {
	o := newOperator(t)
	files := recorded("scenarios", "progress-then-empty", "runtime-finalizes-anyway")
	o.run(append([]string{"publish"}, files...)...)
	one := o.run("export", "--session", "chat-1", "--turn", "runtime-finalizes-anyway")
	o.same("by filter", o.run("export", "--finding", "duplicate_reply"), one)
	o.same("by session", o.run("export", "--session", "chat-1"), o.run("export"))

	redacted := o.run("export", "--redact")
	o.same("its verdicts", verdictsOf(t, o.pipe(redacted, "replay", "--json", "-")), verdictsOf(t, o.run("turns", "--json")))
	source, err := os.ReadFile(files[1])
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range decodeLines[events.Event](t, string(source)) {
		if e.Text != "" && strings.Contains(redacted, e.Text) || strings.Contains(redacted, e.Session) {
			t.Fatalf("the redacted export has %q or %q", e.Text, e.Session)
		}
	}
}
