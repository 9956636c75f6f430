package replay_test

import (
	"fmt"
	"log"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/replay"
)

// Codex posted progress while a command ran beside it, and then fell silent.
func ExampleFiles() {
	results, err := replay.Files([]string{"../testdata/codex-rollouts/shell-and-progress-same-response.jsonl"}, replay.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for turn := range replay.Views(results) {
		fmt.Println(turn.Delivery, turn.Decisions[0].Code())
	}
	// Output: missing finalize:no_answer
}

// The model wrote an answer that nothing has posted yet.
func ExampleEvents() {
	list := []events.Event{
		{Type: events.AttemptStarted, Attempt: "a"},
		{Type: events.ResponseEnded, Attempt: "a", Response: "r", Stop: events.StopStop, Text: "It is 42."},
		{Type: events.AttemptEnded, Attempt: "a", Status: events.StatusOK},
	}
	for i := range list {
		list[i].Session, list[i].Turn = "chat-7", "message-1"
	}
	results, err := replay.Events(list, replay.Options{})
	if err != nil {
		log.Fatal(err)
	}
	decision := results[0].View().Decisions[0]
	fmt.Println(decision.Kind, decision.Text)
	// Output: deliver It is 42.
}

func ExampleSummarize() {
	records := replay.Read("../testdata/codex-rollouts/two-turns.jsonl", replay.ReadOptions{})
	deliveries, err := replay.Summarize(records, replay.Options{NoLog: true}, func(r *replay.Result) events.Delivery {
		return r.View().Delivery
	})
	fmt.Println(deliveries, err)
	// Output: [delivered missing] <nil>
}
