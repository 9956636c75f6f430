package settlement_test

import (
	"fmt"
	"log"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// The model posts progress and then stops with nothing more to say.
func ExampleStep() {
	turn := projector.New(events.Key{Session: "chat-1", Turn: "message-7"})
	for _, e := range []events.Event{
		{Type: events.TurnStarted, Mode: events.ModeToolOnly},
		{Type: events.ResponseEnded, Attempt: "a1", Response: "r1", Stop: events.StopToolUse, Calls: new(1)},
		{Type: events.SendStarted, Attempt: "a1", Send: "c1", Final: new(false), Text: "Started the run."},
		{Type: events.SendFinished, Attempt: "a1", Send: "c1", Status: events.StatusDelivered},
		{Type: events.ResponseEnded, Attempt: "a1", Response: "r2", Stop: events.StopStop},
		{Type: events.AttemptEnded, Attempt: "a1", Status: events.StatusOK},
	} {
		if _, err := settlement.Step(turn, &e, settlement.DefaultPolicies(), nil); err != nil {
			log.Fatal(err)
		}
	}
	d := turn.Decision(1)
	fmt.Println(d.Code())
	fmt.Println(d.Explanation)
	// Output:
	// close:delivered/progress_last
	// The model learned nothing after its progress at event 3 and then stopped, so that is the reply.
}
