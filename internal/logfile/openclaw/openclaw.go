// Package openclaw turns what OpenClaw stores into events. It reads a session
// transcript, a trajectory export and the agent's SQLite file.
//
// All three hold the same message rows, so each reader only gathers rows into a
// [request], and one translation serves them all. A turn's session is OpenClaw's
// session id and its name is the id of its first run, whichever source it came from.
//
// OpenClaw records neither where an attempt begins nor most of its own posts.
// Events that stand for those are marked as inferred.
package openclaw

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

// Format is a transcript, a trajectory export or an agent's SQLite file.
const Format source.Format = "openclaw"

// DatabaseName is the name of an agent's SQLite file.
const DatabaseName = "openclaw-agent.sqlite"

// Folders returns where OpenClaw keeps its agents, given its environment.
func Folders(getenv func(string) string, home string) []string {
	path := func(variable string) string {
		value := strings.TrimSpace(getenv(variable))
		if value == "~" || strings.HasPrefix(value, "~/") {
			return filepath.Join(home, value[1:])
		}
		return value
	}
	home = cmp.Or(path("OPENCLAW_HOME"), home)
	name := ".openclaw"
	if profile := strings.TrimSpace(getenv("OPENCLAW_PROFILE")); profile != "" && !strings.EqualFold(profile, "default") {
		name += "-" + profile
	}
	return []string{filepath.Join(cmp.Or(path("OPENCLAW_STATE_DIR"), filepath.Join(home, name)), "agents")}
}

// IsTrajectory reports whether a folder is a trajectory export.
func IsTrajectory(folder string) bool {
	file, err := os.Open(filepath.Join(folder, trajectoryEvents))
	if err != nil {
		return false
	}
	defer file.Close()
	for first, err := range jsonl.Values(file) {
		var l line
		return err == nil && decode(first.JSON, &l) == nil && l.ofTrajectory()
	}
	return false
}

// ReadTrajectory reads the events of a trajectory folder.
func ReadTrajectory(folder string, o source.Options) source.Records {
	return func(yield func(events.Record, error) bool) {
		file, err := os.Open(filepath.Join(folder, trajectoryEvents))
		if err != nil {
			yield(events.Record{}, err)
			return
		}
		defer file.Close()
		for r, err := range ReadLines(jsonl.Values(file), file.Name(), o) {
			if err != nil {
				err = fmt.Errorf("%s: %w", trajectoryEvents, err)
			}
			if !yield(r, err) {
				return
			}
		}
	}
}

// IsLine reports whether a line is one of a transcript, or of the events of a
// trajectory. The other files of a trajectory folder have none.
func IsLine(text []byte) bool {
	var l line
	if decode(text, &l) != nil {
		return false
	}
	return l.ofTrajectory() || l.Type == "session" && l.ID != "" || l.Type == "message" && l.Message.Role != ""
}

// ReadLines reads a transcript, or the events of a trajectory.
func ReadLines(lines source.Lines, path string, o source.Options) source.Records {
	var exported time.Time
	if filepath.Base(path) == trajectoryEvents {
		var err error
		if exported, err = exportTime(filepath.Dir(path)); err != nil {
			o.Warn(err.Error() + "; an unfinished run is shown as of its last row")
		}
	}
	return records(o, func(out *output) error { return readLines(lines, exported, out) })
}

// IsDatabase reports whether a file is SQLite's. It reads only regular files,
// since a look at a pipe would use it up.
func IsDatabase(path string) bool {
	const sqliteHeader = "SQLite format 3\x00"
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	header := make([]byte, len(sqliteHeader))
	_, err = io.ReadFull(file, header)
	return err == nil && string(header) == sqliteHeader
}

// ReadDatabase reads an agent's SQLite file, oldest session first. It never
// writes, and it holds a snapshot only while it reads one session, so a running
// gateway is not held up.
func ReadDatabase(path string, o source.Options) source.Records {
	return records(o, func(out *output) error { return readDatabase(path, out) })
}
