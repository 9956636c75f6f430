package openclaw_test

import (
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

type example struct {
	name string
	rows []object
	// want is how the outline ends.
	want string
}

func check(t *testing.T, mode events.Mode, examples []example) {
	t.Helper()
	for _, ex := range examples {
		t.Run(ex.name, func(t *testing.T) {
			runs := collect(t, read(trajectory("", append([]object{user()}, ex.rows...)...), time.Time{}))
			if len(runs) != 1 {
				t.Fatalf("got %d runs", len(runs))
			}
			if got := outline(translate(t, runs[0], mode)); !strings.HasSuffix(got, ex.want) {
				t.Errorf("got %s\nwant it to end %s", got, ex.want)
			}
		})
	}
}

func TestCalls(t *testing.T) {
	message := func(args any) []object { return []object{calls("message", args)} }
	hi := object{"message": "hi"}
	check(t, events.ModeToolOnly, []example{
		{"no action", message(hi), "send.started text hi"},
		{"a reply", message(with(hi, object{"action": "reply", "final": true})), "send.started text hi final"},
		{"a reaction", message(object{"action": "react"}), "send.started reaction"},
		{"kind stands in for final", message(with(hi, object{"kind": "progress"})), "send.started text hi progress"},
		{"final beats kind", message(with(hi, object{"kind": "progress", "final": true})), "send.started text hi final"},
		{"arguments in a string", message(`{"message":"hi"}`), "send.started text hi"},
		{"an attachment", message(with(hi, object{"media": "a.png"})), "send.started text"},
		{"a target", message(with(hi, object{"target": "x"})), "send.started text hi other"},
		{"an empty target", message(with(hi, object{"to": ""})), "send.started text hi"},
		{"a namespace", []object{calls("mcp__chat__message", hi)}, "send.started text hi"},
		{"another name", []object{calls("delete_message", hi)}, "tool.started write"},
		{"another action", message(object{"action": "edit"}), "tool.started write"},
		{"broken arguments", message(`{"mess`), "tool.started write"},
		{"read", []object{calls("read", nil)}, "tool.started read"},
		{"a plan", []object{calls("update_plan", nil)}, "tool.started housekeeping"},
	})
}

func TestResults(t *testing.T) {
	tool, send := calls("exec", nil), calls("message", object{"to": "x"})
	failing := object{"isError": true}
	check(t, events.ModeToolOnly, []example{
		{"details of any shape", []object{tool, result([]int{1})}, "tool.finished ok"},
		{"error", []object{tool, with(result(nil), failing)}, "tool.finished error"},
		{"running", []object{tool, result(object{"status": "running"})}, "tool.finished background"},
		{"settled", []object{send, settled()}, "other; send.finished delivered"},
		{"through the catalog", []object{
			calls("tool_call", object{"id": "openclaw:core:message", "args": object{"message": "hi"}}),
			with(result(object{"result": settled()}), object{"toolName": "tool_call"}),
		}, "send.started text hi; send.finished delivered"},
		{"not ok", []object{send, result(object{"ok": false})}, "send.finished failed"},
		{"failed", []object{send, with(settled(), failing)}, "send.finished failed"},
		{"partial", []object{send, with(result(object{"messageDelivery": object{"partialDelivery": true}}), failing)}, "send.finished partial"},
		{"no word of delivery", []object{send, result(object{"ok": true})}, "send.finished unknown"},
		{"the target was the source", []object{send, result(object{"sourceReplyRoute": "current-source"})}, "send.started text; send.finished unknown"},
	})
}

func TestAttempts(t *testing.T) {
	tool, done, empty, failed := calls("exec", nil), result(nil), assistant("stop"), assistant("error")
	final, unmarked := calls("message", object{"final": true}), calls("message", object{})
	ended := func(data object) object { return logged("session.ended", data) }
	const again = "response.ended stop; attempt.ended ok"
	check(t, events.ModeToolOnly, []example{
		{"aborted", []object{assistant("aborted")}, "response.ended error; attempt.ended aborted"},
		{"any letter case", []object{with(assistant("Error"), object{"role": " Assistant"})}, "attempt.ended error"},
		{"a last error", []object{failed}, "attempt.ended error"},
		{"a broken response's calls", []object{with(final, object{"stopReason": "error"}), done}, "response.ended error; attempt.ended error will_retry"},
		{"retry", []object{failed, empty}, "attempt.ended error will_retry; attempt.started retry inferred; " + again},
		{"continue after an error", []object{tool, done, failed, empty}, "attempt.started continue inferred; " + again},
		{"continue after text", []object{tool, done, says("hi"), empty}, "attempt.started continue inferred; " + again},
		{"finalizer after silence", []object{tool, done, says("NO_REPLY"), empty}, "attempt.started finalizer inferred; " + again},
		{"a steer after a stop", []object{empty, steer(), empty}, "response.ended stop; input.consumed; " + again},
		{"a final", []object{final, replied()}, "attempt.ended ok inferred"},
		{"an omitted final", []object{unmarked, replied()}, "attempt.ended ok inferred uncertain"},
		{"a final that the model went past", []object{final, replied(), empty}, "send.finished delivered; " + again},
		{"the gateway's end", []object{tool, done, ended(object{"status": "success"})}, "tool.finished ok; attempt.ended ok"},
		{"a timeout", []object{tool, ended(object{"status": "interrupted", "timedOut": true})}, "attempt.ended timeout"},
		{"a send cut short", []object{final, ended(object{"aborted": true})}, "send.finished unknown inferred; attempt.ended aborted"},
		{"the gateway's error after a clean stop", []object{empty, ended(object{"status": "error"})}, again},
		{"a mirror row", []object{tool, done, with(says("hi"), object{"model": "delivery-mirror"})}, "tool.finished ok"},
		{"private text", []object{says("hi")}, "attempt.ended ok"},
		{"a finalizer's text", []object{tool, done, empty, says("hi")}, "attempt.ended ok; send.finished delivered hi final inferred"},
	})
}

func TestClosingTextIsPostedInAutomaticMode(t *testing.T) {
	const posted = "attempt.ended ok; send.finished delivered Hi. final inferred"
	progress := calls("message", object{"message": " Hi. ", "final": false})
	aside := object{"type": "text", "text": "Hi.", "textSignature": `{"v":1,"phase":"commentary"}`}
	check(t, "", []example{
		{"plain", []object{says("Hi.")}, posted},
		{"without the token", []object{says("Hi.\nNO_REPLY")}, posted},
		{"cut for length", []object{with(says("Hi."), object{"stopReason": "length"})}, posted},
		{"after the same text failed", []object{progress, result(object{"ok": false}), says("Hi.")}, posted},
		{"not after the same text", []object{progress, settled(), says("Hi.")}, "attempt.ended ok"},
		{"not if silent", []object{says("NO_REPLY")}, "attempt.ended ok"},
		{"not if commentary", []object{assistant("stop", aside)}, "response.ended stop; attempt.ended ok"},
		{"not after an error", []object{with(says("Hi."), object{"stopReason": "error"})}, "attempt.ended error"},
	})
}

func TestOnlyAnUnfinishedRunGetsATickAtTheExport(t *testing.T) {
	exported := epoch.Add(time.Hour)
	other := object{"__openclaw": object{"runId": "other"}}
	runs := collect(t, read(trajectory("", user(), calls("exec", nil), user(), with(says("hi"), other)), exported))
	open, finished := translate(t, runs[0], ""), translate(t, runs[1], "")
	if last := open[len(open)-1]; last.Type != events.Tick || !last.Time.Equal(exported) {
		t.Errorf("the open run ends with %s at %v", last.Type, last.Time)
	}
	if strings.Contains(outline(finished), "tick") || !finished[0].Time.Equal(epoch.Add(2*time.Second)) {
		t.Errorf("the finished run starts at %v: %s", finished[0].Time, outline(finished))
	}
}

func TestAReusedCallIDNamesANewCall(t *testing.T) {
	text := trajectory("", user(), calls("exec", nil), result(nil), calls("exec", nil), result(nil))
	list := translate(t, collect(t, read(text, time.Time{}))[0], "")
	if first, second := list[3], list[6]; first.Call == second.Call || list[7].Call != second.Call {
		t.Errorf("calls %q and %q, the last finished as %q", first.Call, second.Call, list[7].Call)
	}
}

func TestOversizedValuesAreClipped(t *testing.T) {
	long := strings.Repeat("é", events.MaxTextBytes)
	text := trajectory(long, user(), calls(long, nil), result(nil), with(says(long), object{"model": long}))
	list := translate(t, collect(t, read(text, time.Time{}))[0], "")
	if got := len(list[len(list)-1].Text); got != events.MaxTextBytes {
		t.Errorf("the post has %d bytes", got)
	}
}
