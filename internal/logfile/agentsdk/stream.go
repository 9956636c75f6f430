package agentsdk

import (
	"cmp"
	"strings"
)

// streamRow takes the rows of the stream that are no messages. The stream has no
// prompts: a run begins with an init row, and ends with a result.
func (t *translator) streamRow(r *row, current *run) *run {
	switch {
	case r.Type == "result":
		t.result(r, t.running(r, current))
		return nil
	case r.Type == "stream_event":
		return t.streamEvent(r, current)
	case r.Subtype == "init":
		next := t.start(r, current)
		next.owed = true
		return next
	case r.Subtype == "task_notification":
		current = t.running(r, current)
		current.next.endTask(r.TaskID, r.Status)
		return current
	case r.Subtype == "api_retry" && current != nil:
		current.next.retried = true
	}
	return nil
}

// streamEvent reads the partial messages, which alone show an empty response and
// why a response stopped.
func (t *translator) streamEvent(r *row, current *run) *run {
	e := &r.Event
	switch {
	case e.Type == "message_start":
		current = t.running(r, current)
		current.requested = true
		current.responseOf(&e.Message, "", t.now)
	case e.Type == "message_delta" && current != nil && current.latest() != nil:
		s := current.latest()
		s.stopFor(e.Delta.Stop)
		s.usage = e.Usage.over(s.usage)
	}
	return current
}

func (t *translator) result(r *row, current *run) {
	text := strings.TrimSpace(r.Result.Text())
	if kind := r.Origin.Kind; kind != "" && kind != "human" && kind != "channel" {
		current.owed = false
	}
	current.last = t.now
	switch last := current.latest(); {
	case current.ending == interrupted || strings.HasPrefix(r.TerminalReason, "aborted"):
		current.ending = interrupted
	case r.IsError || strings.HasPrefix(r.Subtype, "error"):
		current.ending, current.failure = failed, cmp.Or(text, current.failure, r.Subtype)
	case r.TerminalReason == "hook_stopped":
		current.ending = halted
	case last == nil && r.Requests.Number() == 0:
		current.local = true
	case last == nil:
		current.respond(t.now).say(text) // The result may be all that was kept.
		current.ending = completed
	default:
		current.ending = completed
	}
	// Background work that ended too late for this run starts the next.
	late := current.next.tasks
	t.runs.Remove(r.lane())
	if len(late) > 0 {
		t.running(r, nil).next.tasks = late
	}
}
