package engine

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

func TestImportMovesALogToAnotherPartitionCount(t *testing.T) {
	from, to := startNode(t, Config{Partitions: 3}), startNode(t, Config{Partitions: 2})
	for i := range 12 {
		must(submit(from.Engine, key(fmt.Sprint("s", i), "done"), answeredTurn...))
		must(submit(from.Engine, key(fmt.Sprint("s", i), "owed"), owedTurn...))
	}
	live := must(to.conn.SubscribeSync("turnkeeper.decisions.>"))
	exported, _ := readStream(t, from.Engine, events.StreamQuery{Paging: events.Paging{Limit: 7}})
	sessions := map[string][]events.Record{}
	for _, r := range exported {
		sessions[r.Key().Session] = append(sessions[r.Key().Session], r)
	}
	for _, want := range []events.ImportAnswer{{Stored: 8}, {Skipped: 8}} {
		for _, records := range sessions {
			wantSame(t, must(to.Import(t.Context(), records)), want)
		}
	}
	check(to.conn.Flush())
	published, _, _ := live.Pending()
	to.restart()
	for _, want := range allTurns(t, from.Engine) {
		want.Imported = true
		for i := range want.Decisions {
			want.Decisions[i].Pending = false
		}
		want.Judge()
		wantSame(t, must(to.Turn(t.Context(), want.Key())), want)
	}
	wantCodes(t, must(to.Pending(t.Context(), events.PendingQuery{})).Decisions)
	if published > 0 || to.Stats().OpenTurns > 0 {
		t.Errorf("history published %d decisions and has %d turns with timers", published, to.Stats().OpenTurns)
	}
	wantCodes(t, must(submit(to.Engine, key("s1", "done"), claim("again"))).Decisions, "suppress:already_delivered")
	must(submit(to.Engine, key("s1", "owed"), activity))
	wantCodes(t, must(to.Pending(t.Context(), events.PendingQuery{})).Decisions, "finalize:no_answer")
}

func TestImportInPartsAndConflicts(t *testing.T) {
	n := startNode(t, Config{})
	must(submit(n.Engine, key("s", "done"), answeredTurn...))
	must(submit(n.Engine, key("s", "owed"), owedTurn...))
	must(submit(n.Engine, key("s", "running"), started))
	done, owed := wholeLog(t, n.Engine, key("s", "done"), 2), wholeLog(t, n.Engine, key("s", "owed"), 0)
	copied := renamed(done, "copy")
	last := slices.IndexFunc(copied, func(r events.Record) bool { return r.Event != nil && r.Event.Position == 3 })
	refuse := func(code events.Code, records ...[]events.Record) {
		t.Helper()
		_, err := n.Import(t.Context(), slices.Concat(records...))
		wantCode(t, err, code)
		_, err = n.Turn(t.Context(), key("s", "fresh"))
		wantCode(t, err, events.ErrNotFound)
	}
	refuse(events.ErrConflict, renamed(done, "fresh"), copied[last:])
	wantSame(t, must(n.Import(t.Context(), copied[:last])), events.ImportAnswer{Stored: 2})
	refuse(events.ErrInvalidEvent, renamed(done, "fresh"), copied[last:], copied[last:])
	refuse(events.ErrInvalidEvent, copied[1:])
	refuse(events.ErrConflict, renamed(done, "fresh"), renamed(owed, "copy"))
	refuse(events.ErrConflict, renamed(done, "running"))
	wantSame(t, must(n.Import(t.Context(), copied[2:])), events.ImportAnswer{Stored: 1, Skipped: 1})
	wantCodes(t, must(n.Turn(t.Context(), key("s", "copy"))).Decisions, "close:delivered/final")
	// Its own export has imported marks in the middle and at the end.
	wantSame(t, must(n.Import(t.Context(), wholeLog(t, n.Engine, key("s", "copy"), 0))), events.ImportAnswer{Skipped: 3})
}

func TestStreamResumesAndWaits(t *testing.T) {
	n := startNode(t, Config{Partitions: 2})
	must(submit(n.Engine, key("a", "1"), answeredTurn...))
	now := must(n.Stream(t.Context(), events.StreamQuery{Paging: events.Paging{Cursor: events.CursorNow}}))
	wantSame(t, now.Records, []events.Record{})
	n.restart()

	waited := make(chan events.StreamPage)
	go func() {
		waited <- must(n.Stream(t.Context(), events.StreamQuery{
			Session: "b", Paging: events.Paging{Cursor: now.Next, Limit: 1}, Wait: events.Duration(events.MaxStreamWait),
		}))
	}()
	must(submit(n.Engine, key("a", "2"), answeredTurn...))
	must(submit(n.Engine, key("b", "1"), owedTurn...))
	first := <-waited
	rest, _ := readStream(t, n.Engine, events.StreamQuery{Session: "b", Paging: events.Paging{Cursor: first.Next, Limit: 2}})
	wantSame(t, append(first.Records, rest...), wholeLog(t, n.Engine, key("b", "1"), 0))
}

func TestBadQueriesAreRefused(t *testing.T) {
	n, ctx := startNode(t, Config{}), t.Context()
	foreign := must(startNode(t, Config{}).Stream(ctx, events.StreamQuery{})).Next
	refusal := func(_ any, err error) error { return err }
	for _, err := range []error{
		refusal(n.Turn(ctx, key("s", ""))),
		refusal(n.Log(ctx, events.LogQuery{Key: key("s", "t"), Paging: events.Paging{Cursor: foreign}})),
		refusal(n.Turns(ctx, events.TurnsQuery{Paging: events.Paging{Limit: events.MaxPage + 1}})),
		refusal(n.Turns(ctx, events.TurnsQuery{Filter: events.Filter{Outcome: "great"}})),
		refusal(n.Pending(ctx, events.PendingQuery{Paging: events.Paging{Cursor: "!"}})),
		refusal(n.Counts(ctx, events.CountsQuery{Interval: -1})),
		refusal(n.Stream(ctx, events.StreamQuery{Wait: events.Duration(time.Hour)})),
		refusal(n.Stream(ctx, events.StreamQuery{Paging: events.Paging{Cursor: foreign}})),
	} {
		wantCode(t, err, events.ErrInvalidQuery)
	}
}
