package codexprojector

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/loose"
)

// tracker is what both translators share: the threads and turns that lines
// refer to, and the events that the line in hand has caused.
type tracker struct {
	options Options
	now     time.Time // of the line in hand
	out     []*events.Event

	running map[string]*turn // by thread, which runs one turn at a time
	started int
	// unplaced counts the lines of model output that belonged to no turn.
	unplaced int
	ended    *simplelru.LRU[events.Key, *turn]
	threads  *simplelru.LRU[string, *thread]
}

// thread is what outlasts a turn.
type thread struct {
	id    string
	model string
	child bool
	// chore is set while the next turn is Codex's own, with no input to answer.
	chore bool
	// asked is set while the next turn is one that the host asked for in a person's name.
	asked bool
	// goal is set while Codex starts turns by itself.
	goal bool
	// earlyUsage is set once usage has come before the outputs of a response's calls.
	earlyUsage bool
	// metered is set once the thread has sent usage, and tokens is its total.
	metered bool
	tokens  int64
}

func newTracker(o Options) tracker {
	return tracker{
		options: o.withDefaults(), running: map[string]*turn{},
		ended: newRecent[events.Key, *turn](), threads: newRecent[string, *thread](),
	}
}

// maxRecent is how many ended turns, idle threads and unanswered requests are
// remembered, of each.
const maxRecent = 1024

func newRecent[K comparable, V any]() *simplelru.LRU[K, V] {
	recent, _ := simplelru.NewLRU[K, V](maxRecent, nil) // It refuses only a size below 1.
	return recent
}

// Flush returns what is held back. Call it at the end of a file. A turn that
// the file leaves running stays open.
func (k *tracker) Flush() []*events.Event {
	for _, t := range k.runningTurns() {
		t.open()
		t.releaseHeld(events.StopStop)
		t.catchUp()
	}
	return k.take()
}

// Unplaced counts the lines of model output so far that belonged to no turn. If
// it is not 0, the file lacks its beginning or is of a kind that is not known.
func (k *tracker) Unplaced() int { return k.unplaced }

// take hands over the events so far. The next line reuses the slice.
func (k *tracker) take() []*events.Event {
	out := k.out
	k.out = k.out[:0]
	return out
}

func (k *tracker) thread(id string) *thread {
	id = clipID(id)
	if t := k.running[id]; t != nil {
		return t.thread
	}
	th, _ := k.threads.Get(id)
	if th == nil {
		th = &thread{id: id}
		k.threads.Add(id, th)
	}
	return th
}

// find returns a running or lately ended turn, or nil.
func (k *tracker) find(threadID, turnID string) *turn {
	key := events.Key{Session: clipID(threadID), Turn: clipID(turnID)}
	if t := k.running[key.Session]; t != nil && t.key == key {
		return t
	}
	t, _ := k.ended.Get(key)
	return t
}

// start returns the named turn, which is new unless the line is a repeat, or
// nil if the line names none. A turn that the thread was still running has
// lost its process.
func (k *tracker) start(threadID, turnID, rootTurnID string) *turn {
	if t := k.find(threadID, turnID); t != nil || threadID == "" || turnID == "" {
		return t
	}
	th := k.thread(threadID)
	if lost := k.running[th.id]; lost != nil {
		lost.abandon()
	}
	k.started++
	t := &turn{
		tracker: k, thread: th, key: events.Key{Session: th.id, Turn: clipID(turnID)}, order: k.started,
		child: th.child || rootTurnID != "" && rootTurnID != turnID, chore: th.chore, asked: th.asked,
		last: k.now, calls: map[string]*call{},
	}
	th.chore, th.asked = false, false
	k.running[th.id] = t
	return t
}

// retire keeps an ended turn for the items that may still come under its id.
func (k *tracker) retire(t *turn) {
	delete(k.running, t.key.Session)
	k.ended.Add(t.key, t)
	k.threads.Add(t.key.Session, t.thread)
}

func (k *tracker) runningTurns() []*turn {
	return slices.SortedFunc(maps.Values(k.running), func(a, b *turn) int { return cmp.Compare(a.order, b.order) })
}

// meter notes a thread's token total and returns the usage that is new in it.
// Codex repeats the last usage when a response is cut or came without any.
func (th *thread) meter(total int64, last events.Usage) events.Usage {
	if th.metered && total == th.tokens {
		return events.Usage{}
	}
	th.metered, th.tokens = true, total
	return last
}

func usageOf(input, output loose.Value) events.Usage {
	return events.Usage{InputTokens: input.Count(), OutputTokens: output.Count()}
}

func clipID(id string) string     { return events.Clip(id, events.MaxIDBytes) }
func clipText(text string) string { return events.Clip(text, events.MaxTextBytes) }
