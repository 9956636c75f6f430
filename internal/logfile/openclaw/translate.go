package openclaw

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// Runtime is the runtime that every turn from OpenClaw names.
const Runtime = "openclaw"

const (
	caveatOmittedFinal = "The last send left out `final`, which OpenClaw reads as final, so the model may have meant to stop there."
	caveatNotice       = "OpenClaw does not record its error notices, so the user may have been told of this failure."
	caveatNoEnd        = "No end of this run is recorded: it was still going, or the gateway stopped under it."
)

// Events translates the run, with the mode and chat that [Run.Mode] and
// [Run.Chat] gave. An empty mode is read as automatic and stays empty in the
// first event, which is the turn's start.
func (r *Run) Events(mode events.Mode, chat events.Chat) []events.Event {
	t := translation{run: r, mode: mode, now: r.started, open: map[string]*openCall{}}
	start := events.Event{Type: events.TurnStarted, Mode: mode, Chat: chat, Runtime: Runtime}
	if r.sessionKey != "" {
		start.Labels = map[string]string{"session_key": clipID(r.sessionKey)}
	}
	t.emit(start)
	var model string
	if i := slices.IndexFunc(r.rows, isResponse); i >= 0 {
		model = r.rows[i].model
	}
	t.startAttempt(events.PurposeMain, model)

	for i, row := range r.rows {
		t.now = row.time
		switch later := r.rows[i+1:]; row.role {
		case roleUser:
			t.emit(events.Event{Type: events.InputConsumed, Input: cmp.Or(row.id, "input-"+strconv.Itoa(i))})
		case roleAssistant:
			t.response(row, later)
		case roleResult:
			t.result(&row.result, later)
		}
	}
	t.finish()
	return t.out
}

func isResponse(r *row) bool { return r.role == roleAssistant }

// translation is the state of one pass over a run's rows.
type translation struct {
	run  *Run
	mode events.Mode
	now  time.Time
	out  []events.Event

	attempts, responses, calls int
	running                    bool
	purpose                    events.Purpose
	// saidNothing is true if the last clean ending had no visible text.
	saidNothing bool

	// open holds the calls without a result, by OpenClaw's id.
	open map[string]*openCall
	ids  map[string]bool
	// replied is true once OpenClaw took a send of the latest response as the reply.
	replied bool
	// endsUnmarked is true while the last call to finish was a text without final.
	endsUnmarked bool
	posted       []string
}

func (t *translation) emit(e events.Event) {
	e.Session, e.Turn, e.Time = t.run.Key.Session, t.run.Key.Turn, t.now
	t.out = append(t.out, e)
}

func (t *translation) attempt() string { return "a" + strconv.Itoa(t.attempts) }

func (t *translation) startAttempt(purpose events.Purpose, model string) {
	t.attempts++
	t.running, t.purpose, t.ids = true, purpose, map[string]bool{}
	e := events.Event{Type: events.AttemptStarted, Attempt: t.attempt(), Purpose: purpose, Model: model}
	if purpose != events.PurposeMain {
		e.Meta = events.Provenance{Inferred: true}.Meta()
	}
	t.emit(e)
}

func (t *translation) endAttempt(e events.Event) {
	e.Type, e.Attempt, t.running = events.AttemptEnded, t.attempt(), false
	t.emit(e)
}

// nextPurpose tells a finalizer by what came before it, since nothing marks one.
func (t *translation) nextPurpose() events.Purpose {
	switch {
	case t.calls == 0:
		return events.PurposeRetry
	case t.saidNothing:
		return events.PurposeFinalizer
	default:
		return events.PurposeContinue
	}
}

func (t *translation) response(r *row, later []*row) {
	if !t.running {
		t.startAttempt(t.nextPurpose(), r.model)
	}
	t.responses++
	t.replied = false
	e := events.Event{
		Type: events.ResponseEnded, Attempt: t.attempt(), Response: "r" + strconv.Itoa(t.responses),
		Stop: r.stop, Text: r.text, Usage: r.usage,
	}
	if r.stop == events.StopToolUse || len(r.calls) > 0 {
		e.Calls = new(len(r.calls))
	}
	t.emit(e)
	for i := range r.calls {
		t.startCall(&r.calls[i], e.Response, later)
	}

	steered := len(later) > 0 && later[0].role == roleUser
	switch {
	case r.stop == events.StopToolUse, r.stop == events.StopStop && steered:
	case r.aborted:
		t.endAttempt(events.Event{Status: events.StatusAborted, Error: r.failure})
	case r.stop == events.StopError:
		end := events.Event{Status: events.StatusError, Error: r.failure, WillRetry: len(later) > 0}
		if !end.WillRetry {
			end.Meta = events.Provenance{Caveat: caveatNotice}.Meta()
		}
		t.endAttempt(end)
	default:
		t.endAttempt(events.Event{Status: events.StatusOK})
		t.closingText(r.text)
	}
}

// closingText adds the post that OpenClaw makes of an attempt's last words, and
// does not record.
func (t *translation) closingText(text string) {
	class, visible := projector.Classify(text, events.ExpectRequired)
	t.saidNothing = class != projector.Visible
	private := t.mode == events.ModeToolOnly && t.purpose != events.PurposeFinalizer
	if t.saidNothing || private || slices.Contains(t.posted, projector.Normalize(visible)) {
		return
	}
	t.posted = append(t.posted, projector.Normalize(visible))
	t.emit(events.Event{
		Type: events.SendFinished, Send: "post-" + t.attempt(), Final: new(true), Text: visible,
		Status: events.StatusDelivered, Meta: events.Provenance{Inferred: true}.Meta(),
	})
}

// finish ends an attempt that the rows leave running, if the source can. It
// changes no earlier event, so a later import of the same run only adds to it.
func (t *translation) finish() {
	switch facts := t.run.runtime; {
	case !t.running:
	case facts.status != "":
		t.now = facts.ended
		t.abandonSends()
		t.endAfterCalls(facts.status)
	case !t.run.exported.IsZero():
		t.now = t.run.exported
		t.emit(events.Event{Type: events.Tick, Meta: events.Provenance{Caveat: caveatNoEnd}.Meta()})
	}
}

// endAfterCalls ends an attempt whose model was not asked again after its calls.
func (t *translation) endAfterCalls(status events.Status) {
	p := events.Provenance{Inferred: t.replied}
	if t.endsUnmarked && status == events.StatusOK {
		p.Uncertain, p.Caveat = events.FindingEarlyRelease, caveatOmittedFinal
	}
	e := events.Event{Status: status}
	if p != (events.Provenance{}) {
		e.Meta = p.Meta()
	}
	t.endAttempt(e)
}
