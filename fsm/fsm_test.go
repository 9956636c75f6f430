package fsm_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/fsm"
)

// visit fires each trigger in each state. In a row, "-" is an illegal move.
func visit[S ~string](t *testing.T, m *fsm.Machine[S], states []S, triggers string, rows map[S]string) {
	for _, from := range states {
		for i, name := range strings.Fields(triggers) {
			want, legal := S(strings.Fields(rows[from])[i]), true
			if want == "-" {
				want, legal = from, false
			}
			to, err := m.Fire(from, fsm.Trigger(name))
			if to != want || errors.Is(err, fsm.ErrIllegalMove) == legal || m.Can(from, fsm.Trigger(name)) != legal {
				t.Errorf("%s on %s gives %s, %v; want %s", name, from, to, err, want)
			}
		}
	}
}

func TestEveryStateAndTriggerOfAnAttempt(t *testing.T) {
	visit(t, fsm.Attempt, events.State("").Values(), "think work wait answer stall release cancel adopt end", map[events.State]string{
		"thinking":  "-        working waiting answered stalled released cancelled -        ended",
		"stalled":   "thinking working waiting answered -       released cancelled -        ended",
		"working":   "thinking -       waiting answered -       released cancelled -        ended",
		"waiting":   "thinking working -       answered -       released cancelled -        ended",
		"answered":  "thinking working waiting -        -       released cancelled -        ended",
		"released":  "-        -       -       -        -       -        cancelled -        ended",
		"cancelled": "-        -       -       -        -       -        -         thinking ended",
		"ended":     "-        -       -       -        -       -        -         -        -",
	})
}

func TestEveryPhaseAndTriggerOfATurn(t *testing.T) {
	visit(t, fsm.Turn, events.Phase("").Values(), "start queue run send doubt deliver recover retry yield settle close revive", map[events.Phase]string{
		"starting":    "-        queued running sending reconciling delivering recovering retrying yielded settling closed -",
		"queued":      "starting -      running sending reconciling delivering recovering retrying yielded settling closed -",
		"running":     "-        -      -       sending reconciling delivering recovering retrying yielded settling closed -",
		"sending":     "starting queued running -       reconciling delivering recovering retrying yielded settling closed -",
		"reconciling": "starting queued running sending -           delivering recovering retrying yielded settling closed -",
		"delivering":  "starting queued running sending reconciling -          recovering retrying yielded settling closed -",
		"recovering":  "starting queued running sending reconciling delivering -          retrying yielded settling closed -",
		"retrying":    "-        -      running sending reconciling delivering recovering -        yielded settling closed -",
		"yielded":     "-        -      running sending reconciling delivering recovering retrying -       settling closed -",
		"settling":    "starting queued running sending reconciling delivering recovering retrying yielded -        closed -",
		"closed":      "-        -      -       -       -           -          -          -        -       -        -      settling",
	})
}

func TestTheDocsShowTheseMachines(t *testing.T) {
	page, err := os.ReadFile("../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, diagram := range []string{fsm.Attempt.Diagram(), fsm.Turn.Diagram()} {
		if !strings.Contains(strings.ReplaceAll(string(page), "\r", ""), "```mermaid\n"+diagram+"```") {
			t.Errorf("docs/rules.md should have this diagram:\n%s", diagram)
		}
	}
}

func ExampleMachine() {
	state, _ := fsm.Attempt.Track(fsm.Attempt.Initial, events.StateWaiting)
	fmt.Println(state)

	// Once released, an attempt no longer follows the facts, and takes no second release.
	state, _ = fsm.Attempt.Fire(state, fsm.Release)
	fmt.Println(fsm.Attempt.Track(state, events.StateWorking))
	fmt.Println(fsm.Attempt.Fire(state, fsm.Release))
	// Output:
	// waiting
	// released <nil>
	// released illegal move: release while released
}
