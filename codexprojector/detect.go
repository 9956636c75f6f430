package codexprojector

import (
	"errors"
	"strings"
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

// Detect tells a file's format from its first JSON value.
func Detect(first []byte) Format {
	var line struct {
		Type      string `json:"type"`
		Payload   view   `json:"payload"`
		ThreadID  string `json:"thread_id"`
		Method    string `json:"method"`
		EmittedAt view   `json:"emittedAtMs"`
		Result    struct {
			UserAgent view `json:"userAgent"`
			Thread    view `json:"thread"`
		} `json:"result"`
	}
	switch {
	case decode(first, &line) != nil:
		return FormatOther
	case line.Payload.present() && (line.Type == lineSession || line.Type == lineEvent || line.Type == lineResponseItem):
		return FormatRollout
	case line.Type == "thread.started" && line.ThreadID != "":
		return FormatExec
	case line.Method == "initialize", strings.HasPrefix(line.Method, "thread/"), strings.HasPrefix(line.Method, "turn/"),
		line.EmittedAt.present(), line.Result.UserAgent.present(), line.Result.Thread.present():
		return FormatWire
	default:
		return FormatOther
	}
}
