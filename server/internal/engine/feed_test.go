package engine

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// closingTurn gets a deliver.
func closingTurn(runtime string) []string {
	return []string{
		fmt.Sprintf(`"type":"turn.started","runtime":%q`, runtime), attempted, stopped + `,"text":"The answer."`, ended,
	}
}

// feedUntil reads a feed until it has given so many decisions.
func feedUntil(t *testing.T, e *Engine, q *events.FeedQuery, want int) (got []events.Decision) {
	t.Helper()
	q.Wait = events.Duration(time.Second)
	eventually(t, "the feed has given enough", func() bool {
		p := must(e.Feed(t.Context(), *q))
		got, q.Cursor = append(got, p.Decisions...), p.Next
		return len(got) >= want
	})
	return got
}

func TestFeedGivesThePendingAndThenEachLaterDecisionWhole(t *testing.T) {
	const runtime = `a "bot"`
	n := startNode(t, Config{Partitions: 3})
	must(submit(n.Engine, key("done", "t"), answeredTurn...))
	for i := range 5 {
		must(submit(n.Engine, key(fmt.Sprint("old", i), "t"), closingTurn(runtime)...))
	}
	q := events.FeedQuery{Runtime: runtime, Paging: events.Paging{Limit: 2}}
	got := feedUntil(t, n.Engine, &q, 2)
	must(submit(n.Engine, key("other", "t"), closingTurn("other")...))
	must(submit(n.Engine, key("new", "t"), closingTurn(runtime)...))
	n.restart() // The tail is gone, so the rest comes from the log.

	sessions := map[string]bool{}
	for len(sessions) < 6 {
		for _, d := range got {
			if d.Kind != events.Deliver || d.Text != "The answer." || !d.Pending || d.Runtime != runtime {
				t.Fatalf("got %+v", d)
			}
			sessions[d.Session] = true
		}
		if len(sessions) < 6 {
			got = feedUntil(t, n.Engine, &q, 1)
		}
	}
}

func TestFeedWakesOnAnyInstanceAndSaysWhatIsNoLongerPending(t *testing.T) {
	n := startNode(t, Config{Shared: true})
	standby, k := n.peer(), key("s", "t")
	q := events.FeedQuery{Runtime: events.DefaultRuntime}
	feedUntil(t, standby, &q, 0)
	again, woken := q, make(chan events.DecisionsPage)
	q.Wait = events.Duration(events.MaxStreamWait)
	go func() { woken <- must(standby.Feed(t.Context(), q)) }()
	insist(t, n.Engine, k, owedTurn...)
	got := (<-woken).Decisions
	wantCodes(t, got, "finalize:no_answer")
	wantSame(t, got[0].Pending, true)

	insist(t, n.Engine, k, claim("s1"), delivered)
	got = feedUntil(t, n.Engine, &again, 2)
	wantCodes(t, got, "finalize:no_answer", "close:delivered/final")
	wantSame(t, got[0].Pending, false)
}

func TestFeedStartsOverFromTheCursorOfAnotherLog(t *testing.T) {
	var q events.FeedQuery
	feedUntil(t, startNode(t, Config{Partitions: 2}).Engine, &q, 0)
	n := startNode(t, Config{})
	must(submit(n.Engine, key("s", "t"), owedTurn...))
	wantCodes(t, feedUntil(t, n.Engine, &q, 1), "finalize:no_answer")
	_, err := n.Feed(t.Context(), events.FeedQuery{Paging: events.Paging{Cursor: "nonsense"}})
	wantCode(t, err, events.ErrInvalidQuery)
}

func lostWorkers(t *testing.T, e *Engine, k events.Key) (workers []string) {
	for _, r := range wholeLog(t, e, k, 0) {
		if r.Event != nil && r.Event.Type == events.WorkerLost {
			workers = append(workers, r.Event.Worker)
		}
	}
	return slices.Compact(workers)
}

func TestOnlyASilentWorkerIsLostWhereverHeartbeatsArrive(t *testing.T) {
	n := startNode(t, Config{Shared: true, WorkerTimeout: 2 * time.Second})
	standby, alive, dead := n.peer(), key("s1", "t"), key("s2", "t")
	insist(t, standby, alive, started, attempted+`,"worker":"alive"`)
	insist(t, standby, dead, started, attempted+`,"worker":"dead"`)
	eventually(t, "the silent worker is lost", func() bool {
		wantSame(t, must(standby.Heartbeat(events.Heartbeat{Worker: "alive"})).Every, "400ms")
		return lostWorkers(t, standby, dead) != nil
	})
	wantSame(t, lostWorkers(t, standby, dead), []string{"dead"})
	wantSame(t, len(lostWorkers(t, standby, alive)), 0)
}

func TestAWorkerThatLeavesIsLostAtOnce(t *testing.T) {
	n := startNode(t, Config{WorkerTimeout: time.Hour})
	k := key("s", "t")
	must(submit(n.Engine, k, started, attempted+`,"worker":"w"`))
	must(n.Heartbeat(events.Heartbeat{Worker: "w", Leaving: true}))
	eventually(t, "the worker is lost", func() bool { return lostWorkers(t, n.Engine, k) != nil })
}

func TestAWorkerThatDiedInAnOutageIsLostAfterTheRestart(t *testing.T) {
	n := startNode(t, Config{WorkerTimeout: time.Hour})
	k := key("s", "t")
	must(submit(n.Engine, k, started, attempted+`,"worker":"w"`))
	n.config.WorkerTimeout = 100 * time.Millisecond
	n.restart()
	eventually(t, "the worker is lost", func() bool { return lostWorkers(t, n.Engine, k) != nil })
}

func TestAnOutageGivesAWorkerItsWholeTimeoutAgain(t *testing.T) {
	r := roster{workers: map[string]silence{"w": {}}}
	silentFor := func(ticks int) int {
		for range ticks {
			r.tick()
		}
		return len(r.lost(slices.Values([]string{"w"})))
	}
	wantSame(t, silentFor(ticksPerTimeout), 0)
	r.restart()
	wantSame(t, silentFor(ticksPerTimeout), 0)
	wantSame(t, silentFor(1), 1)
}
