package codexprojector

import (
	"fmt"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

func TestWhichCallsAreSends(t *testing.T) {
	for _, c := range []struct{ name, args, want string }{
		{"message", `{"message":"hi"}`, "send kind= to= final=absent"},
		{"message", `{"action":"reply","message":"hi","final":true}`, "send kind= to= final=true"},
		{"message", `{"action":"send","kind":"progress"}`, "send kind= to= final=false"},
		{"message", `{"kind":"progress","final":true}`, "send kind= to= final=true"},
		{"message", `{"final":"true","target":"","to":null}`, "send kind= to= final=absent"},
		{"message", `{"to":42}`, "send kind= to=other final=absent"},
		{"message", `{"action":"react"}`, "send kind=reaction to= final=absent"},
		{"mcp__chat__message", `{}`, "send kind= to= final=absent"},
		{"message", `{"action":"read"}`, "tool"},
		{"message", `{"message":`, "tool"},
		{"message", `["hi"]`, "tool"},
		{"send_message", `{"message":"hi"}`, "tool"},
	} {
		list := feed(t, NewWire(Options{}), began, rawFunction("c", c.name, c.args))
		e, got := list[len(list)-1], "tool"
		if e.Type == events.SendStarted {
			final := "absent"
			if e.Final != nil {
				final = fmt.Sprint(*e.Final)
			}
			got = fmt.Sprintf("send kind=%s to=%s final=%s", e.Kind, e.To, final)
		}
		if got != c.want {
			t.Errorf("%s(%s) is %q, want %q", c.name, c.args, got, c.want)
		}
	}
}

func TestToolNamesAreOptions(t *testing.T) {
	w := NewWire(Options{MessageTool: "reply", Housekeeping: []string{"typing"}})
	list := feed(t, w, began, rawFunction("a", "reply", "{}"), rawFunction("b", "message", "{}"),
		rawFunction("c", "typing", "{}"), rawFunction("d", "update_plan", "{}"))
	mustSketch(t, list, "[ +a +b +c(housekeeping) +d")
	if send, tool := first(t, list, events.SendStarted), first(t, list, events.ToolStarted); send.Send != "a" || tool.Call != "b" {
		t.Errorf("the send is %q and the first tool %q, want a and b", send.Send, tool.Call)
	}
}

func TestHowASendEnds(t *testing.T) {
	call := toolCall("0", "p", progressArgs)
	failedItem := func(more string) string {
		return completed("dynamicToolCall", "p", `,"tool":"message","status":"failed","arguments":`+progressArgs+more)
	}
	cancelled := failedItem(`,"contentItems":[],"error":"cancelled"`)
	const (
		success  = `{"id":0,"result":{"success":true}}`
		rpcError = `{"id":0,"error":{"code":-1,"message":"no"}}`
	)
	for _, c := range []struct {
		name  string
		lines []string
		want  string
	}{
		{"the host's reply outranks the item", []string{call, success, cancelled}, "p:delivered"},
		{"success false", []string{call, `{"id":0,"result":{"success":false}}`}, "p:failed"},
		{"ok false", []string{call, `{"id":0,"result":{"success":true,"contentItems":[{"text":"{\"ok\":false}"}]}}`}, "p:failed"},
		{"structured ok false", []string{call, `{"id":0,"result":{"success":true,"structuredContent":{"ok":false}}}`}, "p:failed"},
		{"an error reply", []string{call, rpcError}, "p:failed"},
		{"an error reply to the host's request of the same id", []string{call, `{"id":0,"method":"model/list"}`, rpcError, success}, "p:delivered"},
		{"a failed item", []string{failedItem(`,"contentItems":[{"text":"no such chat"}]`)}, "p:failed"},
		{"a cancelled item, and a late reply", []string{call, cancelled, success}, "p:unknown p:delivered"},
		{"no result by the end", []string{call, note("turn/completed", `"turn":{"id":"t","status":"failed"}`)}, "tool_use/1 ] p:unknown end:error"},
		{"an MCP error", []string{completed("mcpToolCall", "p", `,"tool":"message","arguments":{},"status":"failed","error":{"message":"no"}`)}, "p:failed"},
		{"an output that says ok", []string{rawFunction("p", "message", "{}"), output("p", `{"ok":true}`)}, "p:delivered"},
		{"an output that does not say", []string{rawFunction("p", "message", "{}"), output("p", "aborted by user")}, "p:unknown"},
		{"a tool that was never offered", []string{rawFunction("p", "message", "{}"), output("p", "unsupported call: message")}, "p:failed"},
		{
			"an asynchronous message",
			[]string{rawFunction("p", "send_message_to_user_async", progressArgs), completed("agentMessage", "p", `,"text":"hi","delivery":"async"`), usage},
			"p:delivered tool_use/1 ]",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			mustSketch(t, feed(t, NewWire(Options{}), append([]string{began}, c.lines...)...), "[ +p "+c.want)
		})
	}
}

func TestClosingTextIsTakenAsPosted(t *testing.T) {
	asIs := func(text string) string { return text }
	child := strings.Replace(began, `"id":"t"`, `"id":"t","rootTurnId":"parent"`, 1)
	for _, c := range []struct {
		name    string
		options Options
		before  string
		want    bool
	}{
		{"by default", Options{Posted: asIs}, began, true},
		{"not if it is private", Options{Posted: asIs, Mode: events.ModeToolOnly}, began, false},
		{"not if the host reports its posts", Options{}, began, false},
		{"not if it is silent", Options{Posted: func(string) string { return "" }}, began, false},
		{"not if it was sent already", Options{Posted: asIs}, began + "\n" + sent("f", finalArgs) + "\n" + usage, false},
		{"not for a sub-agent", Options{Posted: asIs}, child, false},
	} {
		list := feed(t, NewWire(c.options), c.before, said(" Done.\n", "final_answer"), usage, finished)
		last := list[len(list)-1]
		if got := last.Type == events.SendFinished && last.Attempt == "" && last.Provenance().Inferred; got != c.want {
			t.Errorf("%s: posted is %v in %s", c.name, got, sketch(list))
		}
	}
}
