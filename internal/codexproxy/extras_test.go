package codexproxy

import (
	"fmt"
	"testing"
)

const (
	experimental = `{"id":1,"method":"initialize","params":{"capabilities":{"experimentalApi":true}}}`
	plainStart   = `{"id":2,"method":"thread/start","params":{"n":1e400,"cwd":"\u00e9"}}`
)

func rawEvent(thread string) string {
	return fmt.Sprintf(`{"method":"rawResponseItem/completed","params":{"threadId":%q}}`, thread)
}

func (x *extras) mustAsk(t *testing.T, line, want string) {
	t.Helper()
	if got := string(x.ask([]byte(line))); got != want {
		t.Errorf("Codex got %s, want %s", got, want)
	}
}

func (x *extras) mustHide(t *testing.T, line string, want bool) {
	t.Helper()
	if got := x.hides([]byte(line)); got != want {
		t.Errorf("hiding %s is %v", line, got)
	}
}

func TestRawEventsAreAskedForAndHidden(t *testing.T) {
	var x extras
	x.mustAsk(t, experimental, experimental)
	x.mustAsk(t, plainStart, `{"id":2,"method":"thread/start","params":{"cwd":"\u00e9","experimentalRawEvents":true,"n":1e400}}`+"\n")
	x.mustHide(t, rawEvent("s"), true)
	x.mustHide(t, `{"params":{},"method":"rawResponse/completed"}`, true)
	x.mustHide(t, `{"method":"item/completed","params":{"method":"rawResponse/completed"}}`, false)
}

func TestRawEventsNeedTheHostsExperimentalAPI(t *testing.T) {
	var x extras
	const stable = `{"id":1,"method":"initialize","params":{}}`
	x.mustAsk(t, stable, stable)
	x.mustAsk(t, plainStart, plainStart)
}

func TestAHostKeepsTheRawEventsThatItAskedFor(t *testing.T) {
	var x extras
	const asking = `{"id":3,"method":"thread/start","params":{"experimentalRawEvents":true}}`
	x.ask([]byte(experimental))
	x.ask([]byte(plainStart))
	x.mustAsk(t, asking, asking)
	for _, line := range []string{
		`{"id":3,"result":{"thread":{"id":"theirs"}}}`,
		`{"id":2,"result":{"thread":{"id":"ours"}}}`,
		`{"method":"turn/started","params":{"threadId":"theirs","turn":{"rootTurnId":"a"}}}`,
		`{"method":"turn/started","params":{"threadId":"ours","turn":{"rootTurnId":"b"}}}`,
		`{"method":"turn/started","params":{"threadId":"their child","turn":{"rootTurnId":"a"}}}`,
		`{"method":"turn/started","params":{"threadId":"our child","turn":{"rootTurnId":"b"}}}`,
	} {
		x.mustHide(t, line, false)
	}
	for thread, hidden := range map[string]bool{"theirs": false, "their child": false, "ours": true, "our child": true} {
		x.mustHide(t, rawEvent(thread), hidden)
	}
}

func TestWhatAHostOptsOutOfIsStillWatched(t *testing.T) {
	var x extras
	const initialize = `{"id":1,"method":"initialize","params":{"capabilities":{"optOutNotificationMethods":[%s"fs/changed"]}}}`
	x.mustAsk(t, fmt.Sprintf(initialize, `"thread/tokenUsage/updated","item/tool/call",`), fmt.Sprintf(initialize, "")+"\n")
	x.mustHide(t, `{"method":"thread/tokenUsage/updated"}`, true)
	x.mustHide(t, `{"method":"item/tool/call","id":0}`, false)
	x.mustHide(t, `{"method":"turn/completed"}`, false)
}
