package openclaw_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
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
		{"a snapshot that was cut", direct, object{"truncated": true}, events.ChatDirect, "flag"},
		{"nothing", "agent:main:main", nil, "flag", "flag"},
	} {
		metadata := logged("trace.metadata", object{"config": object{"redacted": c.config}})
		run := collect(t, read(trajectory(c.key, user(), metadata, says("hi")), time.Time{}))[0]
		if chat, mode := run.Chat("flag"), run.Mode(run.Chat(""), "flag"); chat != c.chat || mode != c.mode {
			t.Errorf("%s: got %s and %s", c.name, chat, mode)
		}
	}
}

func TestRowsWithoutARunBelongToTheUserRowBeforeThem(t *testing.T) {
	text := strings.ReplaceAll(fixture(t, "multi-turn/transcript.jsonl"), `"runId"`, `"other"`)
	bare, named := collect(t, read(text, time.Time{})), collect(t, read(fixture(t, "multi-turn/transcript.jsonl"), time.Time{}))
	if len(bare) != len(named) {
		t.Fatalf("got %d runs, want %d", len(bare), len(named))
	}
	for i := range bare {
		if got, want := outline(translate(t, bare[i], "")), outline(translate(t, named[i], "")); got != want {
			t.Errorf("run %d is %s\nwant %s", i, got, want)
		}
	}
}

func TestAnUnknownRoleIsNamedAndOpenClawsOwnAreNot(t *testing.T) {
	oracle := with(says("Beware."), object{"role": "oracle"})
	text := trajectory("", user(), oracle, object{"role": "custom"}, object{"role": "compactionSummary"}, says("hi"), oracle)
	run := collect(t, read(text, time.Time{}))[0]
	if want := []string{"oracle"}; !slices.Equal(run.UnknownRoles, want) {
		t.Errorf("the unknown roles are %q, want %q", run.UnknownRoles, want)
	}
	if got := outline(translate(t, run, events.ModeToolOnly)); got != "response.ended stop hi; attempt.ended ok" {
		t.Errorf("the run is %s", got)
	}
}

func TestAFaultNamesItsLineAndKeepsTheRunsBeforeIt(t *testing.T) {
	good := trajectory("", user(), says("hi"))
	for name, last := range map[string]string{
		"cut off":      `{"type":"mess`,
		"not JSON":     "oops\n" + good,
		"a wrong time": `{"type":"message","timestamp":"noon","message":{"role":"user"}}`,
	} {
		var runs int
		var fault error
		for run, err := range read(good+last, time.Time{}) {
			if fault = err; run != nil {
				runs++
			}
		}
		if at, ok := errors.AsType[*jsonl.LineError](fault); !ok || at.Line != 3 || runs != 1 {
			t.Errorf("%s: got %d runs and %v", name, runs, fault)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(fixture(f, "progress-then-empty/transcript.jsonl"))
	f.Add(trajectory("k:group", user(), calls("message", object{"to": "x"}), replied(), steer(), assistant("error"), says("hi")))
	f.Add(trajectory("", calls("message", `{"final":true}`), logged("session.ended", object{"aborted": true})))
	f.Fuzz(func(t *testing.T, text string) {
		for run, err := range read(text, epoch) {
			if err != nil {
				return
			}
			list := translate(t, run, run.Mode(run.Chat(""), ""))
			if list[0].Type != events.TurnStarted || slices.ContainsFunc(list, func(e events.Event) bool { return e.Key() != run.Key }) {
				t.Fatalf("not one turn: %s", outline(list))
			}
		}
	})
}
