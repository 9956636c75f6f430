package openclaw

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
	"github.com/turnkeeper/turnkeeper/projector"
)

// runtime is the runtime that every turn from OpenClaw names.
const runtime = "openclaw"

const (
	caveatOmittedFinal = "The last send left out `final`, which OpenClaw reads as final, so the model may have meant to stop there."
	caveatNotice       = "OpenClaw does not record its error notices, so the user may have been told of this failure."
	caveatNoEnd        = "No end of this run is recorded: it was still going, or the gateway stopped under it."
	caveatOneResponse  = "The Codex harness does not record which calls came in one response, so the model may have written its last message before it saw the result before it."
)

var inferred = events.Provenance{Inferred: true}.Meta()

// translation is the state of one pass over a request's rows.
type translation struct {
	request *request
	run     *run
	here    place
	mode    events.Mode
	now     time.Time
	out     []events.Event

	attempts, responses, calls int
	running                    bool
	purpose                    events.Purpose
	// saidNothing is true if the last clean ending had no visible text.
	saidNothing bool
	// child is the wait for sub-agents that is open, if one is.
	child string

	// open holds the calls without a result, by OpenClaw's id.
	open map[string]*openCall
	ids  map[string]bool
	// replied is true once OpenClaw took a send of the latest response as the reply.
	replied bool
	// endsUnmarked is true while the last call to finish was a text without final.
	endsUnmarked bool
	// wrote is true once a tool that may change things has finished.
	wrote bool
	// worked is true if the last call but one was no send.
	worked, lastWasTool bool
	posted              []string
	// modeMatters is true if the mode decided whether a text was posted.
	modeMatters bool
}

// translate returns a request's events. Mode and chat stand in where the source
// says neither. An empty mode is read as automatic and stays empty in the first
// event, which is the turn's start.
func translate(q *request, mode events.Mode, chat events.Chat) ([]events.Event, doubt) {
	here := placeOf(q.session.key)
	chat = cmp.Or(here.chat, chat)
	t := translation{request: q, here: here, mode: cmp.Or(q.mode(here, chat), mode), now: q.started, open: map[string]*openCall{}}
	t.out = make([]events.Event, 0, 6+2*len(q.runs[0].rows))
	expect, guessed := q.expect(here)
	start := events.Event{Type: events.TurnStarted, Mode: t.mode, Chat: chat, Expect: expect, Runtime: runtime}
	if q.session.key != "" {
		start.Labels = map[string]string{"session_key": clipID(q.session.key)}
	}
	t.emit(start)
	for _, r := range q.runs {
		t.addRun(r)
	}

	silent := len(t.posted) == 0
	switch {
	case t.mode == "" && t.modeMatters:
		return t.out, modeDoubt
	case chat == "" && t.modeMatters && q.mode(here, events.ChatGroup) != q.mode(here, chat):
		return t.out, chatDoubt
	case chat == "" && t.mode == events.ModeToolOnly && silent && t.saidNothing && expect == "":
		return t.out, chatDoubt
	case guessed && t.mode == events.ModeToolOnly && t.modeMatters:
		return t.out, mentionDoubt
	default:
		return t.out, noDoubt
	}
}

func (t *translation) addRun(r *run) {
	purpose, model := events.PurposeMain, ""
	if i := slices.IndexFunc(r.rows, isResponse); i >= 0 {
		model = r.rows[i].model
	}
	if t.run != nil {
		purpose, t.now = events.PurposeContinue, cmp.Or(r.facts.started, t.now)
		if len(r.rows) > 0 && r.facts.started.IsZero() {
			t.now = r.rows[0].time
		}
		t.endWait()
	}
	t.run = r
	t.startAttempt(purpose, model)
	for i, row := range r.rows {
		later := r.rows[i+1:]
		if row.ofCodex && row.finalizer && t.running {
			t.emptyStop()
		}
		t.now = row.time
		switch row.kind {
		case rowInput:
			t.emit(events.Event{Type: events.InputConsumed, Input: cmp.Or(row.id, "input-"+strconv.Itoa(len(t.out)))})
		case rowResponse:
			t.response(row, later)
		case rowResult:
			t.result(&row.result, later)
		case rowNested:
			t.nested(row)
		case rowMirror:
			t.mirror(row)
		default:
		}
	}
	t.finishRun()
}

func (t *translation) emit(e events.Event) {
	e.Session, e.Turn, e.Time = t.request.key.Session, t.request.key.Turn, t.now
	t.out = append(t.out, e)
}

func (t *translation) attempt() string { return "a" + strconv.Itoa(t.attempts) }

func (t *translation) startAttempt(purpose events.Purpose, model string) {
	t.attempts++
	t.running, t.purpose, t.ids, t.replied = true, purpose, map[string]bool{}, false
	e := events.Event{Type: events.AttemptStarted, Attempt: t.attempt(), Purpose: purpose, Model: model}
	if purpose != events.PurposeMain {
		e.Meta = inferred
	}
	t.emit(e)
}

func (t *translation) endAttempt(e events.Event) {
	e.Type, e.Attempt, t.running = events.AttemptEnded, t.attempt(), false
	t.emit(e)
}

// nextPurpose tells a finalizer by what came before it, since the built-in harness does not mark one.
func (t *translation) nextPurpose(r *row) events.Purpose {
	switch {
	case r.finalizer, t.calls > 0 && t.saidNothing:
		return events.PurposeFinalizer
	case t.calls == 0:
		return events.PurposeRetry
	default:
		return events.PurposeContinue
	}
}

func (t *translation) endResponse(e events.Event) string {
	t.responses++
	e.Type, e.Attempt, e.Response = events.ResponseEnded, t.attempt(), "r"+strconv.Itoa(t.responses)
	t.replied = false
	t.emit(e)
	return e.Response
}

func (t *translation) response(r *row, later []*row) {
	if t.child != "" {
		return // A yield aborts the model loop, and that can leave a row.
	}
	if !t.running {
		t.startAttempt(t.nextPurpose(r), r.model)
	}
	e := events.Event{Stop: r.stop, Text: r.text, Usage: r.usage}
	if r.stop == events.StopToolUse || len(r.calls) > 0 {
		e.Calls = new(len(r.calls))
	}
	response := t.endResponse(e)
	for i := range r.calls {
		t.startCall(&r.calls[i], response, later)
	}

	steered := len(later) > 0 && later[0].kind == rowInput
	again := slices.ContainsFunc(later, isResponse)
	switch {
	case r.stop == events.StopToolUse, r.stop == events.StopStop && steered:
	case r.aborted && !again && !t.timedOut(r):
		t.abort()
	case r.stop == events.StopError:
		t.fail(events.Event{Status: events.StatusError, Error: r.failure, WillRetry: again})
	default:
		t.endAttempt(events.Event{Status: events.StatusOK})
		t.closingText(r.text)
	}
}

func (t *translation) timedOut(r *row) bool {
	failure := strings.ToLower(r.failure)
	return t.run.facts.status == events.StatusTimeout || strings.Contains(failure, "timed out") || strings.Contains(failure, "timeout")
}

// abort ends an attempt that was stopped: by the user, unless the gateway was restarting.
func (t *translation) abort() {
	if !t.run.facts.restarted {
		t.emit(events.Event{Type: events.TurnCancelled, Meta: inferred})
	}
	t.endAttempt(events.Event{Status: events.StatusAborted})
}

func (t *translation) fail(end events.Event) {
	t.saidNothing = false
	if !end.WillRetry {
		end.Meta = events.Provenance{Caveat: caveatNotice}.Meta()
	}
	t.endAttempt(end)
	// Our plugin kept the run going past an unmarked text, and then let that text
	// stand. A final with the same words is not posted: it makes that send the reply.
	if !end.WillRetry && t.endsUnmarked && t.run.facts.cancelled {
		t.emit(events.Event{Type: events.SendStarted, Send: "reply", Final: new(true), Text: t.posted[len(t.posted)-1], Meta: inferred})
	}
}

// emptyStop adds the response that the Codex harness leaves no row for.
func (t *translation) emptyStop() {
	t.endResponse(events.Event{Stop: events.StopStop, Meta: inferred})
	end := events.Event{Status: events.StatusOK}
	if t.worked && !t.lastWasTool {
		end.Meta = events.Provenance{Uncertain: events.FindingDuplicateReply, Caveat: caveatOneResponse}.Meta()
	}
	t.endAttempt(end)
	t.saidNothing = true
}

// closingText adds the post that OpenClaw makes of an attempt's last words, and
// does not record.
func (t *translation) closingText(text string) {
	visible := source.Posted(text)
	t.saidNothing = visible == ""
	if t.saidNothing || t.run.facts.cancelled {
		return
	}
	pressed := t.purpose == events.PurposeFinalizer || strings.HasPrefix(t.run.id, pluginPrefix)
	repeat := slices.Contains(t.posted, projector.Normalize(visible))
	t.modeMatters = t.modeMatters || !pressed && !repeat
	if pressed || t.mode != events.ModeToolOnly && !repeat {
		t.post(visible)
	}
}

func (t *translation) post(text string) {
	t.posted = append(t.posted, projector.Normalize(text))
	t.emit(events.Event{
		Type: events.SendFinished, Send: "post-" + strconv.Itoa(len(t.posted)), Final: new(true), Text: text,
		Status: events.StatusDelivered, Meta: inferred,
	})
}

// mirror takes a copy of a post as the reply if it carries a sub-agent's result.
// Any other is of a call that is reported already, or of a post that is not this turn's.
func (t *translation) mirror(r *row) {
	ours := t.child != "" && r.announces || strings.HasPrefix(t.run.id, announcePrefix) && (r.announces || t.mode == events.ModeToolOnly)
	if ours && len(t.open) == 0 && r.text != "" && !slices.Contains(t.posted, projector.Normalize(r.text)) {
		t.post(r.text)
		t.endWait()
	}
}

func (t *translation) endWait() {
	if t.child != "" {
		t.emit(events.Event{Type: events.WaitEnded, Wait: t.child})
		t.child = ""
	}
}

// finishRun ends an attempt that the rows leave running, if the source can. It
// changes no earlier event, so a later import of the same run only adds to it.
func (t *translation) finishRun() {
	facts := t.run.facts
	if !t.running {
		return
	}
	if facts.status == "" {
		if exported := t.request.session.exported; !exported.IsZero() {
			t.now = exported
			t.emit(events.Event{Type: events.Tick, Meta: events.Provenance{Caveat: caveatNoEnd}.Meta()})
		}
		return
	}
	t.now = facts.ended
	t.abandonSends()
	ofCodex := len(t.run.rows) == 0 || slices.ContainsFunc(t.run.rows, func(r *row) bool { return r.ofCodex })
	switch {
	case facts.status == events.StatusAborted:
		t.abort()
	case facts.status != events.StatusOK:
		t.fail(events.Event{Status: facts.status})
	case ofCodex:
		t.emptyStop()
	default:
		t.endAfterCalls()
	}
}

// endAfterCalls ends an attempt whose model was not asked again after its calls.
func (t *translation) endAfterCalls() {
	p := events.Provenance{Inferred: t.replied}
	if t.endsUnmarked {
		p.Uncertain, p.Caveat = events.FindingEarlyRelease, caveatOmittedFinal
	}
	e := events.Event{Status: events.StatusOK}
	if p != (events.Provenance{}) {
		e.Meta = p.Meta()
	}
	t.endAttempt(e)
}
