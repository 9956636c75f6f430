package engine

import (
	"fmt"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

func TestTurnThatIsBeingReadHoldsUpOnlyItsSession(t *testing.T) {
	n := startNode(t, Config{})
	old := key("old", "1")
	must(submit(n.Engine, old, answeredTurn...))
	n.restart()
	check(n.jobLoads.Acquire(t.Context(), jobLoads)) // No load can end until this is given back.
	answered := make(chan string, 2)
	for _, k := range []events.Key{old, key("old", "2")} {
		n.Submit(must(events.ParseRequest([]byte(body(k, started, claim("late"))))), func(a events.Answer, err error) {
			answered <- k.Turn + " " + fmt.Sprint(codes(must(a, err).Decisions))
		})
	}
	wantSame(t, must(submit(n.Engine, key("other", "1"), started, claim("s1"))).Granted, []string{"s1"})
	wantSame(t, len(answered), 0)
	n.jobLoads.Release(jobLoads)
	wantSame(t, []string{<-answered, <-answered}, []string{"1 [suppress:already_delivered]", "2 []"})
}
