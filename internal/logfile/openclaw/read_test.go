package openclaw_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
	"github.com/turnkeeper/turnkeeper/internal/logfile/openclaw"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

const fixtures = "../../../testdata/openclaw"

func fixture(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join(fixtures, name))
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func TestChatAndModeComeFromTheSourceBeforeTheFlags(t *testing.T) {
	const group, direct = "agent:main:slack:channel:c1", "agent:group:telegram:direct:7"
	flags := source.Options{Chat: events.ChatGroup, Mode: events.ModeToolOnly}
	tool, auto := object{"visibleReplies": "message_tool"}, object{"visibleReplies": "automatic"}
	for _, c := range []struct {
		name, key string
		config    object
		chat      events.Chat
		mode      events.Mode
	}{
		{"a group's own setting", group, object{"messages": with(tool, object{"groupChat": auto})}, events.ChatGroup, events.ModeAutomatic},
		{"a group falls back", group, object{"messages": tool}, events.ChatGroup, events.ModeToolOnly},
		{"a direct chat ignores it", direct, object{"messages": object{"groupChat": tool}}, events.ChatDirect, events.ModeAutomatic},
		{"no setting", direct, object{}, events.ChatDirect, events.ModeAutomatic},
		{"a snapshot that was cut", direct, object{"truncated": true}, events.ChatDirect, flags.Mode},
		{"nothing", "agent:main:main", nil, flags.Chat, flags.Mode},
	} {
		metadata := logged("trace.metadata", object{"config": object{"redacted": c.config}})
		start := tryRead(t, trajectory(c.key, user(), metadata, says("hi")), flags).turns[0][0]
		if start.Chat != c.chat || start.Mode != c.mode {
			t.Errorf("%s: got %s and %s", c.name, start.Chat, start.Mode)
		}
	}
}

func TestWhoIsOwedAReply(t *testing.T) {
	const group = "agent:main:telegram:group:-1"
	chatter := with(user(), object{"content": "Mail me at a@example.com"})
	described := func(notes string) object {
		return with(user(), object{"__openclaw": object{"upstreamUserText": `{"chat_id":"-1"` + notes + "}"}})
	}
	for _, c := range []struct {
		name, key string
		rows      []object
		owed      bool
	}{
		{"a mention", group, []object{user()}, true},
		{"chatter", group, []object{chatter}, false},
		{"chatter that OpenClaw wanted an answer to", group, []object{chatter, assistant("stop")}, true},
		{"a direct chat", "agent:main:telegram:direct:1", []object{chatter}, true},
		{"a mention that Codex stored", group, []object{described(`,"was_mentioned":true`)}, true},
		{"another's mention that Codex stored", group, []object{described("")}, false},
		{"a sub-agent", "agent:main:subagent:1", []object{user()}, false},
		{"a scheduled job", "agent:main:cron:1", []object{user()}, false},
		{"a heartbeat", "", []object{user(), logged("session.started", object{"trigger": "heartbeat"})}, false},
		{"a finished command", "", []object{with(user(), object{"provenance": object{"kind": "internal_system"}})}, false},
	} {
		start := read(t, trajectory(c.key, append(c.rows, says("hi"))...), events.ModeToolOnly)[0][0]
		if owed := start.Expect != events.ExpectOptional; owed != c.owed {
			t.Errorf("%s: owed is %v", c.name, owed)
		}
	}
}

func outlines(turns [][]events.Event) (all []string) {
	for _, turn := range turns {
		all = append(all, outline(turn))
	}
	return all
}

func TestATranscriptIsTheSameHoweverItWasSaved(t *testing.T) {
	clean := fixture(t, "multi-turn/transcript.jsonl")
	lines := strings.SplitAfter(clean, "\n")
	renamed := strings.NewReplacer(`"type":"message","id":"`, `"type":"message","id":"again-`)
	want := outlines(read(t, clean, ""))
	for name, text := range map[string]string{
		"with no run ids":              strings.ReplaceAll(clean, `"runId"`, `"other"`),
		"with its tail written again":  clean + renamed.Replace(strings.Join(lines[8:], "")),
		"with a line that is not JSON": strings.Join(slices.Insert(slices.Clone(lines), 5, `{"type":"mess`+"\n"), ""),
		"with times as numbers":        regexp.MustCompile(`"timestamp":"[^"]*"`).ReplaceAllString(clean, `"timestamp":1798911546236`),
	} {
		r := tryRead(t, text, source.Options{})
		if got := outlines(r.turns); r.fault != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v and %q\nwant %q", name, r.fault, got, want)
		}
		if warned := strings.Contains(r.warnings, "line 6: not valid JSON"); warned != strings.Contains(name, "JSON") {
			t.Errorf("%s: the warnings are %q", name, r.warnings)
		}
	}
}

func TestTurnsComeOutBeforeTheFileEnds(t *testing.T) {
	var rows []object
	for i := range 2000 {
		rows = append(rows, user(), in(strconv.Itoa(i), says("hi")))
	}
	var lines int
	counted := func(yield func(jsonl.Value, error) bool) {
		for v, err := range jsonl.Values(strings.NewReader(trajectory("", rows...))) {
			if lines++; !yield(v, err) {
				return
			}
		}
	}
	for _, err := range openclaw.ReadLines(counted, "", source.Options{}) {
		if err != nil {
			t.Fatal(err)
		}
		break
	}
	if lines == 0 || lines > len(rows)/2 {
		t.Errorf("the first turn came after %d of %d lines", lines, len(rows))
	}
}

func TestAnUnknownRoleIsNamedAndOpenClawsOwnAreNot(t *testing.T) {
	oracle := with(says("Beware."), object{"role": "oracle"})
	text := trajectory("", user(), oracle, object{"role": "custom"}, object{"role": "compactionSummary"}, says("hi"), oracle)
	r := tryRead(t, text, source.Options{Mode: events.ModeToolOnly})
	if strings.Count(r.warnings, "unknown role") != 1 || !strings.Contains(r.warnings, `"oracle"`) {
		t.Errorf("the warnings are %q", r.warnings)
	}
	if got := outline(r.turns[0]); got != "response.ended stop hi; attempt.ended ok" {
		t.Errorf("the run is %s", got)
	}
	if r := tryRead(t, trajectory("", user(), oracle), source.Options{}); !errors.Is(r.fault, source.ErrNoTurn) {
		t.Errorf("with no other response the file gives %v", r.fault)
	}
}

func TestAFaultNamesItsLineAndKeepsTheRunsBeforeIt(t *testing.T) {
	good := trajectory("", user(), says("hi"))
	for name, last := range map[string]string{
		"cut off":        `{"type":"mess`,
		"a wrong time":   `{"type":"message","timestamp":"noon","message":{"role":"user"}}`,
		"a time in days": `{"type":"message","timestamp":20000,"message":{"role":"user"}}`,
	} {
		r := tryRead(t, good+last, source.Options{})
		if at, ok := errors.AsType[*jsonl.LineError](r.fault); !ok || at.Line != 3 || len(r.turns) != 1 {
			t.Errorf("%s: got %d runs and %v", name, len(r.turns), r.fault)
		}
	}
}

func TestFoldersFollowOpenClawsVariables(t *testing.T) {
	for want, env := range map[string]map[string]string{
		"/home/.openclaw/agents":      {"OPENCLAW_PROFILE": "default"},
		"/home/.openclaw-work/agents": {"OPENCLAW_PROFILE": "work"},
		"/srv/.openclaw/agents":       {"OPENCLAW_HOME": "/srv"},
		"/home/state/agents":          {"OPENCLAW_STATE_DIR": "~/state", "OPENCLAW_PROFILE": "work"},
	} {
		if got := openclaw.Folders(func(name string) string { return env[name] }, "/home"); !slices.Equal(got, []string{filepath.FromSlash(want)}) {
			t.Errorf("%v gives %v", env, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(fixture(f, "progress-then-empty/transcript.jsonl"))
	f.Add(trajectory("k:group", user(), calls("message", object{"to": "x"}), replied(), steer(), assistant("error"), says("hi")))
	f.Add(trajectory("", calls("message", `{"final":true}`), logged("session.ended", object{"aborted": true})))
	f.Fuzz(func(t *testing.T, text string) {
		for _, list := range tryRead(t, text, source.Options{}).turns {
			if slices.ContainsFunc(list, func(e events.Event) bool { return e.Key() != list[0].Key() }) {
				t.Fatalf("not one turn: %s", outline(list))
			}
		}
	})
}
