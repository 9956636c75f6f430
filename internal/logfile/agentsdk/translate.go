package agentsdk

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/chattool"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
	"github.com/turnkeeper/turnkeeper/internal/loose"
)

// Bounds on what is remembered.
const (
	maxRuns  = 1024 // of different sessions and agents at once
	maxTasks = 1024
	maxRows  = 1 << 15
)

// steerWindow is how soon after a row a prompt joins that row's run. One that
// comes later found the run dead.
const steerWindow = 2 * time.Second

// lane is where one run follows another: a session file or a session of a
// stream, and the agent within it.
type lane struct{ session, agent string }

// translator sorts rows into runs, and reports each run when it is over.
type translator struct {
	reporter
	row  row
	now  time.Time
	runs *simplelru.LRU[lane, *run]
	// rows are the latest ids, since a resumed session can write its history again.
	rows    *simplelru.LRU[string, struct{}]
	unnamed int
}

func newTranslator(o source.Options) *translator {
	o.MessageTool = cmp.Or(o.MessageTool, chattool.DefaultName)
	t := &translator{reporter: reporter{options: o}}
	// They refuse only a size below 1.
	t.runs, _ = simplelru.NewLRU(maxRuns, func(_ lane, r *run) { t.report(r) })
	t.rows, _ = simplelru.NewLRU[string, struct{}](maxRows, nil)
	t.tasks, _ = simplelru.NewLRU[string, task](maxTasks, nil)
	return t
}

// Translate implements source.Translator.
func (t *translator) Translate(line []byte) ([]*events.Event, error) {
	r := &t.row
	defer func() { *r = row{} }()
	if err := loose.Decode(line, r); err != nil {
		return nil, err
	}
	stamp := r.Timestamp
	if !stamp.Present() {
		stamp = r.WrittenAt
	}
	if stamp.Present() && r.takesPart() {
		now, err := events.ParseTime(strings.Trim(string(stamp), `"`))
		if err != nil {
			return nil, fmt.Errorf("timestamp: %w", err)
		}
		t.now = now
	}
	if r.takesPart() && !t.repeats(r) {
		t.add(r)
	}
	return t.take(), nil
}

// Flush implements source.Translator.
func (t *translator) Flush() []*events.Event {
	for t.runs.Len() > 0 {
		t.runs.RemoveOldest()
	}
	return t.take()
}

// Unplaced implements source.Translator. A response with no prompt gets a turn of its own.
func (*translator) Unplaced() int { return 0 }

func (r *row) takesPart() bool {
	switch r.Type {
	case "user", "assistant", "system", "attachment", "api-request", "stream_event", "result":
		return true
	default:
		return false
	}
}

func (t *translator) repeats(r *row) bool {
	if r.UUID == "" || r.Type != "user" && r.Type != "assistant" {
		return false
	}
	seen := t.rows.Contains(r.UUID)
	t.rows.Add(r.UUID, struct{}{})
	return seen
}

func (r *row) lane() lane {
	switch {
	case r.inStream():
		return lane{r.StreamSession, r.ParentCall}
	case r.Sidechain:
		return lane{agent: cmp.Or(r.Agent, "sidechain")}
	default:
		return lane{}
	}
}

func (t *translator) add(r *row) {
	current, _ := t.runs.Get(r.lane())
	switch {
	case r.Type == "user":
		current = t.user(r, current)
	case r.Type == "assistant":
		current = t.assistant(r, current)
	case r.inStream():
		current = t.streamRow(r, current)
	case current != nil:
		t.fileRow(r, current)
		return // Such rows are written long after a run too.
	}
	if current != nil && t.now.After(current.last) {
		current.last = t.now
	}
}

// start begins a run in a row's lane, after the one that was there.
func (t *translator) start(r *row, previous *run) *run {
	next := &run{
		session: cmp.Or(clipID(r.session()), "session"), id: clipID(r.UUID), promptID: r.PromptID,
		started: t.now, last: t.now, calls: map[string]*call{},
		child: r.lane().agent != "", inStream: r.inStream(), interactive: !r.inStream() && !strings.HasPrefix(r.Entrypoint, "sdk"),
	}
	if next.id == "" {
		t.unnamed++
		next.id = "turn-" + strconv.Itoa(t.unnamed)
	}
	if previous != nil {
		if previous.begun() || previous.owed && !previous.local && !previous.inStream && !t.soonAfter(previous, r) {
			previous.conclude(previous.session == next.session)
			t.report(previous)
		} else {
			// The model gets both prompts at once.
			next.next, next.owed = previous.next, previous.owed && !previous.local
		}
	}
	t.runs.Add(r.lane(), next)
	return next
}

// soonAfter reports whether a row was written as part of what a run was doing.
func (t *translator) soonAfter(current *run, r *row) bool {
	return t.now.Sub(current.last) <= steerWindow && (r.PromptID == current.promptID || !current.begun())
}

func (t *translator) user(r *row, current *run) *run {
	results := false
	for i := range r.Message.Content {
		if b := &r.Message.Content[i]; b.Type == "tool_result" {
			results = true
			t.toolResult(r, b, current)
		}
	}
	if results {
		return current
	}
	text := r.Message.Content.text()
	switch {
	case strings.HasPrefix(text, interruptText):
		if current != nil && (current.ending == unended || current.ending == halted) {
			current.ending = interrupted
		}
		return current
	case strings.HasPrefix(text, nudgeText):
		if current != nil {
			current.nudge(t.now)
		}
		return current
	case r.CompactSummary || r.Synthetic:
		return nil
	case r.inStream():
		// The stream shows a prompt only on request, and after the run has begun.
		if current != nil && current.working() && !hasAnyPrefix(text, localTexts) {
			current.next.addMessage(text)
		}
		return current
	default:
		return t.prompt(r, text, current)
	}
}

func (t *translator) toolResult(r *row, b *block, current *run) {
	if current == nil {
		return
	}
	c := current.calls[clipID(b.Call)]
	if c == nil || c.result.Status != "" {
		return
	}
	details := r.FileResult
	if r.inStream() {
		details = r.StreamResult
	}
	c.finish(b, details, t.now)
	// The stream leaves out a sub-agent's answer, which is this result.
	childLane := lane{r.StreamSession, c.id}
	if child, ok := t.runs.Peek(childLane); ok && r.inStream() && c.task == "" {
		child.ending = cmp.Or(child.ending, completed)
		t.runs.Remove(childLane)
	}
}

// prompt takes a user row of a session file that may start a run.
func (t *translator) prompt(r *row, text string, current *run) *run {
	local := hasAnyPrefix(text, localTexts)
	fromPerson := !r.Meta && r.Origin.Kind == "" && !hasAnyPrefix(text, machineTexts) || r.Origin.Kind == "human" || r.Origin.Kind == "channel"
	working := current != nil && current.working() && current.session == r.session()
	switch {
	case r.Meta && r.Origin.Kind == "" && (current == nil || r.PromptID == "" || r.PromptID == current.promptID), working && (local || r.Meta):
		return nil // It adds to a prompt or a result.
	case working && !current.requested && t.soonAfter(current, r):
		current.next.addMessage(text)
		return current
	}
	next := t.start(r, current)
	next.owed, next.local = next.owed || fromPerson, local && !next.owed
	if !fromPerson {
		next.next.addTasks(text)
	}
	return next
}

// addMessage notes a message that joins a run under way.
func (n *news) addMessage(text string) {
	if hasAnyPrefix(text, machineTexts) {
		n.addTasks(text)
	} else {
		n.inputs++
	}
}

func (n *news) addTasks(text string) {
	for _, notification := range strings.Split(text, notificationText)[1:] {
		n.endTask(element(notification, "task-id"), element(notification, "status"))
	}
}

func (n *news) endTask(id, status string) {
	switch status {
	case "completed":
		n.tasks = append(n.tasks, taskEnd{id, events.StatusOK})
	case "failed", "killed", "stopped":
		n.tasks = append(n.tasks, taskEnd{id, events.StatusError})
	}
}

// nudge notes that the SDK asks again after an empty response, which may have left no row.
func (r *run) nudge(now time.Time) {
	if last := r.latest(); last == nil || r.requested || len(last.calls) > 0 || last.text != "" {
		r.respond(now)
	}
	r.next.nudged = true
}

// syntheticModel is the model of the assistant rows that the SDK itself writes.
const syntheticModel = "<synthetic>"

func (t *translator) assistant(r *row, current *run) *run {
	m, isError := &r.Message, r.FileError || r.inStream() && r.StreamError.Present()
	if m.Model == syntheticModel && !isError {
		return nil
	}
	current = t.running(r, current)
	s := current.responseOf(m, r.RequestID, t.now)
	if isError {
		s.stop, s.model, current.failure = events.StopError, "", m.Content.text()
		return current
	}
	s.say(m.Content.text())
	for i := range m.Content {
		if b := &m.Content[i]; b.Type == "tool_use" {
			current.addCall(s, b, t.options.MessageTool)
		}
	}
	return current
}

// running returns the run that a row of model output belongs to. A session file
// that shows no prompt for it began half way, so nobody is known to wait.
func (t *translator) running(r *row, current *run) *run {
	if current == nil {
		current = t.start(r, nil)
		current.owed = r.inStream()
	}
	return current
}

// fileRow takes the rows of a session file that are no messages.
func (t *translator) fileRow(r *row, current *run) {
	switch cmp.Or(r.Attachment.Type, r.Subtype, r.Type) {
	case "api-request":
		// Other sources ask for a title, a summary or a suggestion.
		if r.QuerySource == "sdk" || strings.HasPrefix(r.QuerySource, "repl_main_thread") {
			current.requested = true
		}
	case "api_error":
		current.next.retried = true
	case "queued_command":
		current.next.addMessage(strings.TrimSpace(strings.Join(r.Attachment.Prompt.Texts(), "")))
	case "stop_hook_summary", "turn_duration":
		if last := current.latest(); current.ending == unended && current.begun() && (last == nil || last.stop != events.StopError) {
			current.ending = completed
		}
	case "hook_stopped_continuation":
		current.ending = halted
	case "max_turns_reached":
		current.ending, current.failure = failed, "the run reached its limit of model calls"
	}
}
