package events_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

const ids = `"session":"s","turn":"t"`

func parse(t *testing.T, body string) events.Request {
	t.Helper()
	req, err := events.ParseRequest([]byte(body))
	if err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	return req
}

func TestEverySpellingOfARequestIsTheSame(t *testing.T) {
	first := `{"type":"turn.started",` + ids + `,"mode":"tool_only","time":"2027-01-04T09:00:00Z"}`
	second := `{"type":"response.ended",` + ids + `,"attempt":"a","response":"r","stop":"tool_use","calls":2}`
	want := parse(t, first+"\n"+second)
	if len(want.Events) != 2 || want.Session != "s" || *want.Events[1].Calls != 2 {
		t.Fatalf("got %+v", want)
	}
	for _, body := range []string{
		"\uFEFF" + first + "\r\n\r\n" + second + "\r\n",
		" [\n" + first + ",\n" + second + "\n]\n",
		`{"Mode":"TOOL_ONLY","Time":"2027-01-04 10:00:00+01:00",` + ids + `,"chat":null,"TYPE":"Turn.Started"}` + strings.Replace(second, ":2", ":2.0", 1),
	} {
		if got := parse(t, body); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v", body, got)
		}
	}
}

func TestARefusalNamesTheEventAndTheField(t *testing.T) {
	good := `{"type":"turn.started",` + ids + "}\n"
	for _, c := range []struct {
		body  string
		code  events.Code
		field string
	}{
		{`{` + ids + `}`, events.ErrInvalidEvent, "type"},
		{`{"type":"turn.begun",` + ids + `}`, events.ErrInvalidEvent, "type"},
		{`{"type":"tick",` + ids + `}`, events.ErrInvalidEvent, "type"},
		{`{"type":"activity","session":"s","turn":7.5}`, events.ErrInvalidEvent, "turn"},
		{`{"type":"activity","session":"s","turn":""}`, events.ErrInvalidEvent, "turn"},
		{`{"type":"activity",` + ids + `,"turn":"u"}`, events.ErrInvalidEvent, "turn"},
		{`{"type":"activity",` + ids + `,"time":"2027-01-04T09:00:00"}`, events.ErrInvalidEvent, "time"},
		{`{"type":"activity",` + ids + `,"meta":[]}`, events.ErrInvalidEvent, "meta"},
		{`{"type":"attempt.ended",` + ids + `,"attempt":"a"}`, events.ErrInvalidEvent, "status"},
		{`{"type":"attempt.ended",` + ids + `,"attempt":"a","status":"delivered"}`, events.ErrInvalidEvent, "status"},
		{`{"type":"response.ended",` + ids + `,"attempt":"a","response":"r","stop":"tool_use"}`, events.ErrInvalidEvent, "calls"},
		{`{"type":"response.ended",` + ids + `,"attempt":"a","response":"r","stop":"stop","calls":-1}`, events.ErrInvalidEvent, "calls"},
		{`{"type":"send.started",` + ids + `,"send":"x","final":"true"}`, events.ErrInvalidEvent, "final"},
		{`{"type":"send.started",` + ids + `,"send":"x","kind":"approval"}`, events.ErrInvalidEvent, "kind"},
		{`{"type":"send.started",` + ids + `,"send":"x","part":3,"parts":2}`, events.ErrInvalidEvent, "parts"},
		{`{"type":"send.started",` + ids + `,"send":"x","parts":2}`, events.ErrInvalidEvent, "part"},
		{`{"type":"send.started",` + ids + `,"send":"x","part":1,"parts":1001}`, events.ErrTooLarge, "parts"},
		{`{"type":"send.finished",` + ids + `,"send":"x","status":"failed","retry_after":-1}`, events.ErrInvalidEvent, "retry_after"},
		{`{"type":"worker.lost",` + ids + `,"worker":"w"}`, events.ErrInvalidEvent, "type"},
		{`{"type":"send.started",` + ids + `,"send":"` + strings.Repeat("x", events.MaxIDBytes+1) + `"}`, events.ErrTooLarge, "send"},
		{`{"type":"send.started",` + ids + `,"send":"x","text":"` + strings.Repeat("x", events.MaxTextBytes+1) + `"}`, events.ErrTooLarge, "text"},
		{`{"type":"activity","session":"other","turn":"t"}`, events.ErrMixedSessions, "session"},
		{`{"type":"activity",`, events.ErrInvalidJSON, ""},
		{`42`, events.ErrInvalidEvent, ""},
	} {
		req, err := events.ParseRequest([]byte(good + c.body))
		if !errors.Is(err, c.code) || len(req.Events) > 0 {
			t.Errorf("%.80s: got %v, want %s", c.body, err, c.code)
		} else if e := events.AsError(err); e.Event != 2 || e.Field != c.field || !strings.Contains(e.Message, c.field) {
			t.Errorf("%.80s: got %+v, want event 2 and field %q", c.body, e, c.field)
		}
	}
}

func TestMetaIsLimitedInDepthAndNotInBreadth(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) }
	for value, want := range map[string]error{
		nested(events.MaxMetaDepth):                              nil,
		nested(events.MaxMetaDepth + 1):                          events.ErrTooLarge,
		"[" + strings.Repeat("{},", events.MaxMetaDepth) + "{}]": nil,
		`"` + nested(2*events.MaxMetaDepth) + `"`:                nil,
	} {
		_, err := events.ParseRequest([]byte(`{"type":"activity",` + ids + `,"meta":{"a":` + value + `}}`))
		if !errors.Is(err, want) {
			t.Errorf("%.20s of %d bytes: got %v, want %v", value, len(value), err, want)
		}
	}
}

func TestAnImportHasRoomForTheLargestRequestAsLogged(t *testing.T) {
	event := `{"type":"activity",` + ids + `,"position":2,"meta":{"a":"` + strings.Repeat("x", events.MaxRequestBytes) + `"}}`
	if _, err := events.ParseImport([]byte(event)); err != nil {
		t.Error(err)
	}
	if _, err := events.ParseImport([]byte(event + event)); !errors.Is(err, events.ErrTooLarge) {
		t.Errorf("twice as much gives %v", err)
	}
}

func TestABodyThatIsWrongAsAWhole(t *testing.T) {
	for body, code := range map[string]events.Code{
		"":                                   events.ErrInvalidEvent,
		"[]":                                 events.ErrInvalidEvent,
		`[{"type":"activity",` + ids + `}`:   events.ErrInvalidJSON,
		`{"type":"activity","session":"\xe9`: events.ErrInvalidJSON,
		strings.Repeat(" ", events.MaxRequestBytes+1): events.ErrTooLarge,
	} {
		if _, err := events.ParseRequest([]byte(body)); !errors.Is(err, code) {
			t.Errorf("%.40q: got %v, want %s", body, err, code)
		}
	}
}

func TestFieldsOfNoUseAreIgnoredWithAWarning(t *testing.T) {
	req := parse(t, `{"type":"tool.started",`+ids+`,"attempt":"a","call":"c","status":"running","colour":"red"}`)
	if req.Events[0].Status != "" || len(req.Warnings) != 2 || !strings.Contains(req.Warnings[1], `"colour"`) {
		t.Errorf("got %+v", req)
	}
}

func TestHalfASurrogatePairDoesNotRefuseAClaim(t *testing.T) {
	if text := parse(t, `{"type":"send.started",`+ids+`,"send":"x","text":"cut \ud83d"}`).Events[0].Text; text != "cut \uFFFD" {
		t.Errorf("got %q", text)
	}
}

// What is accepted must come back the same from the log.
func FuzzParseRequest(f *testing.F) {
	f.Add(`{"type":"turn.started",` + ids + `,"labels":{"a":1},"meta":{"x":[1]},"time":"2027-01-04 09:00:00.5z"}`)
	f.Add(`[{"type":"send.finished",` + ids + `,"send":"\u0000","status":"Failed","final":false,"receipt":{"id":4}}]`)
	f.Add(`{"type":"response.ended",` + ids + `,"attempt":"a","response":"r","stop":"stop","calls":0,"usage":{"input_tokens":3}}`)
	f.Fuzz(func(t *testing.T, body string) {
		req, err := events.ParseRequest([]byte(body))
		if err != nil {
			if events.AsError(err).Code == events.ErrInternal {
				t.Fatalf("an error with no code: %v", err)
			}
			return
		}
		for _, e := range req.Events {
			logged, err := events.Marshal(e)
			if err != nil {
				t.Fatal(err)
			}
			back, err := new(events.Decoder).Record(logged)
			if err != nil {
				t.Fatalf("%s: %v", logged, err)
			}
			if again, err := back.MarshalJSON(); err != nil || string(again) != string(logged) {
				t.Fatalf("%s came back as %s, %v", logged, again, err)
			}
		}
	})
}

func ExampleParseRequest() {
	_, err := events.ParseRequest([]byte(`
{"type":"turn.started","session":"chat-1","turn":"message-7"}
{"type":"attempt.ended","session":"chat-1","turn":"message-7","attempt":"a1","status":"done"}`))
	fmt.Println(errors.Is(err, events.ErrInvalidEvent))
	fmt.Println(err)
	// Output:
	// true
	// event 2: attempt.ended: field "status" must be one of ok, error, timeout, aborted, yielded, not "done" (invalid_event)
}
