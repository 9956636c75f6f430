package engine

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/turnkeeper/turnkeeper/store"
)

// topic is what a reader wants of the log. The zero value is all of it.
type topic struct {
	session string
	// decisions selects only decisions, of one runtime if that is set.
	decisions bool
	runtime   string
}

// wakeups holds the readers that have reached the end of the log. One goroutine
// looks at each new commit and wakes only those that it concerns, so an idle
// reader costs a commit nothing, and no reader costs the writer anything.
type wakeups struct {
	engine  *Engine
	arrived chan struct{}

	mu      sync.Mutex
	waiting map[topic]map[*waiter]struct{}
	// checked is each partition's last commit known to concern no waiter.
	checked []uint64
}

type waiter struct {
	places []place
	woken  chan struct{}
}

func newWakeups(e *Engine) *wakeups {
	return &wakeups{
		engine: e, arrived: make(chan struct{}, 1),
		waiting: map[topic]map[*waiter]struct{}{}, checked: make([]uint64, len(e.runners)),
	}
}

// wait returns when a commit after places may concern a topic, or ctx ends. It
// moves places past the commits that do not.
func (u *wakeups) wait(ctx context.Context, t topic, places []place) {
	w := &waiter{places: places, woken: make(chan struct{})}
	if !u.add(t, w) {
		return
	}
	select {
	case <-w.woken:
		return
	case <-ctx.Done():
	case <-u.engine.stopping.Done():
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if _, waits := u.waiting[t][w]; waits {
		u.wake(t, w)
	}
}

// add refuses a waiter that has yet to read a commit that was already checked.
func (u *wakeups) add(t topic, w *waiter) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.waiting) == 0 {
		for n, r := range u.engine.runners {
			u.checked[n] = r.status.Load().seq
		}
	}
	for _, r := range u.engine.runnersOf(t.session) {
		if n := r.log.Partition; w.places[n].before(u.checked[n]) {
			return false
		}
	}
	if u.waiting[t] == nil {
		u.waiting[t] = map[*waiter]struct{}{}
	}
	u.waiting[t][w] = struct{}{}
	nudge(u.arrived)
	return true
}

// run checks new commits until the engine stops. It sleeps while nobody waits.
func (u *wakeups) run(ctx context.Context) {
	for {
		select {
		case <-u.arrived:
			_ = u.engine.advanced.until(ctx, func() bool { return !u.check() })
		case <-ctx.Done():
			return
		}
	}
}

// check wakes the waiters that new commits concern, and reports whether any are left.
func (u *wakeups) check() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	for n, r := range u.engine.runners {
		for last := r.status.Load().seq; u.checked[n] < last && len(u.waiting) > 0; u.checked[n]++ {
			if c := r.tail.get(u.checked[n] + 1); c != nil {
				u.wakeFor(c)
				continue
			}
			for t := range u.waiting {
				u.wakeAll(t)
			}
		}
	}
	return len(u.waiting) > 0
}

func (u *wakeups) wakeFor(c *store.Commit) {
	for e := range slices.Values(c.Entries) {
		u.wakeAll(topic{})
		u.wakeAll(topic{session: e.Key.Session})
		for line := range bytes.Lines(e.Lines) {
			if runtime, ok := decisionRuntime(line); ok {
				u.wakeAll(topic{decisions: true})
				u.wakeAll(topic{decisions: true, runtime: runtime})
			}
		}
	}
}

func (u *wakeups) wakeAll(t topic) {
	for w := range u.waiting[t] {
		u.wake(t, w)
	}
}

func (u *wakeups) wake(t topic, w *waiter) {
	for _, r := range u.engine.runnersOf(t.session) {
		if n := r.log.Partition; w.places[n].before(u.checked[n]) {
			w.places[n] = place{seq: int64(u.checked[n]) + 1}
		}
	}
	close(w.woken)
	delete(u.waiting[t], w)
	if len(u.waiting[t]) == 0 {
		delete(u.waiting, t)
	}
}
