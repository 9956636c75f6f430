package openclaw_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
	"github.com/turnkeeper/turnkeeper/internal/logfile/openclaw"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

type object = map[string]any

func with(o object, more object) object {
	o = maps.Clone(o)
	maps.Copy(o, more)
	return o
}

func user() object  { return object{"role": "user", "content": "@bot hello"} }
func steer() object { return with(user(), object{"__openclaw": object{"steerTargetRunId": "run"}}) }

func assistant(stop string, content ...object) object {
	return object{"role": "assistant", "stopReason": stop, "content": content, "__openclaw": object{"runId": "run"}}
}

func says(text string) object { return assistant("stop", object{"type": "text", "text": text}) }

func calls(name string, args any) object {
	return assistant("toolUse", object{"type": "toolCall", "id": "c", "name": name, "arguments": args})
}

func result(details any) object {
	return object{"role": "toolResult", "toolCallId": "c", "details": details, "__openclaw": object{"runId": "run"}}
}

func settled() object { return result(object{"messageDelivery": object{"status": "settled"}}) }

func replied() object {
	return result(object{"messageDelivery": object{"status": "settled", "sourceReplyDelivered": true}})
}

// in moves a row to another run.
func in(run string, row object) object { return with(row, object{"__openclaw": object{"runId": run}}) }

// ofCodex marks a row as the Codex harness does.
func ofCodex(identity string, row object) object {
	return with(row, object{"__openclaw": object{"runId": "run", "mirrorOrigin": "codex-app-server", "mirrorIdentity": identity}})
}

func logged(kind string, data object) object { return object{"type": kind, "data": data} }

var epoch = time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)

// trajectory writes messages and runtime lines a second apart.
func trajectory(key string, rows ...object) string {
	var b strings.Builder
	for i, row := range rows {
		l := object{
			"traceSchema": "openclaw-trajectory", "sessionId": "s", "sessionKey": key, "entryId": fmt.Sprint("e", i),
			"ts": epoch.Add(time.Duration(i) * time.Second), "source": "transcript", "data": object{"message": row},
		}
		if row["role"] == nil {
			l = with(with(l, row), object{"source": "runtime", "runId": "run"})
		}
		line, _ := json.Marshal(l)
		fmt.Fprintf(&b, "%s\n", line)
	}
	return b.String()
}

// reading is all that a reader gave.
type reading struct {
	turns    [][]events.Event
	warnings string
	fault    error
}

// collect also checks that the service would take every event.
func collect(t *testing.T, o source.Options, read func(source.Options) source.Records) (r reading) {
	t.Helper()
	o.Warn = func(message string) { r.warnings += message + "\n" }
	var decoder events.Decoder
	for record, err := range read(o) {
		if r.fault = err; err != nil {
			break
		}
		e := *record.Event
		line, err := events.Marshal(&e)
		if err == nil {
			_, err = decoder.Record(line)
		}
		if warnings := decoder.Warnings(); err != nil || warnings != nil {
			t.Fatalf("%.300s: %v %v", line, err, warnings)
		}
		if e.Type == events.TurnStarted {
			r.turns = append(r.turns, nil)
		}
		r.turns[len(r.turns)-1] = append(r.turns[len(r.turns)-1], e)
	}
	return r
}

func tryRead(t *testing.T, text string, o source.Options) reading {
	t.Helper()
	return collect(t, o, func(o source.Options) source.Records {
		return openclaw.ReadLines(jsonl.Values(strings.NewReader(text)), "", o)
	})
}

func read(t *testing.T, text string, mode events.Mode) [][]events.Event {
	t.Helper()
	r := tryRead(t, text, source.Options{Mode: mode})
	if r.fault != nil {
		t.Fatal(r.fault)
	}
	return r.turns
}

// outline gives the events after the turn's and the first attempt's start, in short.
func outline(list []events.Event) string {
	var lines []string
	for _, e := range list[2:] {
		words := fmt.Sprint(e.Type, " ", e.Purpose, e.Stop, e.Effect, e.Kind, " ", e.Status, " ", e.Text)
		for _, flag := range []struct {
			set  bool
			word string
		}{
			{e.To == events.ToOther, "other"},
			{e.Final != nil && *e.Final, "final"},
			{e.Final != nil && !*e.Final, "progress"},
			{e.WillRetry, "will_retry"},
			{e.Provenance().Inferred, "inferred"},
			{e.Provenance().Uncertain != "", "uncertain"},
		} {
			if flag.set {
				words += " " + flag.word
			}
		}
		lines = append(lines, strings.Join(strings.Fields(words), " "))
	}
	return strings.Join(lines, "; ")
}
