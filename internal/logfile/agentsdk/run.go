package agentsdk

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/chattool"
	"github.com/turnkeeper/turnkeeper/internal/loose"
)

// run is what one agent does for one prompt.
type run struct {
	session, id, promptID string
	started, last         time.Time

	// owed is set if a person's message started it, and local if that was a
	// command, which need not call the model. A child is a sub-agent's.
	owed, local, child bool
	// interactive is set if that person sat at a terminal, and so saw it stop.
	interactive bool
	inStream    bool

	responses []*response
	calls     map[string]*call
	// next gathers what the model will have been given by its next response.
	next news
	// requested is set while a request to the model has no response.
	requested bool

	ending  ending
	failure string
}

// ending is how a run ended.
type ending uint8

const (
	unended     ending = iota
	completed          // the model had no more to do
	interrupted        // a person or the host stopped it
	halted             // the SDK stopped it after a tool, as a hook can ask
	failed
)

// news is what reaches the model between two responses, beside the results of calls.
type news struct {
	inputs int
	tasks  []taskEnd
	// nudged is set if the SDK asked again because the last response was empty.
	nudged bool
	// retried is set if the request failed first, so that its time was not spent writing.
	retried bool
}

// taskEnd is the end of work that went on in the background.
type taskEnd struct {
	id     string
	status events.Status
}

type response struct {
	news
	id, request, model string
	text               string
	stop               events.Stop
	usage              events.Usage
	asked, ended       time.Time
	calls              []*call
}

type call struct {
	id, name string
	message  *chattool.Message // nil for a tool
	result   chattool.Result   // with no status while it is open
	finished time.Time
	task     string // the background task that it started
}

func (r *run) latest() *response {
	if len(r.responses) == 0 {
		return nil
	}
	return r.responses[len(r.responses)-1]
}

// begun reports whether the model was called.
func (r *run) begun() bool { return len(r.responses) > 0 || r.requested }

// working reports whether the SDK has the results of calls yet to give the model.
func (r *run) working() bool {
	last := r.latest()
	return r.ending == unended && last != nil && len(last.calls) > 0
}

// respond adds a response, which has no content yet.
func (r *run) respond(now time.Time) *response {
	s := &response{news: r.next, asked: r.last, ended: now}
	r.responses, r.next, r.requested, r.ending = append(r.responses, s), news{}, false, unended
	return s
}

// responseOf returns the response that a row is part of. Each block of a response
// is a row, and the result of a call can lie between two of them.
func (r *run) responseOf(m *message, request string, now time.Time) *response {
	s := r.latest()
	if s == nil || r.requested || m.ID == "" || s.id != m.ID || s.request != request {
		s = r.respond(now)
		s.id, s.request, s.model = m.ID, request, m.Model
	}
	s.ended, s.usage = now, m.Usage.over(s.usage)
	s.stopFor(m.Stop)
	return s
}

func (s *response) stopFor(reason string) {
	switch reason {
	case "max_tokens", "model_context_window_exceeded":
		s.stop = events.StopLength
	case "refusal":
		s.stop = events.StopRefusal
	case "end_turn", "stop_sequence":
		s.stop = events.StopStop
	case "tool_use", "pause_turn":
		s.stop = events.StopToolUse
	}
}

// noContent is what older releases record in place of an empty response.
const noContent = "(no content)"

func (s *response) say(text string) {
	if text != "" && text != noContent {
		s.text = events.Clip(strings.TrimSpace(s.text+"\n\n"+text), events.MaxTextBytes)
	}
}

// The SDK's own tools that do not count as work.
const (
	userMessageTool = "SendUserMessage"
	// outputTool takes the answer of a run that was asked for one in JSON.
	outputTool = "StructuredOutput"
)

func (r *run) addCall(s *response, b *block, messageTool string) {
	id := clipID(b.ID)
	if id == "" || r.calls[id] != nil {
		return
	}
	c := &call{id: id, name: b.Name}
	if chattool.Is(b.Name, messageTool) || b.Name == userMessageTool {
		c.message = chattool.Read(b.Input)
	} else if b.Name == outputTool {
		s.text = events.Clip(strings.ToValidUTF8(string(b.Input), ""), events.MaxTextBytes)
	}
	r.calls[id], s.calls = c, append(s.calls, c)
}

// finish takes the result of a call, and the details that the SDK keeps beside it.
func (c *call) finish(b *block, details loose.Value, now time.Time) {
	c.finished = now
	rejected := b.IsError && strings.HasPrefix(strings.Join(b.Content.Texts(), ""), rejectionText)
	switch {
	case c.message != nil && rejected:
		c.result.Status = events.StatusUnknown // An interrupt words it so, even half way.
	case c.message != nil && b.IsError:
		c.result.Status = events.StatusFailed
	case c.message != nil:
		c.result = chattool.Verdict(events.StatusDelivered, b.Content.Texts()...)
	case rejected:
		c.result.Status = events.StatusDeclined
	case b.IsError:
		c.result.Status = events.StatusError
	default:
		c.task, c.result.Status = backgroundTask(details), events.StatusOK
		if c.task != "" {
			c.result.Status = events.StatusBackground
		}
	}
}

// backgroundTask returns the id of the work that a call left running, if any.
func backgroundTask(details loose.Value) string {
	var d struct {
		Command string `json:"backgroundTaskId"`
		Async   bool   `json:"isAsync"`
		Agent   string `json:"agentId"`
	}
	// Details hold whole files, so most are not parsed.
	mentioned := bytes.Contains(details, []byte(`"backgroundTaskId"`)) || bytes.Contains(details, []byte(`"isAsync"`))
	if !mentioned || !details.Object(&d) || !d.Async {
		return d.Command
	}
	return cmp.Or(d.Command, d.Agent)
}

// conclude decides how a run ended whose rows do not say. MovedOn is true if
// another prompt follows it, and false if the file may still grow.
func (r *run) conclude(movedOn bool) {
	last := r.latest()
	switch {
	case r.ending != unended:
	case last != nil && last.stop == events.StopError:
		r.ending = failed
	case r.next.nudged && r.requested:
		r.ending = completed // The SDK asks again only once, and an empty response leaves no row.
	case last != nil && !r.requested && !r.next.nudged && last.isAnswer(movedOn):
		r.ending = completed
	case !movedOn:
	case !r.owed, r.child, r.interactive && (last == nil || last.awaitsUser()), last != nil && last.wasRejected():
		r.ending = interrupted
	default:
		r.ending, r.failure = failed, "the session went on to another prompt before this one was answered"
	}
}

// isAnswer reports whether the SDK would stop after this response. Older releases
// write a block before they know why the response will stop.
func (s *response) isAnswer(movedOn bool) bool {
	if len(s.calls) > 0 {
		return s.givesOutput()
	}
	return s.stop != events.StopToolUse && (s.stop != "" || s.text != "" || movedOn)
}

func (s *response) givesOutput() bool {
	c := s.calls[len(s.calls)-1]
	return c.name == outputTool && c.result.Status == events.StatusOK
}

// awaitsUser reports whether the response may have been held up by a question or
// a request for permission, which its reader left unanswered.
func (s *response) awaitsUser() bool {
	return len(s.calls) == 0 || s.calls[len(s.calls)-1].result.Status == ""
}

func (s *response) wasRejected() bool {
	return len(s.calls) > 0 && s.calls[len(s.calls)-1].result.Status == events.StatusDeclined
}
