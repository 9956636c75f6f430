package codexprojector

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/chattool"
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
	tracker  *tracker
	thread   *thread
	key      events.Key
	order    int
	unmarked *unmarked // nil if Codex marks the turn's start and end

	// A child's turn is a sub-agent's, and a chore has no part for the model.
	child, chore bool
	// asked is set if a person is known to have started the turn, and selfStarted
	// if none did. With showsInput, a person's message would come before any output.
	asked, selfStarted, showsInput bool
	review, hasReviewer, reviewed  bool

	opened, ended bool
	last          time.Time // of its latest event
	ids           int       // how many ids were made up

	// source is what the translator can see of the turn; it is empty while
	// there are no raw items, which list every call.
	source events.Provenance

	// transcribed is set once a rollout has shown what the model wrote.
	transcribed bool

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

	// hiddenCalls is set if a cell beside the latest send had calls that left no item.
	hiddenCalls bool

	prompted bool     // its first input has been seen
	lastUser string   // the id of the latest user message
	steers   []string // inputs that the model has yet to be given
	told     chattool.Told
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
	switch {
	case t.private():
		start.Expect, start.Mode = events.ExpectOptional, events.ModeToolOnly
	case t.selfStarted, t.showsInput && !t.asked && !t.prompted:
		start.Expect = events.ExpectOptional
	}
	t.emit(start)
	t.emit(&events.Event{Type: events.AttemptStarted, Time: t.last, Attempt: attemptID, Model: clipID(t.thread.model)})
}

// private reports whether the turn has no chat for its closing text.
func (t *turn) private() bool { return t.child || t.chore }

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
	if t.ended || t.review || id != "" && id == t.lastUser {
		return
	}
	first := !t.prompted && t.responses == 0
	t.prompted, t.lastUser = true, id
	if first {
		t.chore = t.chore && t.opened
		t.open()
		return
	}
	t.cut()
	if len(t.steers) == 0 {
		t.steers = append(t.steers, t.newID("input"))
	}
	t.emit(&events.Event{Type: events.InputConsumed, Input: t.steers[0]})
	t.steers, t.told = t.steers[1:], chattool.Told{}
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
	t.closeCalls()
	end := &events.Event{Type: events.AttemptEnded, Attempt: attemptID, Status: events.StatusOK}
	if t.endsUnsure(closing) {
		end.Meta = unsure.Meta()
	}
	t.emit(end)
	t.inferReply(closing)
	t.retire()
}

// fail ends a turn on which Codex has already spent its own retries.
func (t *turn) fail(message string) {
	t.showsInput = false // It may have failed before its input was recorded.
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
	t.closeCalls()
	last := t.lastCall
	released := last != nil && last.status == events.StatusDelivered && t.tracker.now.Sub(last.finishedAt) <= releaseWindow
	if !released && !t.told.Answered {
		t.emit(&events.Event{Type: events.TurnCancelled, Meta: inferred.Meta()})
	}
	t.endEarly(&events.Event{Status: events.StatusAborted})
}

func (t *turn) endEarly(end *events.Event) {
	t.cut()
	t.closeCalls()
	end.Type, end.Attempt = events.AttemptEnded, attemptID
	t.emit(end)
	t.retire()
}

// closeCalls follows the turn's last response. It reports what older calls did
// while that was held, and closes what is left without a result.
func (t *turn) closeCalls() {
	t.ended = true
	t.catchUp()
	for _, c := range t.pending {
		if c.isSend() {
			t.finishSend(c, chattool.Result{Status: events.StatusUnknown})
		}
	}
	for len(t.waits) > 0 {
		t.endWait(t.waits[0])
	}
}

// retire drops all that a late item has no use for.
func (t *turn) retire() {
	maps.DeleteFunc(t.calls, func(_ string, c *call) bool { return c.resolved() })
	t.calls = maps.Collect(maps.All(t.calls))
	t.pending, t.lastCall, t.cells, t.steers, t.told = nil, nil, nil, nil, chattool.Told{}
	t.tracker.retire(t)
}
