package openclaw

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
)

// TrajectoryEvents is the file of a trajectory folder that holds its log.
const TrajectoryEvents = "events.jsonl"

const trajectorySchema = "openclaw-trajectory"

// line is one line of a transcript or of a trajectory.
type line struct {
	Type string `json:"type"`

	// A transcript.
	ID        string         `json:"id"`
	Timestamp string         `json:"timestamp"`
	Message   jsontext.Value `json:"message"`

	// A trajectory.
	Schema     string         `json:"traceSchema"`
	Source     any            `json:"source"`
	SessionID  string         `json:"sessionId"`
	SessionKey string         `json:"sessionKey"`
	RunID      string         `json:"runId"`
	EntryID    string         `json:"entryId"`
	TS         string         `json:"ts"`
	Data       jsontext.Value `json:"data"`
}

// Recognizes reports whether a file's first value opens a transcript or the
// events of a trajectory. The other files of a trajectory folder do not.
func Recognizes(first []byte) bool {
	var l line
	if decode(first, &l) != nil {
		return false
	}
	return l.ofTrajectory() || l.Type == "session" && l.ID != "" || l.Type == "message" && l.Message.Kind() == '{'
}

// OpensTrajectory is [Recognizes] for a trajectory alone.
func OpensTrajectory(first []byte) bool {
	var l line
	return decode(first, &l) == nil && l.ofTrajectory()
}

func (l *line) ofTrajectory() bool { return l.Schema == trajectorySchema && l.Source != nil }

// Read yields the runs of a transcript or of a trajectory's events. Exported is
// when a trajectory was written, if that is known. After a fault it yields the
// runs read so far, and then the fault.
func Read(values iter.Seq2[jsonl.Value, error], exported time.Time) iter.Seq2[*Run, error] {
	return func(yield func(*Run, error) bool) {
		s := newSession("", "")
		var fault error
		for value, err := range values {
			if fault = err; fault != nil {
				break
			}
			var l line
			if err = decode(value.JSON, &l); err == nil {
				if id := l.session(); id != "" && id != s.id {
					if !s.finish(yield) {
						return
					}
					s = newSession(id, "")
				}
				if l.ofTrajectory() {
					s.exported = exported
				}
				err = s.add(&l)
			}
			if err != nil {
				fault = &jsonl.LineError{Line: value.Line, Err: err}
				break
			}
		}
		if s.finish(yield) && fault != nil {
			yield(nil, fault)
		}
	}
}

// session returns the session that a line names, if it names one.
func (l *line) session() string {
	switch {
	case l.ofTrajectory():
		return l.SessionID
	case l.Type == "session":
		return l.ID
	default:
		return ""
	}
}

func (s *session) add(l *line) error {
	if !l.ofTrajectory() {
		if l.Type != "message" {
			return nil
		}
		return s.addMessage(l.ID, l.Timestamp, l.Message)
	}
	if s.key == "" {
		s.key = l.SessionKey
	}
	if l.Source != "transcript" {
		return s.addRuntime(l)
	}
	var data struct {
		Message jsontext.Value `json:"message"`
	}
	if decode(l.Data, &data) == nil && data.Message.Kind() == '{' {
		return s.addMessage(l.EntryID, l.TS, data.Message)
	}
	return nil
}

// ExportTime returns when the trajectory in a folder was written. It is zero if
// the folder has no trajectory manifest.
func ExportTime(dir string) (time.Time, error) {
	file, err := os.Open(filepath.Join(dir, "manifest.json"))
	if errors.Is(err, os.ErrNotExist) {
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	defer file.Close()
	var manifest struct {
		Schema      string `json:"traceSchema"`
		GeneratedAt string `json:"generatedAt"`
	}
	var at time.Time
	for value, err := range jsonl.Values(file) {
		if err == nil {
			err = decode(value.JSON, &manifest)
		}
		if err == nil && manifest.Schema == trajectorySchema {
			at, err = parseTime(manifest.GeneratedAt)
		}
		if err != nil {
			return time.Time{}, fmt.Errorf("read %s: %w", file.Name(), err)
		}
	}
	return at, nil
}
