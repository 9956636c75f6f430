package openclaw

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
)

// The roles of a message row, folded.
const (
	roleUser      = "user"
	roleAssistant = "assistant"
	roleResult    = "toolresult"
)

// ownRoles are those of the messages that OpenClaw writes for its own use.
var ownRoles = []string{"system", "custom", "bashexecution", "branchsummary", "compactionsummary"}

// row is what the translation needs of one message. Tool output, which is most
// of a transcript, is not kept.
type row struct {
	id   string
	time time.Time
	role string
	run  string

	// An assistant row.
	stop    events.Stop
	aborted bool
	model   string
	text    string
	failure string
	usage   events.Usage
	calls   []call

	// A tool result.
	result result
}

// message is a row as OpenClaw writes it.
type message struct {
	Role         string         `json:"role"`
	Content      jsontext.Value `json:"content"`
	Model        string         `json:"model"`
	StopReason   string         `json:"stopReason"`
	ErrorMessage string         `json:"errorMessage"`
	Usage        struct {
		Input      float64 `json:"input"`
		Output     float64 `json:"output"`
		CacheRead  float64 `json:"cacheRead"`
		CacheWrite float64 `json:"cacheWrite"`
	} `json:"usage"`
	ToolCallID string         `json:"toolCallId"`
	ToolName   string         `json:"toolName"`
	IsError    bool           `json:"isError"`
	Details    jsontext.Value `json:"details"`
	OpenClaw   struct {
		RunID string `json:"runId"`
		Steer string `json:"steerTargetRunId"`
	} `json:"__openclaw"`
}

// block is one part of an assistant's content.
type block struct {
	Type      string         `json:"type"`
	Text      string         `json:"text"`
	Signature string         `json:"textSignature"`
	ID        string         `json:"id"`
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

func decode(data []byte, v any) error { return json.Unmarshal(data, v, jsonl.Lenient...) }

// parseRow returns nil for a message that OpenClaw itself wrote. A row of an
// unknown role has only its id, time and role.
func parseRow(id, stamp string, data []byte) (*row, error) {
	var m message
	if err := decode(data, &m); err != nil {
		return nil, fmt.Errorf("read the message: %w", err)
	}
	at, err := parseTime(stamp)
	if err != nil {
		return nil, err
	}
	m.Role, m.StopReason = fold(m.Role), fold(m.StopReason)
	r := &row{id: clipID(id), time: at, role: m.Role}
	switch {
	case slices.Contains(ownRoles, m.Role), m.Model == "delivery-mirror", m.Model == "gateway-injected":
		return nil, nil
	case m.Role == roleUser:
		r.run = m.OpenClaw.Steer
	case m.Role == roleResult:
		r.run, r.result = m.OpenClaw.RunID, parseResult(&m)
	case m.Role == roleAssistant:
		r.run, err = m.OpenClaw.RunID, r.readResponse(&m)
	}
	return r, err
}

func (r *row) readResponse(m *message) error {
	r.model = clipID(m.Model)
	r.failure = events.Clip(m.ErrorMessage, events.MaxTextBytes)
	r.usage = events.Usage{
		InputTokens:  tokens(m.Usage.Input + m.Usage.CacheRead + m.Usage.CacheWrite),
		OutputTokens: tokens(m.Usage.Output),
	}
	r.stop, r.aborted = cmp.Or(stops[m.StopReason], events.StopStop), m.StopReason == "aborted"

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
			r.calls = append(r.calls, parseCall(b))
		}
	}
	if r.stop != events.StopToolUse {
		r.text = events.Clip(strings.Join(texts, "\n"), events.MaxTextBytes)
	}
	return nil
}

var stops = map[string]events.Stop{
	"tooluse": events.StopToolUse,
	"length":  events.StopLength,
	"error":   events.StopError,
	"aborted": events.StopError,
}

func parseContent(content jsontext.Value) (blocks []block, err error) {
	switch {
	case len(content) == 0:
	case content.Kind() == '"':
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

func parseTime(stamp string) (time.Time, error) {
	if stamp == "" {
		return time.Time{}, nil
	}
	return events.ParseTime(stamp)
}

func fold(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

func tokens(n float64) int { return int(min(max(n, 0), 1e9)) }

func clipID(id string) string { return events.Clip(id, events.MaxIDBytes) }
