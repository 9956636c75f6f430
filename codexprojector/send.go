package codexprojector

import (
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/chattool"
	"github.com/turnkeeper/turnkeeper/internal/loose"
)

// sendOf reads a call as a send, and returns nil if it is any other tool.
func (t *turn) sendOf(name string, arguments loose.Value) *chattool.Message {
	if !chattool.Is(name, t.tracker.options.MessageTool) {
		return nil
	}
	return chattool.Read(arguments)
}

// finishSend reports a send's first result, or resolves one that was unknown.
func (t *turn) finishSend(c *call, r chattool.Result) {
	// A host's reply has no time of its own; the item that follows it has.
	c.finishedAt = t.tracker.now
	if c.resolved() || c.status == r.Status {
		return
	}
	c.status = r.Status
	t.emit(&events.Event{Type: events.SendFinished, Attempt: attemptID, Send: c.id, Status: r.Status, Receipt: r.Receipt})
	if r.Status == events.StatusDelivered && !t.ended {
		t.told.Add(c.send)
	}
	c.send.Text = ""
}

// inferReply reports the closing text as posted by the host, unless the user
// already has those words.
func (t *turn) inferReply(closing string) {
	options := &t.tracker.options
	if options.Posted == nil || options.Mode == events.ModeToolOnly || t.private() {
		return
	}
	if post := t.told.Closing("closing-text", options.Posted(closing)); post != nil {
		t.emit(post)
	}
}

// unsure is the provenance of an ending that looks like trailing progress, where
// a call that would have made that progress stale need not show.
var unsure = events.Provenance{
	Uncertain: events.FindingStaleProgress,
	Caveat:    "It is unsure whether the last message was up to date: a call beside it may have failed or run unseen.",
}

// endsUnsure reports whether only the lack of evidence makes a turn's last
// message pass for its reply.
func (t *turn) endsUnsure(closing string) bool {
	last := t.lastCall
	if closing != "" || t.told.Answered || last == nil || last.status != events.StatusDelivered {
		return false
	}
	return !t.listsCalls() || t.hiddenCalls
}
