package logfile

import (
	"slices"

	"github.com/turnkeeper/turnkeeper/internal/logfile/agentsdk"
	"github.com/turnkeeper/turnkeeper/internal/logfile/codex"
	"github.com/turnkeeper/turnkeeper/internal/logfile/openclaw"
)

// UsualFolders returns where the runtimes keep their sessions, given the
// environment and the user's home folder. The folders need not exist.
func UsualFolders(getenv func(string) string, home string) []string {
	return slices.Concat(codex.Folders(getenv, home), openclaw.Folders(getenv, home), agentsdk.Folders(getenv, home))
}
