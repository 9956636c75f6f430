package openclaw

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// rowKind is what a message row tells.
type rowKind int

const (
	rowUnknown  rowKind = iota
	rowIgnored          // OpenClaw wrote it for its own use
	rowInput            // a message that starts or joins a run
	rowResponse         // the model's
	rowResult           // a tool's
	rowNested           // a call that another call made, with its result
	rowMirror           // OpenClaw's copy of a post
)

// ownRoles are those of the messages that OpenClaw writes for its own use.
var ownRoles = []string{"system", "custom", "bashexecution", "branchsummary", "compactionsummary"}

// row is what the translation needs of one message.
type row struct {
	id   string
	time time.Time
	kind rowKind
	run  string

	// print is the same for a row and its copy.
	print uint64

	input *input

	// A response. A mirror has only text, and a nested row one call.
	stop    events.Stop
	aborted bool
	model   string
	text    string
	failure string
	usage   events.Usage
	calls   []call
	// ofCodex marks a copy of Codex's history, which has a row for each call and
	// none for an empty stop.
	ofCodex   bool
	finalizer bool
	// announces marks the mirror of a sub-agent's result.
	announces bool

	result result
}

// input is what a user row says about the run that answers it.
type input struct {
	// steers is true if the message joined a run that was going.
	steers bool
	// internal is true if no person wrote it.
	internal     bool
	interSession bool
	// described is true if OpenClaw's own notes on the message were stored. The
	// next two are then certain.
	described, mentioned, toolOnly bool
}

// message is a row as OpenClaw writes it.
type message struct {
	Role         string `json:"role"`
	CustomType   string `json:"customType"`
	Content      raw    `json:"content"`
	Timestamp    raw    `json:"timestamp"`
	Model        string `json:"model"`
	StopReason   string `json:"stopReason"`
	ErrorMessage string `json:"errorMessage"`
	Key          string `json:"idempotencyKey"`
	Usage        struct {
		Input      float64 `json:"input"`
		Output     float64 `json:"output"`
		CacheRead  float64 `json:"cacheRead"`
		CacheWrite float64 `json:"cacheWrite"`
	} `json:"usage"`
	ToolCallID string `json:"toolCallId"`
	ToolName   string `json:"toolName"`
	IsError    bool   `json:"isError"`
	Details    raw    `json:"details"`
	Provenance struct {
		Kind string `json:"kind"`
	} `json:"provenance"`
	OpenClaw struct {
		RunID     string `json:"runId"`
		Steer     string `json:"steerTargetRunId"`
		Identity  string `json:"mirrorIdentity"`
		Origin    string `json:"mirrorOrigin"`
		Prompt    string `json:"upstreamUserText"`
		ReplyTo   raw    `json:"replyToId"`
		Transport struct {
			ReplyTo raw `json:"replyToId"`
		} `json:"transport"`
	} `json:"__openclaw"`
}

// block is one part of a message's content.
type block struct {
	Type      string `json:"type"`
	Text      string `json:"text"`
	Signature string `json:"textSignature"`
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments raw    `json:"arguments"`
}

func parseRow(id string, stamp raw, m *message) (*row, error) {
	at, err := parseTime(stamp)
	if err != nil {
		return nil, err
	}
	r := &row{id: clipID(id), time: at, run: m.OpenClaw.RunID, ofCodex: m.OpenClaw.Origin == "codex-app-server"}
	switch role := fold(m.Role); {
	case m.CustomType == "openclaw.nested-tool.v1":
		r.readNested(m.Details)
	case slices.Contains(ownRoles, role), m.Model == "gateway-injected":
		r.kind = rowIgnored
	case role == "user":
		r.readInput(m)
	case role == "toolresult":
		r.kind, r.result = rowResult, parseResult(m.ToolCallID, m.ToolName, m.IsError, m.Details)
	case role == "assistant":
		err = r.readResponse(m)
	}
	return r, err
}

// mention matches how most chats write a mention.
var mention = regexp.MustCompile(`(^|\W)@\w`)

func (r *row) readInput(m *message) {
	prompt, kind := m.OpenClaw.Prompt, m.Provenance.Kind
	start := m.Content[:min(len(m.Content), 64)]
	r.kind, r.run = rowInput, cmp.Or(m.OpenClaw.Steer, r.run)
	r.input = &input{
		steers:       m.OpenClaw.Steer != "",
		internal:     kind != "" && kind != "external_user" || strings.Contains(string(start), `"[OpenClaw heartbeat poll]`),
		interSession: kind == "inter_session",
		described:    strings.Contains(prompt, `{"chat_id":`),
		toolOnly:     strings.Contains(prompt, "\nDelivery: Final assistant text is not automatically delivered"),
	}
	if r.input.described {
		r.input.mentioned = strings.Contains(prompt, `"was_mentioned":true`)
	} else {
		r.input.mentioned = m.OpenClaw.ReplyTo != nil || m.OpenClaw.Transport.ReplyTo != nil ||
			slices.Contains(m.Content, '@') && mention.Match(m.Content)
	}
}

func (r *row) readResponse(m *message) error {
	reason := fold(m.StopReason)
	r.kind, r.model, r.failure = rowResponse, clipID(m.Model), events.Clip(m.ErrorMessage, events.MaxTextBytes)
	r.stop, r.aborted = cmp.Or(stops[reason], events.StopStop), reason == "aborted"
	r.finalizer = strings.HasPrefix(m.OpenClaw.Identity, "settled-finalizer:")
	r.usage = events.Usage{
		InputTokens:  tokens(m.Usage.Input + m.Usage.CacheRead + m.Usage.CacheWrite),
		OutputTokens: tokens(m.Usage.Output),
	}
	if m.Model == "delivery-mirror" {
		r.kind, r.announces = rowMirror, strings.HasPrefix(m.Key, announcePrefix)
		if strings.HasSuffix(m.Key, ":settled-finalization-fallback") {
			r.kind = rowIgnored // It is there whether or not anything was posted.
		}
	}

	blocks, err := parseContent(m.Content)
	if err != nil {
		return fmt.Errorf("read the message's content: %w", err)
	}
	var texts []string
	for _, b := range blocks {
		switch {
		case b.Type == "text" && !isCommentary(b.Signature):
			texts = append(texts, b.Text)
		case b.Type == "toolCall" && r.stop != events.StopError: // A broken response's calls never run.
			r.calls = append(r.calls, parseCall(b.ID, b.Name, b.Arguments))
		}
	}
	if r.stop == events.StopStop && len(r.calls) > 0 {
		r.stop = events.StopToolUse // Some providers say stop, and OpenClaw runs the calls all the same.
	}
	if r.stop != events.StopToolUse {
		r.text = events.Clip(strings.Join(texts, "\n"), events.MaxTextBytes)
	}
	return nil
}

// readNested keeps only calls of the message tool. The others are part of their parent's work.
func (r *row) readNested(details raw) {
	var nested struct {
		Run     string `json:"runId"`
		Parent  string `json:"parentToolCallId"`
		Name    string `json:"toolName"`
		Input   raw    `json:"input"`
		IsError bool   `json:"isError"`
		Result  struct {
			Details raw `json:"details"`
		} `json:"result"`
	}
	r.kind = rowIgnored
	if decode(details, &nested) == nil && isMessageTool(nested.Name) {
		r.kind, r.run, r.calls = rowNested, nested.Run, []call{parseCall("", nested.Name, nested.Input)}
		r.result = parseResult(nested.Parent, nested.Name, nested.IsError, nested.Result.Details)
	}
}

var stops = map[string]events.Stop{
	"tooluse": events.StopToolUse,
	"length":  events.StopLength,
	"error":   events.StopError,
	"aborted": events.StopError,
}

func parseContent(content raw) (blocks []block, err error) {
	switch {
	case len(content) == 0:
	case content.kind() == '"':
		blocks = []block{{Type: "text"}}
		err = decode(content, &blocks[0].Text)
	default:
		err = decode(content, &blocks)
	}
	return blocks, err
}

// isCommentary reports whether the provider marked a text as said in passing.
func isCommentary(signature string) bool {
	var s struct {
		Phase string `json:"phase"`
	}
	return signature != "" && decode([]byte(signature), &s) == nil && s.Phase == "commentary"
}

func fold(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

func tokens(n float64) int { return int(min(max(n, 0), 1e9)) }

func clipID(id string) string { return events.Clip(id, events.MaxIDBytes) }
