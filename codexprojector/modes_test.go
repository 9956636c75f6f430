package codexprojector

import (
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

func TestOnlyAPersonsTurnIsOwedAReply(t *testing.T) {
	start, _, _ := strings.Cut(began, "\n")
	const host = `{"id":1,"method":"initialize"}`
	for name, c := range map[string]struct {
		lines []string
		want  events.Expect
	}{
		"a message":                 {[]string{host, began}, ""},
		"a request that never ran":  {[]string{host, asRequest("2", note("turn/start", `"input":[]`)), start}, ""},
		"a failure before the item": {[]string{host, start, note("turn/completed", `"turn":{"id":"t","status":"failed"}`)}, ""},
		"no host to tell by":        {[]string{start, usage, finished}, ""},
		"Codex's own":               {[]string{host, start, usage, finished}, events.ExpectOptional},
		"a goal":                    {[]string{note("thread/goal/updated", `"goal":{"status":"active"}`), start, usage, finished}, events.ExpectOptional},
		"a message beside a goal":   {[]string{note("thread/goal/updated", `"goal":{"status":"active"}`), began}, ""},
		"a tool's output":           {[]string{start, completed("functionCallOutput", "f", "")}, events.ExpectOptional},
		"the user's own command":    {[]string{start, completed("commandExecution", "c", `,"source":"userShell"`), finished}, events.ExpectOptional},
	} {
		if got := first(t, feed(t, NewWire(Options{}), c.lines...), events.TurnStarted).Expect; got != c.want {
			t.Errorf("%s: expect is %q", name, got)
		}
	}
}

func TestTrailingProgressIsUnsureWhereACallCouldHide(t *testing.T) {
	cell := func(script string) []string {
		return []string{
			rawItem(`"type":"custom_tool_call","call_id":"c","name":"exec","input":"` + script + `"`),
			sent("exec-p", progressArgs), output("c", "Script completed\nOutput:\n"),
		}
	}
	for name, c := range map[string]struct {
		lines  []string
		unsure bool
	}{
		"no raw events":             {[]string{sent("p", progressArgs)}, true},
		"but a final needs none":    {[]string{sent("p", finalArgs)}, false},
		"a cell that only sends":    {cell(`await tools.message(m);`), false},
		"a cell with a second call": {cell(`await tools.message(m);\ntools.apply_patch(p);`), true},
	} {
		list := feed(t, NewWire(Options{}), append(append([]string{began}, c.lines...), usage, usage, finished)...)
		if got := first(t, list, events.AttemptEnded).Provenance().Uncertain; (got == events.FindingStaleProgress) != c.unsure {
			t.Errorf("%s: uncertain is %q", name, got)
		}
	}
}

func TestARolloutWithNoEnvelopes(t *testing.T) {
	const (
		header  = `{"id":"s","timestamp":"2025-08-01T09:00:00Z","instructions":null}`
		context = `{"type":"message","role":"user","content":[{"text":"<environment_context>"}]}`
		ask     = `{"type":"message","role":"user","content":[{"type":"input_text","text":"Go."}]}`
		work    = `{"type":"function_call","name":"shell","call_id":"a"}` + "\n" + `{"type":"function_call_output","call_id":"a","output":""}`
		answer  = `{"type":"message","role":"assistant","content":[{"text":"Done."}]}`
	)
	r := NewRollout(Options{})
	list := append(feed(t, r, header, `{"record_type":"state"}`, context, ask, work, answer, ask, answer), r.Flush()...)
	var closings []string
	for _, e := range list {
		if e.Type == events.ResponseEnded && e.Stop == events.StopStop {
			closings = append(closings, e.Turn+" "+e.Text)
		}
	}
	if got := strings.Join(closings, ", "); got != "turn-1 Done., turn-2 Done." || Detect([]byte(header)) != FormatRollout || Detect([]byte(ask)) != FormatRollout {
		t.Errorf("got %s from %s", got, sketch(list))
	}
}

func TestARolloutStrippedOfItsTranscriptKeepsItsAnswer(t *testing.T) {
	list := feed(t, NewRollout(Options{}), paginated, task("t"), prompt, loggedEvent("task_complete", `,"last_agent_message":"Done."`))
	if got := first(t, list, events.ResponseEnded).Text; got != "Done." {
		t.Errorf("the answer is %q", got)
	}
}
