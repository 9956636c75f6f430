package codexprojector

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

func logged(kind, payload string) string {
	return fmt.Sprintf(`{"timestamp":"2027-01-04T09:00:10Z","type":%q,"payload":{%s}}`, kind, payload)
}

func loggedEvent(kind, more string) string {
	return logged(lineEvent, fmt.Sprintf(`"type":%q%s`, kind, more))
}

func loggedItem(fields string) string { return loggedEvent("item_completed", `,"item":{`+fields+`}`) }

func task(id string) string { return loggedEvent("task_started", `,"turn_id":"`+id+`"`) }

var (
	paginated   = logged(lineSession, `"id":"s","session_id":"root","history_mode":"paginated"`)
	prompt      = loggedItem(`"type":"UserMessage","id":"u"`)
	tokenCount  = loggedEvent("token_count", `,"info":null`)
	taskDone    = loggedEvent("task_complete", "")
	loggedReply = logged(lineResponseItem, `"type":"message","role":"assistant","content":[{"text":"Bye."}]`)
)

func TestRolloutSpellings(t *testing.T) {
	summary := loggedReply[:len(loggedReply)-1] + `,"metadata":{"compaction_output":true}}`
	compaction := loggedItem(`"type":"ContextCompaction","id":"k"`)
	for _, c := range []struct {
		name  string
		lines []string
		want  string
	}{
		{
			"text comes from the transcript alone",
			[]string{loggedItem(`"type":"AgentMessage","text":"Bye.","content":[{"text":"Bye."}]`), loggedReply, tokenCount, taskDone},
			`[ stop"Bye." ] end:ok`,
		},
		{
			"a sleep is housekeeping, and another extension is work",
			[]string{loggedItem(`"type":"Extension","kind":"clock.sleep","id":"z"`), loggedItem(`"type":"Extension","kind":"web.run","id":"w"`)},
			"[ +z(housekeeping) z:ok +w w:ok",
		},
		{
			"a compaction's summary is no answer",
			[]string{tokenCount, summary, tokenCount, logged(lineCompacted, ""), tokenCount, compaction, tokenCount, taskDone},
			"+k k:done [ stop ] end:ok",
		},
		{
			"a long answer was under way since its start",
			[]string{strings.Replace(loggedEvent("item_completed", `,"started_at_ms":1799053220000,"item":{"type":"Reasoning"}`), "00:10Z", "00:31Z", 1)},
			"[ activity activity activity",
		},
		{"a failure", []string{loggedEvent("task_complete", `,"error":{"message":"down"}`)}, "end:error"},
		{"a Stop", []string{loggedEvent("turn_aborted", "")}, "turn.cancelled end:aborted"},
		{"a crash and a resume", []string{task("next")}, "end:error"},
	} {
		t.Run(c.name, func(t *testing.T) {
			mustSketch(t, feed(t, NewRollout(Options{}), append([]string{paginated, task("t"), prompt}, c.lines...)...), c.want)
		})
	}
}

func TestLegacyHistoryHasItsOwnUserMessages(t *testing.T) {
	input := loggedEvent("user_message", "")
	list := feed(t, NewRollout(Options{}), logged(lineSession, `"id":"s"`), task("t"), input, prompt, tokenCount, input, tokenCount, taskDone)
	mustSketch(t, list, "[ error ] input-1:done [ stop ] end:ok")
	if p := first(t, list, events.ResponseStarted).Provenance(); p.Evidence != EvidenceRollout || p.Caveat == "" {
		t.Errorf("provenance is %+v", p)
	}
}

func TestARolloutNamesItsThreadModelAndTimes(t *testing.T) {
	list := feed(t, NewRollout(Options{}), paginated, task("t"), logged(lineContext, `"model":"m"`), prompt,
		loggedEvent("item_completed", `,"started_at_ms":1799053205000,"item":{"type":"CommandExecution","id":"exec-1"}`))
	start, took := first(t, list, events.AttemptStarted), first(t, list, events.ToolFinished).Time.Sub(first(t, list, events.ToolStarted).Time)
	if start.Session != "s" || start.Model != "m" || took.Seconds() != 5 {
		t.Errorf("the attempt starts as %+v and the tool took %s", start, took)
	}
}

func TestATurnThatOnlyCompactsIsOwedNoReply(t *testing.T) {
	compacts := []string{paginated, task("t"), logged(lineCompacted, ""), tokenCount, loggedItem(`"type":"ContextCompaction","id":"k"`)}
	alone := first(t, feed(t, NewRollout(Options{}), append(compacts, taskDone)...), events.TurnStarted)
	asked := first(t, feed(t, NewRollout(Options{}), append(compacts, prompt, taskDone)...), events.TurnStarted)
	if alone.Expect != events.ExpectOptional || asked.Expect != "" {
		t.Errorf("expect is %q with no input and %q with one", alone.Expect, asked.Expect)
	}
}

func TestAForkDoesNotRepeatItsParentsTurns(t *testing.T) {
	const parent, copied, child, own = "01a2d7c1-3459-7", "01a2d7c1-354f-7", "01a2d7c1-357a-7", "01a2d7c1-3589-7"
	list := feed(t, NewRollout(Options{}),
		logged(lineSession, fmt.Sprintf(`"id":%q,"forked_from_id":%q,"parent_thread_id":%[2]q`, child, parent)),
		logged(lineSession, fmt.Sprintf(`"id":%q`, parent)), task(copied), loggedReply, loggedEvent("turn_aborted", `,"turn_id":"`+copied+`"`),
		task(own), loggedReply, tokenCount, taskDone)
	mustSketch(t, list, `[ stop"Bye." ] end:ok`)
	if start := list[0]; start.Key() != (events.Key{Session: child, Turn: own}) || start.Expect != events.ExpectOptional {
		t.Errorf("the turn starts as %+v", start)
	}
}

func TestRolloutFaults(t *testing.T) {
	if _, err := NewRollout(Options{}).Translate([]byte(task("t"))); !errors.Is(err, errNoSession) {
		t.Errorf("without its first line: %v", err)
	}
	if _, err := NewRollout(Options{}).Translate([]byte(`{"timestamp":"4/1/27","type":"session_meta","payload":{"id":"s"}}`)); err == nil {
		t.Error("a timestamp was guessed")
	}
}

func TestDetect(t *testing.T) {
	for line, want := range map[string]Format{
		paginated: FormatRollout,
		`{"id":"c1","method":"initialize","params":{}}`:    FormatWire,
		`{"id":"c1","result":{"userAgent":"codex"}}`:       FormatWire,
		`{"method":"configWarning","emittedAtMs":1}`:       FormatWire,
		`{"type":"thread.started","thread_id":"01a2"}`:     FormatExec,
		`{"type":"turn.started","session":"s","turn":"t"}`: FormatOther,
		`{"method":"GET","result":200}`:                    FormatOther,
		`hello`:                                            FormatOther,
	} {
		if got := Detect([]byte(line)); got != want {
			t.Errorf("%s is format %d, want %d", line, got, want)
		}
	}
}
