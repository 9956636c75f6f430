package codexprojector

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

type translator interface {
	Translate(line []byte) ([]*events.Event, error)
	Flush() []*events.Event
}

// feed translates lines, each of which may hold several, and checks that every
// event is one that the service would take.
func feed(t testing.TB, tr translator, lines ...string) []*events.Event {
	t.Helper()
	var all []*events.Event
	for line := range strings.Lines(strings.Join(lines, "\n")) {
		caused, err := tr.Translate([]byte(line))
		if err != nil {
			t.Fatalf("translate %s: %v", line, err)
		}
		all = append(all, caused...)
	}
	mustBeValid(t, all)
	return all
}

func mustBeValid(t testing.TB, list []*events.Event) {
	t.Helper()
	var decoder events.Decoder
	for _, e := range list {
		data, err := events.Marshal(e)
		if err == nil {
			_, err = decoder.Record(data)
		}
		if warnings := decoder.Warnings(); err != nil || len(warnings) > 0 {
			t.Fatalf("%.300s is not valid: %v %v", data, err, warnings)
		}
	}
}

// sketch writes events in short: a response is in brackets, with its stop and
// its count of calls; +id starts something and id:status ends it.
func sketch(list []*events.Event) string {
	var words []string
	for _, e := range list {
		id := cmp.Or(e.Call, e.Send, e.Wait, e.Input)
		word := string(e.Type)
		switch e.Type {
		case events.TurnStarted, events.AttemptStarted:
			continue
		case events.ResponseStarted:
			word = "["
		case events.ResponseEnded:
			word = string(e.Stop)
			if e.Calls != nil {
				word += "/" + strconv.Itoa(*e.Calls)
			}
			if e.Text != "" {
				word += strconv.Quote(e.Text)
			}
			word += " ]"
		case events.ToolStarted, events.SendStarted, events.WaitStarted, events.InputAdded:
			word = "+" + id
		case events.ToolFinished, events.SendFinished, events.WaitEnded, events.InputConsumed:
			word = id + ":" + cmp.Or(string(e.Status), "done")
		case events.AttemptEnded:
			word = "end:" + string(e.Status)
		default:
		}
		if e.Effect == events.EffectHousekeeping {
			word += "(housekeeping)"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func mustSketch(t *testing.T, list []*events.Event, want string) {
	t.Helper()
	if got := sketch(list); got != want {
		t.Errorf("events:\n got %s\nwant %s", got, want)
	}
}

func first(t *testing.T, list []*events.Event, of events.Type) *events.Event {
	t.Helper()
	i := slices.IndexFunc(list, func(e *events.Event) bool { return e.Type == of })
	if i < 0 {
		t.Fatalf("no %s in %s", of, sketch(list))
	}
	return list[i]
}

// Wire messages about turn "t" of thread "s".

const (
	progressArgs = `{"message":"Working.","final":false}`
	finalArgs    = `{"message":"Done.","final":true}`
	limits       = `{"method":"account/rateLimits/updated","params":{}}`
)

var (
	began       = note("turn/started", `"turn":{"id":"t"}`) + "\n" + completed("userMessage", "u", "")
	usage       = note("thread/tokenUsage/updated", `"tokenUsage":{}`)
	finished    = note("turn/completed", `"turn":{"id":"t","status":"completed"}`)
	interrupted = note("turn/completed", `"turn":{"id":"t","status":"interrupted"}`)
	streamError = note("error", `"willRetry":true`)
	rawPrompt   = rawItem(`"type":"message","role":"user"`)
)

func note(method, params string) string {
	return fmt.Sprintf(`{"method":%q,"params":{"threadId":"s","turnId":"t",%s}}`, method, params)
}

func at(ms int, line string) string { return fmt.Sprintf(`{"emittedAtMs":%d,%s`, ms, line[1:]) }

func asRequest(id, line string) string { return fmt.Sprintf(`{"id":%s,%s`, id, line[1:]) }

func started(kind, id, more string) string {
	return note("item/started", fmt.Sprintf(`"item":{"type":%q,"id":%q%s}`, kind, id, more))
}

func completed(kind, id, more string) string {
	return strings.Replace(started(kind, id, more), "item/started", "item/completed", 1)
}

func shell(id string) string { return completed("commandExecution", id, "") }

func said(text, phase string) string {
	return completed("agentMessage", "m", fmt.Sprintf(`,"text":%q,"phase":%q`, text, phase))
}

func sent(id, args string) string {
	return completed("dynamicToolCall", id, `,"tool":"message","status":"completed","arguments":`+args)
}

func toolCall(request, id, args string) string {
	return asRequest(request, note("item/tool/call", fmt.Sprintf(`"callId":%q,"tool":"message","arguments":%s`, id, args)))
}

func rawItem(fields string) string { return note("rawResponseItem/completed", `"item":{`+fields+`}`) }

func rawFunction(id, name, args string) string {
	return rawItem(fmt.Sprintf(`"type":"function_call","call_id":%q,"name":%q,"arguments":%q`, id, name, args))
}

func rawCell(id string) string {
	return rawItem(fmt.Sprintf(`"type":"custom_tool_call","call_id":%q,"name":"exec"`, id))
}

func output(id, text string) string {
	return rawItem(fmt.Sprintf(`"type":"function_call_output","call_id":%q,"output":%q`, id, text))
}
