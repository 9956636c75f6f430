package codexprojector

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

func TestAnInterruptIsAStopUnlessItReleasesTheTurn(t *testing.T) {
	progress, final := at(1000, sent("p", progressArgs)), at(1000, sent("f", finalArgs))
	for _, c := range []struct {
		name  string
		lines []string
		stop  bool
	}{
		{"just after a send", []string{progress, at(3000, interrupted)}, false},
		{"long after it", []string{progress, at(3001, interrupted)}, true},
		{"during later work", []string{progress, started("commandExecution", "a", ""), interrupted}, true},
		{"any time after a final", []string{final, shell("a"), at(9000, interrupted)}, false},
		{"after a final and a new input", []string{final, completed("userMessage", "v", ""), at(9000, interrupted)}, true},
		{
			"just after a slow send",
			[]string{at(1000, toolCall("0", "p", progressArgs)), `{"id":0,"result":{"success":true}}`, at(8000, sent("p", progressArgs)), interrupted},
			false,
		},
	} {
		got := sketch(feed(t, NewWire(Options{}), append([]string{began}, c.lines...)...))
		if strings.Contains(got, "turn.cancelled") != c.stop || !strings.HasSuffix(got, "end:aborted") {
			t.Errorf("%s: want a Stop to be %v in %s", c.name, c.stop, got)
		}
	}
}

func TestSteering(t *testing.T) {
	const (
		steer    = `{"id":7,"method":"turn/steer","params":{"threadId":"s","expectedTurnId":"t"}}`
		accepted = `{"id":7,"result":{"turnId":"t"}}`
	)
	given := started("userMessage", "v", "") + "\n" + completed("userMessage", "v", "")
	for _, c := range []struct {
		name  string
		lines []string
		want  string
	}{
		{"it cuts the response", []string{steer, accepted, usage, given, usage, finished}, "+input-1 [ error ] input-1:done [ stop ] end:ok"},
		{"its reply may come last", []string{steer, given, accepted}, "input-1:done +input-1"},
		{"a refused one adds nothing", []string{steer, `{"id":7,"error":{}}`, given}, "input-2:done"},
		{"another reply with its id is not its own", []string{steer, `{"id":7,"result":{"decision":"accept"}}`, accepted}, "+input-1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			mustSketch(t, feed(t, NewWire(Options{}), append([]string{began}, c.lines...)...), c.want)
		})
	}
}

func TestATurnWhoseProcessHasGoneEndsWithAnError(t *testing.T) {
	const want = "tool_use/1 ] p:unknown end:error"
	running := func() *Wire {
		w := NewWire(Options{})
		feed(t, w, began, toolCall("0", "p", progressArgs))
		return w
	}
	mustSketch(t, running().Disconnect(), want)
	mustSketch(t, feed(t, running(), `{"id":1,"method":"initialize"}`), want)
	mustSketch(t, feed(t, running(), note("turn/started", `"turn":{"id":"next"}`)), want)
	mustSketch(t, running().Flush(), "")
}

func TestWhoIsOwedAReply(t *testing.T) {
	const compact = `{"id":1,"method":"thread/compact/start","params":{"threadId":"s"}}`
	for _, c := range []struct {
		name, before string
		want         events.Expect
	}{
		{"a user", `{}`, ""},
		{"not a sub-agent's parent", `{"method":"thread/started","params":{"thread":{"id":"s","parentThreadId":"p"}}}`, events.ExpectOptional},
		{"not whoever asks for a compaction", compact, events.ExpectOptional},
		{"a user after a compaction that was refused", compact + "\n" + `{"id":1,"error":{}}`, ""},
	} {
		start := first(t, feed(t, NewWire(Options{}), c.before, began), events.TurnStarted)
		if start.Expect != c.want || c.want == "" && start.Mode != "" || start.Chat != "" {
			t.Errorf("%s: the turn starts as %+v", c.name, start)
		}
	}
}

func TestTheTurnSaysHowGoodItsEvidenceIs(t *testing.T) {
	plain := first(t, feed(t, NewWire(Options{}), began, usage, finished), events.ResponseStarted).Provenance()
	raw := first(t, feed(t, NewWire(Options{}), began, rawPrompt, usage, finished), events.ResponseStarted).Provenance()
	if plain.Evidence != EvidenceUsage || plain.Caveat == "" || raw != (events.Provenance{Evidence: EvidenceRaw}) {
		t.Errorf("evidence is %+v without raw events and %+v with them", plain, raw)
	}
}

func TestRepeatedUsageIsCountedOnce(t *testing.T) {
	used := note("thread/tokenUsage/updated", `"tokenUsage":{"total":{"totalTokens":12},"last":{"inputTokens":"10","outputTokens":2.0}}`)
	var sum events.Usage
	for _, e := range feed(t, NewWire(Options{}), began, shell("a"), used, used, finished) {
		sum = sum.Add(e.Usage)
	}
	if sum != (events.Usage{InputTokens: 10, OutputTokens: 2}) {
		t.Errorf("usage is %+v", sum)
	}
}

func TestDeltasAreActivityEveryFiveSeconds(t *testing.T) {
	w := NewWire(Options{})
	feed(t, w, at(1000, began))
	var got string
	for ms := 2000; ms <= 12000; ms += 1000 {
		got += sketch(feed(t, w, at(ms, note("item/agentMessage/delta", `"delta":"x"`)))) + "."
	}
	if want := "....activity.....activity.."; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLongValuesAreClipped(t *testing.T) {
	long := strings.Repeat("é", events.MaxTextBytes)
	list := feed(t, NewWire(Options{Posted: strings.TrimSpace}), strings.ReplaceAll(strings.Join([]string{
		began, sent(long, fmt.Sprintf(`{"message":%q}`, long)), completed(long, long+"x", ""), usage, said("x"+long, ""), usage, finished,
	}, "\n"), `"s"`, strconv.Quote(long)))
	if got := first(t, list, events.SendStarted); len(got.Text) != events.MaxTextBytes || len(got.Session) != events.MaxIDBytes {
		t.Errorf("the text has %d bytes and the session %d", len(got.Text), len(got.Session))
	}
}

func TestALineThatIsNotAMessageChangesNothing(t *testing.T) {
	w := NewWire(Options{})
	feed(t, w, began)
	for _, line := range []string{"", "hello", "[1]", `"text"`, finished[:len(finished)-1], `{"method":1,"params":`} {
		if caused, err := w.Translate([]byte(line)); err == nil || len(caused) > 0 {
			t.Errorf("%q gave %s and %v", line, sketch(caused), err)
		}
	}
	mustSketch(t, feed(t, w, `{"method":"new/thing","params":{"item":7,"turn":"x"}}`, finished), "[ stop ] end:ok")
}

func TestALongConnectionKeepsBoundedState(t *testing.T) {
	w := NewWire(Options{})
	for i := range 3 * maxRecent {
		id := strconv.Itoa(i)
		turn := strings.Join([]string{began, `{"id":` + id + `,"method":"model/list"}`, toolCall(id, "p", progressArgs), shell("a"), finished}, "\n")
		feed(t, w, strings.ReplaceAll(turn, `"s"`, strconv.Quote(id)))
	}
	for name, size := range map[string]int{
		"turns":    len(w.running) + w.ended.Len(),
		"threads":  w.threads.Len(),
		"requests": max(w.fromHost.Len(), w.fromCodex.Len()),
	} {
		if size > maxRecent {
			t.Errorf("%d %s are kept", size, name)
		}
	}
	mustSketch(t, feed(t, w, fmt.Sprintf(`{"id":%d,"result":{"success":true}}`, 2*maxRecent)), "p:delivered")
}
