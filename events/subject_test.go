package events_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

func FuzzEscapeToken(f *testing.F) {
	for _, id := range []string{"chat-1", "a.b", "*", ">", "50%", "%2E", "a b\r\nPUB x", "a+b", "чат", "\xff"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		token := events.EscapeToken(id)
		if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(".*>$", r) }) {
			t.Errorf("%q became %q, which is not one plain token", id, token)
		}
		if back, err := events.UnescapeToken(token); err != nil || back != id {
			t.Errorf("%q came back as %q, %v", id, back, err)
		}
	})
}

// Stored decisions and webhook keys depend on these ids.
func TestDecisionIDsAreStable(t *testing.T) {
	if id := events.DecisionID(events.Key{Session: "chat-1", Turn: "message-7"}, 1); id != "b052cb96-804f-5574-9f09-6deb42336c43" {
		t.Errorf("got %s", id)
	}
	if events.DecisionID(events.Key{Session: "ab", Turn: "c"}, 1) == events.DecisionID(events.Key{Session: "a", Turn: "bc"}, 1) {
		t.Error("two turns share an id")
	}
}

func ExampleSubjects() {
	fmt.Println(events.DefaultSubjects.Submit("telegram:-100.42"))
	fmt.Println(events.DefaultSubjects.Decisions("my-bot", "", ""))
	// Output:
	// turnkeeper.submit.telegram:-100%2E42
	// turnkeeper.decisions.my-bot.*.*
}
