package codexprojector

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

const (
	// attemptID names the one attempt of a Codex turn.
	attemptID = "1"
	// activityEvery is the least time between an event and the next activity.
	activityEvery = 5 * time.Second
	// releaseWindow is how soon after a send an interrupt is the host's doing.
	releaseWindow = 2 * time.Second
)

var inferred = events.Provenance{Inferred: true}

// turn is one Codex turn, in terms that the wire and rollouts share.
type turn struct {
	tracker      *tracker
	thread       *thread
	key          events.Key
	order        int
	child, chore bool

	opened, ended bool
	last          time.Time // of its latest event
	ids           int       // how many ids were made up

	// source is what the translator can see of the turn; it is empty while
	// there are no raw items, which list every call.
	source events.Provenance

	responses  int
	current    *segment // begun, with no boundary yet
	held       *segment // past its boundary, and perhaps the turn's last
	postponed  []item   // what older calls reported while a segment was held
	compacting bool
	compacted  bool

	calls    map[string]*call
	pending  []*call // the calls that may still be open, in order
	lastCall *call
	cells    map[string]*call // live code cells, by cell id
	waits    []string

	prompted bool     // its first input has been seen
	lastUser string   // the id of the latest user message
	steers   []string // inputs that the model has yet to be given
	told     []string // the texts delivered to the source since the latest input
	answered bool     // one of them was final
}

// emit reports an event of this turn, at the line's time unless it has one.
func (t *turn) emit(e *events.Event) {
	t.open()
	e.Session, e.Turn = t.key.Session, t.key.Turn
	if e.Time.IsZero() {
		e.Time = t.tracker.now
	}
	if e.Time.After(t.last) {
		t.last = e.Time
	}
	t.tracker.out = append(t.tracker.out, e)
}

// open reports the start of the turn and of its attempt, once.
func (t *turn) open() {
	if t.opened {
		return
	}
	t.opened = true
	options := &t.tracker.options
	start := &events.Event{Type: events.TurnStarted, Time: t.last, Runtime: Runtime, Mode: options.Mode, Chat: options.Chat}
	if !t.owed() {
		start.Expect, start.Mode = events.ExpectOptional, events.ModeToolOnly
	}
	t.emit(start)
	t.emit(&events.Event{Type: events.AttemptStarted, Time: t.last, Attempt: attemptID, Model: clipID(t.thread.model)})
}

// owed reports whether a person waits for the turn's reply.
func (t *turn) owed() bool { return !t.child && !t.chore }

func (t *turn) newID(kind string) string {
	t.ids++
	return kind + "-" + strconv.Itoa(t.ids)
}

func (t *turn) activity(at time.Time) {
	if !t.ended && t.held == nil && at.Sub(t.last) >= activityEvery {
		t.emit(&events.Event{Type: events.Activity, Time: at})
	}
}

// streamed reports that the model has been writing since start. A rollout has
// no deltas, and without this a long answer would pass for a stall.
func (t *turn) streamed(start time.Time) {
	const maxEvents = 64
	now := t.tracker.now
	step := max(activityEvery, now.Sub(start)/maxEvents)
	for i, at := 0, start; i <= maxEvents && !at.After(now); i, at = i+1, at.Add(step) {
		t.activity(at)
	}
}

// userMessage notes that the model is given an input. Each one after the
// first has cut the response short, if one was under way.
func (t *turn) userMessage(id string) {
	if t.ended || id != "" && id == t.lastUser {
		return
	}
	first := !t.prompted && t.responses == 0
	t.prompted, t.lastUser = true, id
	if first {
		t.open()
		return
	}
	t.cut()
	if len(t.steers) == 0 {
		t.steers = append(t.steers, t.newID("input"))
	}
	t.emit(&events.Event{Type: events.InputConsumed, Input: t.steers[0]})
	t.steers, t.told, t.answered = t.steers[1:], nil, false
}

func (t *turn) startWait(id string, kind events.Kind, at time.Time) {
	if !slices.Contains(t.waits, id) {
		t.waits = append(t.waits, id)
		t.emit(&events.Event{Type: events.WaitStarted, Time: at, Wait: id, Kind: kind})
	}
}

func (t *turn) endWait(id string) {
	if i := slices.Index(t.waits, id); i >= 0 {
		t.waits = slices.Delete(t.waits, i, i+1)
		t.emit(&events.Event{Type: events.WaitEnded, Wait: id})
	}
}

// complete ends a turn that Codex ran to its end.
func (t *turn) complete() {
	closing := t.endLastSegment()
	t.settleCalls()
	t.emit(&events.Event{Type: events.AttemptEnded, Attempt: attemptID, Status: events.StatusOK})
	t.inferReply(closing)
	t.retire()
}

// fail ends a turn on which Codex has already spent its own retries.
func (t *turn) fail(message string) {
	t.endEarly(&events.Event{Status: events.StatusError, Error: clipText(message)})
}

// abandon ends a turn whose process has gone.
func (t *turn) abandon() {
	t.endEarly(&events.Event{Status: events.StatusError, Error: "Codex stopped before the turn ended", Time: t.last, Meta: inferred.Meta()})
}

// interrupt ends a turn that was stopped from outside. That is a person's Stop,
// unless it follows a send closely enough to be the host ending the turn.
func (t *turn) interrupt() {
	t.cut()
	t.settleCalls()
	last := t.lastCall
	released := last != nil && last.status == events.StatusDelivered && t.tracker.now.Sub(last.finishedAt) <= releaseWindow
	if !released && !t.answered {
		t.emit(&events.Event{Type: events.TurnCancelled, Meta: inferred.Meta()})
	}
	t.endEarly(&events.Event{Status: events.StatusAborted})
}

func (t *turn) endEarly(end *events.Event) {
	t.cut()
	t.settleCalls()
	end.Type, end.Attempt = events.AttemptEnded, attemptID
	t.emit(end)
	t.retire()
}

// settleCalls follows the turn's last response. It reports what older calls did
// while that was held, and closes what is left without a result.
func (t *turn) settleCalls() {
	t.ended = true
	t.catchUp()
	for _, c := range t.pending {
		if c.isSend() {
			t.finishSend(c, result{status: events.StatusUnknown})
		}
	}
	for len(t.waits) > 0 {
		t.endWait(t.waits[0])
	}
}

// retire drops all that a late item has no use for.
func (t *turn) retire() {
	maps.DeleteFunc(t.calls, func(_ string, c *call) bool { return c.settled() })
	t.calls = maps.Collect(maps.All(t.calls))
	t.pending, t.lastCall, t.cells, t.steers, t.told = nil, nil, nil, nil, nil
	t.tracker.retire(t)
}
