package agentsdk

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/chattool"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

// effects lists the SDK's own tools that change nothing.
var effects = map[string]events.Effect{
	"Read": events.EffectRead, "Grep": events.EffectRead, "Glob": events.EffectRead, "LS": events.EffectRead,
	"WebFetch": events.EffectRead, "WebSearch": events.EffectRead, "ToolSearch": events.EffectRead,
	"TodoWrite": events.EffectHousekeeping, "TaskCreate": events.EffectHousekeeping, "TaskUpdate": events.EffectHousekeeping,
}

// postingName matches a tool that the user may have meant to name as the message tool.
var postingName = regexp.MustCompile(`(?i)^mcp__.*(message|reply|send|post)`)

const (
	// activityEvery is the time between two signs of life from a model that is writing.
	activityEvery = 20 * time.Second
	// releaseWindow is how soon after a send an interrupt is the host's doing.
	releaseWindow = 2 * time.Second
)

// reporter turns runs into events.
type reporter struct {
	options source.Options
	out     []*events.Event
	tasks   *simplelru.LRU[string, task]
}

// task is background work, and the call that started it.
type task struct {
	turn          *turn
	attempt, call string
}

// turn is what the runs of one turn share.
type turn struct {
	key                         events.Key
	attempts, responses, inputs int
	told                        chattool.Told
}

func (p *reporter) take() []*events.Event {
	out := p.out
	p.out = p.out[:0]
	return out
}

// report gives the events of a run that is over, or that the file leaves.
func (p *reporter) report(r *run) {
	r.conclude(false)
	if !r.begun() && r.ending != failed && (r.local || !r.owed || r.inStream) {
		return
	}
	last := r.latest()
	if r.ending == completed && (last == nil || r.requested || r.next.nudged || len(last.calls) > 0) {
		output := r.respond(r.last)
		if last != nil && len(last.calls) > 0 && last.givesOutput() {
			output.text, last.text = last.text, ""
		}
		r.ending = completed
	}
	w := &writer{reporter: p, run: r}
	w.begin()
	for i, s := range r.responses {
		// Only after the user's own prompt can the second request be needless.
		if s.nudged && i > 0 && !w.followsUp {
			w.endAttempt(&events.Event{Status: events.StatusOK, Time: s.asked})
			w.startAttempt(events.PurposeFinalizer, s.asked)
		}
		w.response(s)
	}
	w.end()
}

// writer reports one run.
type writer struct {
	*reporter
	run       *run
	turn      *turn
	attempt   string
	followsUp bool
}

func (w *writer) emit(e *events.Event) {
	e.Session, e.Turn = w.turn.key.Session, w.turn.key.Turn
	w.out = append(w.out, e)
}

// begin starts the run's turn, or goes back to the one whose work has ended.
func (w *writer) begin() {
	r := w.run
	if !r.owed && len(r.responses) > 0 {
		for _, end := range r.responses[0].tasks {
			if started, known := w.tasks.Peek(end.id); known && w.turn == nil {
				w.turn = started.turn
			}
		}
	}
	if w.turn != nil {
		w.followsUp, w.turn.told = true, chattool.Told{}
		w.endTasks(r.responses[0].tasks, r.started)
		w.startAttempt(events.PurposeFollowUp, r.started)
		return
	}
	w.turn = &turn{key: events.Key{Session: r.session, Turn: r.id}}
	start := &events.Event{Type: events.TurnStarted, Time: r.started, Runtime: Runtime, Meta: events.Provenance{Evidence: "session file"}.Meta()}
	if r.inStream {
		start.Meta = events.Provenance{Evidence: "stream-json"}.Meta()
	}
	if !r.owed || r.child {
		start.Expect = events.ExpectOptional
	}
	if r.child {
		start.Mode = events.ModeToolOnly
	}
	w.emit(start)
	w.startAttempt("", r.started)
}

func (w *writer) startAttempt(purpose events.Purpose, at time.Time) {
	w.turn.attempts++
	w.attempt = "a" + strconv.Itoa(w.turn.attempts)
	start := &events.Event{Type: events.AttemptStarted, Time: at, Attempt: w.attempt, Purpose: purpose}
	if len(w.run.responses) > 0 {
		start.Model = clipID(w.run.responses[0].model)
	}
	w.emit(start)
}

func (w *writer) endAttempt(end *events.Event) {
	end.Type, end.Attempt = events.AttemptEnded, w.attempt
	w.emit(end)
}

// endTasks finishes background calls. If another turn's model is told of one,
// the turn that started it owes no report.
func (w *writer) endTasks(ends []taskEnd, at time.Time) {
	for _, end := range ends {
		if t, known := w.tasks.Peek(end.id); known {
			w.tasks.Remove(end.id)
			w.out = append(w.out, &events.Event{
				Type: events.ToolFinished, Session: t.turn.key.Session, Turn: t.turn.key.Turn, Time: at,
				Attempt: t.attempt, Call: t.call, Status: end.status, Detached: t.turn != w.turn,
			})
		}
	}
}

func (w *writer) response(s *response) {
	w.endTasks(s.tasks, s.asked)
	for range s.inputs {
		w.turn.inputs++
		w.turn.told = chattool.Told{}
		w.emit(&events.Event{Type: events.InputConsumed, Time: s.asked, Input: "input-" + strconv.Itoa(w.turn.inputs)})
	}
	w.turn.responses++
	id := "r" + strconv.Itoa(w.turn.responses)
	w.emit(&events.Event{Type: events.ResponseStarted, Time: s.asked, Attempt: w.attempt, Response: id})
	// A row has no deltas, and without this a long answer would pass for a stall.
	const maxActivity = 64
	step := max(activityEvery, s.ended.Sub(s.asked)/maxActivity)
	for at := s.asked.Add(step); at.Before(s.ended) && !s.asked.IsZero() && !s.retried; at = at.Add(step) {
		w.emit(&events.Event{Type: events.Activity, Time: at})
	}
	end := &events.Event{
		Type: events.ResponseEnded, Time: s.ended, Attempt: w.attempt, Response: id,
		Stop: cmp.Or(s.stop, events.StopStop), Text: s.text, Usage: s.usage,
	}
	if len(s.calls) > 0 {
		end.Stop, end.Calls = events.StopToolUse, new(len(s.calls))
	} else if end.Stop == events.StopToolUse {
		end.Calls = new(0) // The provider ran its tools, or their rows are yet to be written.
	}
	w.emit(end)
	for _, c := range s.calls {
		w.startCall(c, &events.Event{Time: s.ended, Attempt: w.attempt, Response: id})
	}
	for _, c := range slices.SortedStableFunc(slices.Values(s.calls), func(a, b *call) int { return a.finished.Compare(b.finished) }) {
		w.finishCall(c)
	}
}

func (w *writer) startCall(c *call, start *events.Event) {
	if c.message != nil {
		c.message.Describe(start, c.id)
	} else {
		start.Type, start.Call, start.Name, start.Effect = events.ToolStarted, c.id, clipID(c.name), effects[c.name]
		if slices.ContainsFunc(w.options.Housekeeping, func(tool string) bool { return chattool.Is(c.name, tool) }) {
			start.Effect = events.EffectHousekeeping
		}
	}
	w.emit(start)
}

func (w *writer) finishCall(c *call) {
	status := c.result.Status
	switch {
	case c.message == nil && status != "":
		w.emit(&events.Event{Type: events.ToolFinished, Time: c.finished, Attempt: w.attempt, Call: c.id, Status: status})
		if c.task != "" {
			w.tasks.Add(c.task, task{w.turn, w.attempt, c.id})
		}
	case c.message != nil && (status != "" || w.run.ending != unended):
		w.emit(&events.Event{
			Type: events.SendFinished, Time: c.finished, Attempt: w.attempt, Send: c.id,
			Status: cmp.Or(status, events.StatusUnknown), Receipt: c.result.Receipt,
		})
		if status == events.StatusDelivered {
			w.turn.told.Add(c.message)
		}
	}
}

func (w *writer) end() {
	r := w.run
	end := &events.Event{Time: r.last, Status: events.StatusAborted}
	switch r.ending {
	case unended:
	case completed:
		w.complete(end)
	case failed:
		end.Status, end.Error = events.StatusError, events.Clip(r.failure, events.MaxTextBytes)
		w.endAttempt(end)
	case halted:
		w.endAttempt(end)
	case interrupted:
		if r.next.nudged {
			w.complete(end) // The model had stopped, and only the SDK went on.
			return
		}
		if !w.turn.told.Answered && !r.releasedByHost() {
			w.emit(&events.Event{Type: events.TurnCancelled, Time: r.last, Meta: events.Provenance{Inferred: true}.Meta()})
		}
		w.endAttempt(end)
	}
}

// complete ends the attempt, and takes its closing text as posted.
func (w *writer) complete(end *events.Event) {
	r := w.run
	closing := r.latest().text
	end.Status = events.StatusOK
	if c := r.lastCall(); closing == "" && c != nil && c.message == nil && postingName.MatchString(c.name) {
		end.Meta = events.Provenance{Caveat: "If " + clipID(c.name) + " posts to the chat, name it with --message-tool."}.Meta()
	}
	w.endAttempt(end)
	if r.child || w.options.Mode == events.ModeToolOnly {
		return
	}
	if post := w.turn.told.Closing("closing-text-"+w.attempt, source.Posted(closing)); post != nil {
		post.Time = r.last
		w.emit(post)
	}
}

func (r *run) lastCall() *call {
	for _, s := range slices.Backward(r.responses) {
		if len(s.calls) > 0 {
			return s.calls[len(s.calls)-1]
		}
	}
	return nil
}

// releasedByHost reports whether an interrupt followed a send too closely to be a person's.
func (r *run) releasedByHost() bool {
	c := r.lastCall()
	return c != nil && c.result.Status == events.StatusDelivered && r.last.Sub(c.finished) <= releaseWindow
}
