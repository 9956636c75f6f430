// Package agentsdk reads the session files of the Claude Agent SDK, which are
// also those of Claude Code, and its stream-json output.
//
// A run is what the SDK does for one prompt. Its rows are gathered until it ends,
// and then reported whole, since only its end says what its last response meant.
// A run is a turn, unless the end of background work started it: then it follows
// up on the turn that began that work.
package agentsdk

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
	"github.com/turnkeeper/turnkeeper/internal/loose"
)

const (
	// Format is the name of both kinds of file.
	Format source.Format = "agent-sdk"
	// Runtime is the runtime of every turn.
	Runtime = "claude-agent-sdk"
)

// Read reads session files or stream-json.
func Read(lines source.Lines, _ string, o source.Options) source.Records {
	return source.Translate(lines, func() *translator { return newTranslator(o) }, "Agent SDK", o)
}

// Folders returns where the SDK keeps its sessions.
func Folders(getenv func(string) string, home string) []string {
	return []string{filepath.Join(cmp.Or(getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")), "projects")}
}

// Recognizes reports whether a line is a row of a session file or of the stream.
func Recognizes(line []byte) bool {
	var r struct {
		Type     string      `json:"type"`
		File     string      `json:"sessionId"`
		Stream   string      `json:"session_id"`
		Parent   loose.Value `json:"parentUuid"`
		Leaf     loose.Value `json:"leafUuid"`
		Snapshot loose.Value `json:"snapshot"`
		Subtype  string      `json:"subtype"`
		Message  struct {
			Role string `json:"role"`
		} `json:"message"`
	}
	if loose.Decode(line, &r) != nil {
		return false
	}
	switch r.Type {
	case "user", "assistant":
		return r.Message.Role == r.Type && (r.File != "" || r.Stream != "" || r.Parent != nil)
	case "system", "result":
		return r.Subtype != "" && (r.Stream != "" || r.Parent != nil)
	case "summary":
		return r.Leaf.Present()
	case "file-history-snapshot":
		return r.Snapshot.Present()
	default:
		return r.File != "" && slices.Contains([]string{"queue-operation", "attachment", "api-request-route", "permission-mode", "last-prompt"}, r.Type)
	}
}
