package codexprojector

import (
	"strings"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/loose"
)

// Wire translates the messages of one app-server connection, or of several
// that follow each other. A session is a thread, and a turn has one attempt.
type Wire struct {
	tracker
	message wireMessage
	// Each side numbers its own requests, so one id can be in both.
	fromHost, fromCodex *simplelru.LRU[string, *request]
	// seesHost is set once a request of the host's has shown that both sides are here.
	seesHost bool
}

// wireMessage holds all that is read of any message.
type wireMessage struct {
	Method    string      `json:"method"`
	ID        loose.Value `json:"id"`
	EmittedAt loose.Value `json:"emittedAtMs"`
	Params    wireParams  `json:"params"`
	Result    wireResult  `json:"result"`
	Error     loose.Value `json:"error"`
}

type wireParams struct {
	ThreadID string     `json:"threadId"`
	TurnID   string     `json:"turnId"`
	Thread   wireThread `json:"thread"`
	Turn     struct {
		ID     string `json:"id"`
		RootID string `json:"rootTurnId"`
		Status string `json:"status"`
		Error  struct {
			Message string `json:"message"`
		} `json:"error"`
	} `json:"turn"`
	// Item is a thread item or a raw one; the method says which.
	Item struct {
		itemJSON
		CallID string      `json:"call_id"`
		Name   string      `json:"name"`
		Role   string      `json:"role"`
		Input  loose.Value `json:"input"`
		Output loose.Value `json:"output"`
	} `json:"item"`
	TokenUsage struct {
		Total struct {
			Tokens loose.Value `json:"totalTokens"`
		} `json:"total"`
		Last struct {
			Input  loose.Value `json:"inputTokens"`
			Output loose.Value `json:"outputTokens"`
		} `json:"last"`
	} `json:"tokenUsage"`

	Goal struct {
		Status string `json:"status"`
	} `json:"goal"`

	ToolOutput     loose.Value `json:"toolOutput"`
	Model          string      `json:"model"`
	ExpectedTurnID string      `json:"expectedTurnId"`
	RequestID      loose.Value `json:"requestId"`
	CallID         string      `json:"callId"`
	Tool           string      `json:"tool"`
	Arguments      loose.Value `json:"arguments"`
}

type wireThread struct {
	ID     string      `json:"id"`
	Parent string      `json:"parentThreadId"`
	Model  string      `json:"model"`
	Source loose.Value `json:"source"`
}

// NewWire returns a translator for app-server messages.
func NewWire(o Options) *Wire {
	return &Wire{tracker: newTracker(o), fromHost: newRecent[string, *request](), fromCodex: newRecent[string, *request]()}
}

// Translate takes the next message, from either side, and returns the events
// that it causes. The slice is valid until the next call; the events are the
// caller's. A line that is not a JSON object is an error and changes nothing.
func (w *Wire) Translate(line []byte) ([]*events.Event, error) {
	m := &w.message
	defer func() { *m = wireMessage{} }()
	if err := loose.Decode(line, m); err != nil {
		return nil, err
	}
	w.now = m.EmittedAt.TimeOr(w.now)
	switch {
	case m.Method == "":
		w.reply(m)
	case m.ID.Present():
		w.request(m)
	default:
		w.notification(m.Method, &m.Params)
	}
	return w.take(), nil
}

// Disconnect tells the translator that Codex has gone, and returns the events
// that end each running turn's attempt with an error.
func (w *Wire) Disconnect() []*events.Event {
	w.disconnect()
	return w.take()
}

func (w *Wire) disconnect() {
	for _, t := range w.runningTurns() {
		t.abandon()
	}
	w.fromHost.Purge()
	w.fromCodex.Purge()
}

func (w *Wire) notification(method string, p *wireParams) {
	switch method {
	case "thread/started":
		w.describe(&p.Thread)
	case "turn/started":
		w.turnStarted(p)
	case "thread/goal/updated", "thread/goal/cleared":
		w.thread(p.ThreadID).goal = p.Goal.Status == "active"
	case "turn/completed":
		w.turnCompleted(p)
	case "item/started", "item/completed":
		if t := w.turnOf(p); t != nil {
			t.item(t.readItem(&p.Item.itemJSON, method == "item/completed", w.now))
		} else if p.Item.Type == "agentMessage" && method == "item/completed" {
			w.unplaced++
		}
	case "rawResponseItem/completed":
		if t, j := w.find(p.ThreadID, p.TurnID), &p.Item; t != nil {
			t.source.Evidence = EvidenceRaw
			t.raw(&rawJSON{
				Type: j.Type, ID: j.ID, CallID: j.CallID, Name: j.Name, Role: j.Role,
				Arguments: j.Arguments, Input: j.Input, Output: j.Output,
			})
		}
	case "thread/tokenUsage/updated":
		u := &p.TokenUsage
		usage := w.thread(p.ThreadID).meter(u.Total.Tokens.Number(), usageOf(u.Last.Input, u.Last.Output))
		if t := w.find(p.ThreadID, p.TurnID); t != nil {
			t.boundary(usage)
		}
	case "account/rateLimits/updated":
		w.rateLimits()
	case "serverRequest/resolved":
		w.resolved(string(p.RequestID))
	default:
		if t := w.find(p.ThreadID, p.TurnID); t != nil && !t.ended {
			progress(t, method)
		}
	}
}

// turnStarted reports a turn at once if the host asked for it. Otherwise its
// first item will show whether a person waits for it.
func (w *Wire) turnStarted(p *wireParams) {
	if review := w.inReview(p.ThreadID); review != nil && review.takesReviewer() {
		return
	}
	t := w.start(p.ThreadID, p.Turn.ID, p.Turn.RootID)
	switch {
	case t == nil:
	case t.asked || t.private():
		t.open()
	default:
		t.showsInput = w.seesHost || t.thread.goal
	}
}

// progress handles the notifications that matter only while their turn runs.
func progress(t *turn, method string) {
	switch {
	case method == "turn/plan/updated":
		t.planUpdated()
	case method == "error" && !t.compacting:
		t.cut()
	case strings.HasSuffix(method, "Delta"), strings.HasSuffix(method, "/delta"), strings.HasSuffix(method, "/progress"):
		t.activity(t.tracker.now)
	}
}

// turnOf returns the turn that an item names. One whose start was not seen is
// joined where it stands, unless its thread has moved on to another.
func (w *Wire) turnOf(p *wireParams) *turn {
	if t := w.find(p.ThreadID, p.TurnID); t != nil || w.running[clipID(p.ThreadID)] != nil {
		return t
	}
	return w.start(p.ThreadID, p.TurnID, "")
}

func (w *Wire) turnCompleted(p *wireParams) {
	switch t := w.find(p.ThreadID, p.Turn.ID); {
	case t == nil || t.ended:
	case p.Turn.Status == "interrupted":
		t.interrupt()
	case p.Turn.Status == "failed":
		t.fail(p.Turn.Error.Message)
	default:
		t.complete()
	}
}

// rateLimits stands in for the boundary of a provider that sends no usage. It
// names no thread, so it counts only while there is no doubt whose it is.
func (w *Wire) rateLimits() {
	if len(w.running) != 1 {
		return
	}
	for _, t := range w.running {
		if !t.thread.metered {
			t.boundary(events.Usage{})
		}
	}
}

func (w *Wire) describe(j *wireThread) {
	if j.ID == "" {
		return
	}
	th := w.thread(j.ID)
	th.child = j.Parent != "" || isSubAgent(j.Source)
	if j.Model != "" {
		th.model = j.Model
	}
}
