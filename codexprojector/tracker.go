package codexprojector

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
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
	ended    recent[events.Key, turn]
	threads  recent[string, thread]
}

// thread is what outlasts a turn.
type thread struct {
	id    string
	model string
	child bool
	// chore is set while the next turn is Codex's own, with no input to answer.
	chore bool
	// metered is set once the thread has sent usage, and tokens is its total.
	metered bool
	tokens  int64
}

func newTracker(o Options) tracker {
	return tracker{options: o.withDefaults(), running: map[string]*turn{}}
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
	th := k.threads.get(id)
	if th == nil {
		th = &thread{id: id}
		k.threads.put(id, th)
	}
	return th
}

// find returns a running or lately ended turn, or nil.
func (k *tracker) find(threadID, turnID string) *turn {
	key := events.Key{Session: clipID(threadID), Turn: clipID(turnID)}
	if t := k.running[key.Session]; t != nil && t.key == key {
		return t
	}
	return k.ended.get(key)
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
		child: th.child || rootTurnID != "" && rootTurnID != turnID, chore: th.chore,
		last: k.now, calls: map[string]*call{},
	}
	th.chore = false
	k.running[th.id] = t
	return t
}

// retire keeps an ended turn for the items that may still come under its id.
func (k *tracker) retire(t *turn) {
	delete(k.running, t.key.Session)
	k.ended.put(t.key, t)
	k.threads.put(t.key.Session, t.thread)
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
