package codexprojector

import (
	"bytes"
	"errors"
	"strings"

	"github.com/turnkeeper/turnkeeper/internal/loose"
)

// Format is a kind of file that Codex writes.
type Format int

// The values of Format.
const (
	FormatOther   Format = iota // not written by Codex
	FormatWire                  // the messages of an app-server connection
	FormatRollout               // a session file
	FormatExec                  // the output of codex exec --json; see ErrExecOutput
)

// ErrExecOutput says why [FormatExec] has no translator.
var ErrExecOutput = errors.New("this is the output of `codex exec --json`, which has no response boundaries, " +
	"so it cannot show whether work ran before, beside or after a message; use the rollout of the same run, " +
	"sessions/YYYY/MM/DD/rollout-*-THREAD_ID.jsonl under the Codex home (~/.codex)")

// Detect tells a file's format from one of its first JSON values.
func Detect(first []byte) Format {
	var line struct {
		Type         string      `json:"type"`
		Payload      loose.Value `json:"payload"`
		ThreadID     string      `json:"thread_id"`
		ID           loose.Value `json:"id"`
		Timestamp    loose.Value `json:"timestamp"`
		Instructions loose.Value `json:"instructions"`
		Content      loose.Value `json:"content"`
		RecordType   string      `json:"record_type"`
		Method       string      `json:"method"`
		EmittedAt    loose.Value `json:"emittedAtMs"`
		Result       struct {
			UserAgent loose.Value `json:"userAgent"`
			Thread    loose.Value `json:"thread"`
		} `json:"result"`
	}
	switch {
	case loose.Decode(first, &line) != nil:
		return FormatOther
	case line.Payload.Present() && (line.Type == lineSession || line.Type == lineEvent || line.Type == lineResponseItem):
		return FormatRollout
	case line.RecordType == "state", line.Type == "" && line.ID.Present() && line.Timestamp.Present() && line.Instructions != nil,
		line.Type == "message" && bytes.Contains(line.Content, []byte(`"input_text"`)):
		return FormatRollout // from before lines had an envelope
	case line.Type == "thread.started" && line.ThreadID != "":
		return FormatExec
	case line.Method == "initialize", strings.HasPrefix(line.Method, "thread/"), strings.HasPrefix(line.Method, "turn/"),
		line.EmittedAt.Present(), line.Result.UserAgent.Present(), line.Result.Thread.Present():
		return FormatWire
	default:
		return FormatOther
	}
}
