package fsm_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/fsm"
)

func TestEveryStateAndTrigger(t *testing.T) {
	triggers := []fsm.Trigger{fsm.Think, fsm.Work, fsm.Wait, fsm.Answer, fsm.Stall, fsm.Release, fsm.Cancel, fsm.End}
	want := map[events.State]string{
		"thinking":  "-        working waiting answered stalled released cancelled ended",
		"stalled":   "thinking working waiting answered -       released cancelled ended",
		"working":   "thinking -       waiting answered -       released cancelled ended",
		"waiting":   "thinking working -       answered -       released cancelled ended",
		"answered":  "thinking working waiting -        -       released cancelled ended",
		"released":  "-        -       -       -        -       -        cancelled ended",
		"cancelled": "-        -       -       -        -       -        -         ended",
		"ended":     "-        -       -       -        -       -        -         -",
	}
	for _, from := range events.State("").Values() {
		for i, trigger := range triggers {
			wantTo := events.State(strings.Fields(want[from])[i])
			wantApplies := wantTo != "-"
			if !wantApplies {
				wantTo = from
			}
			if to, applies := fsm.Next(from, trigger); to != wantTo || applies != wantApplies {
				t.Errorf("%s on %s gives %s, %t; want %s, %t", trigger, from, to, applies, wantTo, wantApplies)
			}
		}
	}
}

func TestTheDocsShowThisMachine(t *testing.T) {
	page, err := os.ReadFile("../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(strings.ReplaceAll(string(page), "\r", ""), "```mermaid\n"+fsm.Diagram()+"```") {
		t.Errorf("docs/rules.md should have this diagram:\n%s", fsm.Diagram())
	}
}

func ExampleFollow() {
	state := fsm.Follow(fsm.Initial, fsm.Facts{CallOpen: true, WaitOpen: true})
	fmt.Println(state)

	// Once released, an attempt no longer follows the facts.
	state, _ = fsm.Next(state, fsm.Release)
	fmt.Println(fsm.Follow(state, fsm.Facts{CallOpen: true}))
	// Output:
	// waiting
	// released
}
