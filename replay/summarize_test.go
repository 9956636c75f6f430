package replay_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/replay"
)

func TestSummarizeReadsAgainOnlyForALateEvent(t *testing.T) {
	const turns = 6000
	for _, c := range []struct {
		late, once    bool
		cores, passes int
	}{{false, false, 1, 1}, {true, false, 1, 2}, {true, true, 1, 1}, {false, false, 3, 1}, {true, false, 3, 2}} {
		passes := 0
		records := func(yield func(events.Record, error) bool) {
			passes++
			for i := range turns {
				yield(events.Record{Event: &events.Event{Type: events.TurnStarted, Session: "s", Turn: strconv.Itoa(i)}}, nil)
			}
			if c.late {
				yield(events.Record{Event: &events.Event{Type: events.TurnCancelled, Session: "s", Turn: "7"}}, nil)
			}
		}
		open, err := replay.Summarize(records, replay.Options{NoLog: true, Once: c.once, Cores: c.cores}, func(r *replay.Result) bool {
			turn := r.View()
			return turn.Open()
		})
		want := slices.Repeat([]bool{true}, turns)
		want[7] = !c.late
		if err != nil || passes != c.passes || !slices.Equal(open, want) {
			t.Errorf("%+v: %d passes, %d turns, the first closed is %d, %v", c, passes, len(open), slices.Index(open, false), err)
		}
	}
}
