package engine

import (
	"fmt"
	"maps"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

func (u *wakeups) waiters() map[*waiter]struct{} {
	u.mu.Lock()
	defer u.mu.Unlock()
	all := map[*waiter]struct{}{}
	for _, some := range u.waiting {
		maps.Copy(all, some)
	}
	return all
}

func TestACommitWakesOnlyTheFollowersOfItsSession(t *testing.T) {
	const followers = 300
	n := startNode(t, Config{Partitions: 2})
	pages := make(chan events.StreamPage, followers)
	for i := range followers {
		go func() {
			p, _ := n.Stream(t.Context(), events.StreamQuery{
				Session: fmt.Sprint("idle", i), Paging: events.Paging{Cursor: events.CursorNow}, Wait: events.Duration(events.MaxStreamWait),
			})
			pages <- p
		}()
	}
	eventually(t, "all wait", func() bool { return len(n.wakeups.waiters()) == followers })
	before := n.wakeups.waiters()
	for i := range 20 {
		must(submit(n.Engine, key(fmt.Sprint("busy", i), "t"), answeredTurn...))
	}
	must(submit(n.Engine, key("idle7", "t"), started))
	wantSame(t, (<-pages).Records[0].Key(), key("idle7", "t"))
	after := n.wakeups.waiters()
	wantSame(t, len(after), followers-1)
	for w := range after {
		if _, same := before[w]; !same {
			t.Fatal("an idle follower was woken")
		}
	}
	check(n.Close(t.Context()))
	for range followers - 1 {
		wantSame(t, len((<-pages).Records), 0)
	}
}
