package projector_test

import (
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// promoted is a turn as a service logged it, without its ids and times.
const promoted = `"type":"turn.started","position":1
"type":"mark","kind":"policy","policy":{}
"type":"response.ended","position":2,"attempt":"a1","response":"r1","stop":"tool_use","calls":1
"type":"send.started","position":3,"attempt":"a1","send":"c1","final":false,"text":"Started."
"type":"mark","kind":"allow","attempt":"a1","send":"c1"
"type":"send.finished","position":4,"attempt":"a1","send":"c1","status":"delivered"
"type":"attempt.ended","position":5,"attempt":"a1","status":"ok"
"type":"mark","kind":"promote","attempt":"a1","send":"c1","reason":"progress_last"
"type":"decision","number":1,"cause":5,"kind":"close","outcome":"delivered","reason":"progress_last"`

func records(text string) (all []events.Record) {
	for line := range strings.Lines(text) {
		r, err := new(events.Decoder).Record([]byte(`{"session":"s","turn":"t",` + line + "}"))
		if err != nil {
			log.Fatal(err)
		}
		all = append(all, r)
	}
	return all
}

// Today's rules would not promote here, since the model never stopped. The
// projector folds what was logged all the same.
func ExampleTurn_Apply() {
	turn := projector.New(events.Key{Session: "s", Turn: "t"})
	for _, r := range records(promoted) {
		if err := turn.Apply(r); err != nil {
			log.Fatal(err)
		}
	}
	view := turn.View()
	fmt.Println(view.Delivery, view.Reason, view.Reply.Send, view.Posts)
	// Output: delivered progress_last c1 1
}

func TestATimelineHasSpansAndTransitions(t *testing.T) {
	timeline, err := projector.BuildTimeline(records(promoted))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range timeline.Spans {
		got = append(got, fmt.Sprintf("%s %s %d-%d reply=%t", s.Lane, s.ID, s.Start, s.End, s.Reply))
	}
	for _, s := range timeline.Steps {
		for _, move := range s.Transitions {
			got = append(got, fmt.Sprintf("%d %s, %s, decided %d", s.Event.Position, move.To, s.Delivery, len(s.Decisions)))
		}
	}
	want := []string{
		"attempt a1 2-5 reply=false", "response r1 2-2 reply=false", "send c1 3-4 reply=true",
		"3 working, missing, decided 0", "4 thinking, missing, decided 0", "5 ended, delivered, decided 1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestALogWithALineMissingIsAnError(t *testing.T) {
	for i := range 7 {
		if _, err := projector.BuildTimeline(slices.Delete(records(promoted), i, i+1)); err == nil {
			t.Errorf("line %d was not missed", i+1)
		}
	}
}
