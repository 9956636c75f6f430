package openclaw_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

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
			runs := read(t, trajectory("", append([]object{user()}, ex.rows...)...), mode)
			if len(runs) != 1 {
				t.Fatalf("got %d runs", len(runs))
			}
			if got := outline(runs[0]); !strings.HasSuffix(got, ex.want) {
				t.Errorf("got %s\nwant it to end %s", got, ex.want)
			}
		})
	}
}

func TestMessageCallsAreReadAsThePluginReadsThem(t *testing.T) {
	type send struct {
		Kind, To, Text, Status, Receipt string
		Final                           *bool
	}
	var table struct {
		Chat    struct{ Channel, ID, Thread string }
		Results map[string]object
		Cases   []struct {
			Name, Tool, Result string
			Args               any
			Send               *send
		}
	}
	if err := json.Unmarshal([]byte(fixture(t, "../openclaw-message-calls.json")), &table); err != nil {
		t.Fatal(err)
	}
	key := fmt.Sprintf("agent:main:%s:group:%s:topic:%s", table.Chat.Channel, table.Chat.ID, table.Chat.Thread)
	for _, c := range table.Cases {
		text := trajectory(key, user(), calls(cmp.Or(c.Tool, "message"), c.Args), with(result(nil), table.Results[c.Result]))
		list := read(t, text, events.ModeToolOnly)[0]
		var got *send
		if start, end := list[3], list[4]; start.Type == events.SendStarted {
			got = &send{string(start.Kind), string(start.To), start.Text, string(end.Status), end.Receipt, start.Final}
		}
		if !reflect.DeepEqual(got, c.Send) {
			t.Errorf("%s: got %+v, want %+v", c.Name, got, c.Send)
		}
	}
}

func TestCalls(t *testing.T) {
	tool, hi := calls("exec", nil), object{"message": "hi"}
	byScript := object{"role": "custom", "customType": "openclaw.nested-tool.v1", "details": object{
		"runId": "run", "parentToolCallId": "c", "toolName": "message", "input": hi, "result": settled(),
	}}
	copied := with(says("hi"), object{"model": "delivery-mirror"})
	check(t, events.ModeToolOnly, []example{
		{"read", []object{calls("read", nil)}, "tool.started read"},
		{"a plan", []object{calls("update_plan", nil)}, "tool.started housekeeping"},
		{"details of any shape", []object{tool, result([]int{1})}, "tool.finished ok"},
		{"error", []object{tool, with(result(nil), object{"isError": true})}, "tool.finished error"},
		{"running", []object{tool, result(object{"status": "running"})}, "tool.finished background"},
		{"skipped for a steer", []object{tool, result(object{"status": "skipped"})}, "tool.finished declined"},
		{"through the catalog", []object{
			calls("tool_call", object{"id": "openclaw:core:message", "args": hi}), byScript,
			with(result(object{"result": settled()}), object{"toolName": "tool_call"}),
		}, "tool_use; send.started text hi; send.finished delivered"},
		{"from a script", []object{tool, byScript, result(nil)}, "send.finished text delivered hi; tool.finished ok"},
		{"shown only by its copy", []object{calls("message", with(hi, object{"to": "x"})), copied, result(nil)}, "send.started text hi; send.finished delivered"},
		{"no final, after the work", []object{tool, result(nil), calls("message", hi), replied()}, "hi final; send.finished delivered; attempt.ended ok inferred"},
	})
}

func TestTheCodexHarnessLeavesNoRowForAnEmptyStop(t *testing.T) {
	progress := []object{ofCodex("call", calls("message", object{"message": "On it.", "final": false})), ofCodex("result", settled())}
	work := []object{ofCodex("call", calls("exec", nil)), ofCodex("result", result(nil))}
	finalizer := []object{ofCodex("settled-finalizer:run", says("Still on it."))}
	const finalized = "; attempt.started finalizer inferred; response.ended stop Still on it.; attempt.ended ok; send.finished delivered Still on it. final inferred"
	check(t, events.ModeToolOnly, []example{
		{"before a finalizer", slices.Concat(progress, finalizer), "response.ended stop inferred; attempt.ended ok" + finalized},
		{"after work that may have come beside the progress", slices.Concat(work, progress, finalizer), "attempt.ended ok uncertain" + finalized},
		{"at the run's end", append(work, logged("session.ended", nil)), "response.ended stop inferred; attempt.ended ok"},
	})
}

func TestALaterRunCanGoOnWithATurn(t *testing.T) {
	yield := []object{calls("sessions_yield", nil), result(object{"status": "yielded"}), assistant("aborted")}
	report := with(user(), object{"provenance": object{"kind": "inter_session"}})
	copied := with(says("Done."), object{"model": "delivery-mirror", "idempotencyKey": "announce:1", "__openclaw": nil})
	final := []object{in("next", calls("message", object{"message": "Done.", "final": true})), in("next", replied())}
	const again, posted = "attempt.started continue inferred; response.ended ", "send.finished delivered Done. final inferred"
	check(t, "", []example{
		{"a yield is no stop", yield, "wait.started child; attempt.ended yielded"},
		{"a sub-agent's report", append(yield, report, in("announce:1", says("Done."))), "wait.ended; " + again + "stop Done.; attempt.ended ok; " + posted},
		{"a report that shows only as a copy", append(yield, copied), posted + "; wait.ended"},
		{"OpenClaw's recovery", append([]object{says("Done.")}, final...), "attempt.ended ok; " + again + "tool_use; send.started text Done. final; send.finished delivered; attempt.ended ok inferred"},
		{"the plugin's", []object{says("Done."), user(), in("turnkeeper:run", says("Done."))}, "attempt.ended ok; " + again + "stop Done.; attempt.ended ok; " + posted},
	})
}

func TestAttempts(t *testing.T) {
	tool, done, empty, failed := calls("exec", nil), result(nil), assistant("stop"), assistant("error")
	final, unmarked := calls("message", object{"final": true}), calls("message", object{"message": "hi"})
	ended := func(data object) object { return logged("session.ended", data) }
	const again = "response.ended stop; attempt.ended ok"
	check(t, events.ModeToolOnly, []example{
		{"aborted", []object{assistant("aborted")}, "response.ended error; turn.cancelled inferred; attempt.ended aborted"},
		{"aborted by a timeout", []object{with(assistant("aborted"), object{"errorMessage": "LLM request timed out."})}, "attempt.ended error"},
		{"aborted by a restart", []object{tool, ended(object{"aborted": true, "stopReason": "restart"})}, "tool.started write; attempt.ended aborted"},
		{"stopped before any row", []object{logged("session.started", nil), ended(object{"aborted": true})}, "turn.cancelled inferred; attempt.ended aborted"},
		{"any letter case", []object{with(assistant("Error"), object{"role": " Assistant"})}, "attempt.ended error"},
		{"a last error", []object{failed}, "attempt.ended error"},
		{"a broken response's calls", []object{with(final, object{"stopReason": "error"}), done}, "response.ended error; attempt.ended error"},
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
		{"a send cut short", []object{final, ended(object{"aborted": true})}, "send.finished unknown inferred; turn.cancelled inferred; attempt.ended aborted"},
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

func TestAReusedCallIDNamesANewCall(t *testing.T) {
	text := trajectory("", user(), calls("exec", nil), result(nil), calls("exec", nil), result(nil))
	list := read(t, text, "")[0]
	if first, second := list[3], list[6]; first.Call == second.Call || list[7].Call != second.Call {
		t.Errorf("calls %q and %q, the last finished as %q", first.Call, second.Call, list[7].Call)
	}
}

func TestOversizedValuesAreClipped(t *testing.T) {
	long := strings.Repeat("é", events.MaxTextBytes)
	text := trajectory(long, user(), calls(long, nil), result(nil), with(says(long), object{"model": long}))
	list := read(t, text, "")[0]
	if got := len(list[len(list)-1].Text); got != events.MaxTextBytes {
		t.Errorf("the post has %d bytes", got)
	}
}
