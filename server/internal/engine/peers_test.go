package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

func wantSpread(t *testing.T, want []int, engines ...*Engine) {
	t.Helper()
	eventually(t, fmt.Sprint("the partitions are spread as ", want), func() bool {
		var owned []int
		for _, e := range engines {
			if e.Ready() != nil {
				return false
			}
			owned = append(owned, e.Stats().Owned)
		}
		slices.Sort(owned)
		return slices.Equal(owned, want)
	})
}

func TestAnyInstanceAnswersAndOneReplyIsGranted(t *testing.T) {
	n := startNode(t, Config{Shared: true, Partitions: 4})
	engines := []*Engine{n.Engine, n.peer(), n.peer()}
	wantSpread(t, []int{1, 1, 2}, engines...)
	for s := range 12 {
		k := key(fmt.Sprint("s", s), "t")
		_, err := submit(engines[s%3], k, attempted)
		wantCode(t, err, events.ErrUnknownTurn)
		var racing sync.WaitGroup
		granted := make([][]string, len(engines))
		for i, e := range engines {
			racing.Go(func() { granted[i] = insist(t, e, k, started, claim(fmt.Sprint("from", i))).Granted })
		}
		if racing.Wait(); len(slices.Concat(granted...)) != 1 {
			t.Fatalf("granted %v", granted)
		}
		for _, e := range engines {
			wantSame(t, must(e.Turn(t.Context(), k)).Events, 4)
		}
	}
	history := renamed(wholeLog(t, engines[1], key("s0", "t"), 0), "copy")
	for i, e := range engines {
		wantSame(t, must(e.Import(t.Context(), history)).Skipped, min(i, 1)*4)
	}

	// A cursor from one instance goes on at the next.
	var listed []events.Turn
	for i, q := 0, (events.TurnsQuery{Paging: events.Paging{Limit: 2}}); i == 0 || q.Cursor != ""; i++ {
		check(engines[i%3].catchUp(t.Context(), "", true, patience))
		p := must(engines[i%3].Turns(t.Context(), q))
		listed, q.Cursor = append(listed, p.Turns...), p.Next
	}
	wantSame(t, listed, allTurns(t, n.Engine))
	all, _ := readStream(t, engines[0], events.StreamQuery{})
	first := must(engines[1].Stream(t.Context(), events.StreamQuery{Paging: events.Paging{Limit: 9}}))
	rest, _ := readStream(t, engines[2], events.StreamQuery{Paging: events.Paging{Cursor: first.Next}})
	wantSame(t, len(first.Records)+len(rest), len(all))

	check(n.Close(t.Context()))
	wantSpread(t, []int{2, 2}, engines[1:]...)
}

func TestNewOwnerIssuesAPendingAlertOnce(t *testing.T) {
	n := startNode(t, Config{Shared: true, Policies: policies("stall_after = '2s'\nact_limit = '1s'")})
	k, heir := key("s", "t"), n.peer()
	wantSpread(t, []int{0, 1}, n.Engine, heir)
	ctx, cancel := context.WithCancel(t.Context())
	followed := make(chan events.Decision, 8)
	var following sync.WaitGroup
	following.Go(func() {
		check(heir.Consume(ctx, "hook", func(_ context.Context, d events.Decision) error {
			followed <- d
			return nil
		}))
	})
	defer following.Wait()
	defer cancel()
	insist(t, heir, k, started, attempted, progress)
	n.conn.Close() // To the others, this is a kill.
	wantCodes(t, []events.Decision{<-followed}, "alert:stalled")
	insist(t, heir, k, claim("s1"), delivered, ended)
	wantCodes(t, []events.Decision{<-followed}, "close:delivered/final")
	wantCodes(t, must(heir.Turn(t.Context(), k)).Decisions, "alert:stalled", "close:delivered/final")
}

func TestStandbyDropsWhatTheOwnerPurges(t *testing.T) {
	n := startNode(t, Config{Shared: true, Retain: time.Millisecond})
	standby, old, open := n.peer(), key("s", "old"), key("s", "open")
	insist(t, standby, old, answeredTurn...)
	insist(t, standby, open, started, claim("s1"))
	eventually(t, "the standby has dropped the old turn", func() bool { return len(allTurns(t, standby)) == 1 })
	check(n.Close(t.Context()))
	wantCodes(t, insist(t, standby, open, claim("s2")).Decisions, "suppress:delivery_pending")
	_, err := standby.Turn(t.Context(), old)
	wantCode(t, err, events.ErrNotFound)
}

func TestSecondOwnerIsFencedOut(t *testing.T) {
	n := startNode(t, Config{Shared: true})
	usurper := n.peer()
	usurper.runners[0].own(true)
	wantSpread(t, []int{1, 1}, n.Engine, usurper)
	for i := range 10 {
		k := key("s", fmt.Sprint(i))
		insist(t, n.Engine, k, started)
		wantSame(t, insist(t, usurper, k, claim("s1")).Granted, []string{"s1"})
		if i%2 == 0 {
			wantSame(t, must(n.Turn(t.Context(), k)).Events, 2)
		}
		wantCodes(t, insist(t, n.Engine, k, claim("s2")).Decisions, "suppress:delivery_pending")
	}
}
