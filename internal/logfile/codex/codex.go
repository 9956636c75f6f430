// Package codex reads the files that Codex writes. Package codexprojector does
// the translation.
package codex

import (
	"cmp"
	"path/filepath"

	"github.com/turnkeeper/turnkeeper/codexprojector"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

// The formats of Codex.
const (
	Trace   source.Format = "codex-trace"
	Rollout source.Format = "codex-rollout"
)

// Options translate a Codex whose host is only watched, and is taken to post
// what is visible of a closing text.
func Options(o source.Options) codexprojector.Options {
	return codexprojector.Options{
		MessageTool: o.MessageTool, Housekeeping: append(codexprojector.DefaultHousekeeping(), o.Housekeeping...),
		Mode: o.Mode, Chat: o.Chat, Posted: source.Posted,
	}
}

// Folders returns where Codex keeps its sessions.
func Folders(getenv func(string) string, home string) []string {
	home = cmp.Or(getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
	return []string{filepath.Join(home, "sessions"), filepath.Join(home, "archived_sessions")}
}

// IsTrace reports whether a line is a message of an app-server connection.
func IsTrace(line []byte) bool { return codexprojector.Detect(line) == codexprojector.FormatWire }

// ReadTrace reads the messages of app-server connections.
func ReadTrace(lines source.Lines, _ string, o source.Options) source.Records {
	return source.Translate(lines, func() *codexprojector.Wire { return codexprojector.NewWire(Options(o)) }, "Codex", o)
}

// IsRollout reports whether a line is one of a session file.
func IsRollout(line []byte) bool { return codexprojector.Detect(line) == codexprojector.FormatRollout }

// ReadRollout reads session files.
func ReadRollout(lines source.Lines, _ string, o source.Options) source.Records {
	return source.Translate(lines, func() *codexprojector.Rollout { return codexprojector.NewRollout(Options(o)) }, "Codex", o)
}

// IsExec reports whether a line opens the output of codex exec --json.
func IsExec(line []byte) bool { return codexprojector.Detect(line) == codexprojector.FormatExec }

// RefuseExec only points to the rollout that the same run wrote.
func RefuseExec(source.Lines, string, source.Options) source.Records {
	return func(yield func(events.Record, error) bool) { yield(events.Record{}, codexprojector.ErrExecOutput) }
}
