package openclaw

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

const (
	// trajectoryEvents is the file of a trajectory folder that holds its log.
	trajectoryEvents = "events.jsonl"
	trajectorySchema = "openclaw-trajectory"
)

// line is one line of a transcript or of a trajectory.
type line struct {
	Type string `json:"type"`

	// A transcript.
	ID        string  `json:"id"`
	Parent    string  `json:"parentId"`
	Timestamp raw     `json:"timestamp"`
	Message   message `json:"message"`

	// A trajectory.
	Schema     string `json:"traceSchema"`
	Source     raw    `json:"source"`
	SessionID  string `json:"sessionId"`
	SessionKey string `json:"sessionKey"`
	RunID      string `json:"runId"`
	EntryID    string `json:"entryId"`
	TS         raw    `json:"ts"`
	Data       raw    `json:"data"`
}

// raw is a JSON value that is read later or never. It points into the text that
// was given to [decode], so that tool output, most of a file, is not copied.
type raw []byte

func (r *raw) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := dec.ReadValue()
	*r = raw(value)
	return err
}

func (r raw) kind() jsontext.Kind { return jsontext.Value(r).Kind() }

var lenient = json.JoinOptions(jsonl.Lenient...)

func decode(data []byte, v any) error { return json.Unmarshal(data, v, lenient) }

func (l *line) ofTrajectory() bool { return l.Schema == trajectorySchema && l.Source != nil }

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

// readLines puts out the turns before a fault, and then returns it.
func readLines(lines source.Lines, exported time.Time, out *output) (fault error) {
	s, broken := newSession("", "", out), source.Broken{}
	for value, err := range lines {
		if fault = err; fault != nil {
			break
		}
		var l line
		err = decode(value.JSON, &l)
		if err != nil && broken.Skips(value) {
			continue
		}
		if id := l.session(); err == nil && id != "" && id != s.id {
			err = s.finish()
			s = newSession(id, "", out)
		}
		if l.ofTrajectory() {
			s.exported = exported
		}
		if err == nil {
			err = s.add(&l)
		}
		if errors.Is(err, errStopped) {
			return err
		} else if err != nil {
			fault = &jsonl.LineError{Line: value.Line, Err: err}
			break
		}
	}
	if err := s.finish(); err != nil {
		return err
	}
	broken.Report(out.Options)
	return fault
}

func (s *session) add(l *line) error {
	if !l.ofTrajectory() {
		s.follow(l.ID, l.Parent)
		if l.Type != "message" {
			return nil
		}
		return s.addMessage(l.ID, l.Timestamp, &l.Message)
	}
	if s.key == "" {
		s.key = l.SessionKey
	}
	if string(l.Source) != `"transcript"` {
		return s.addRuntime(l)
	}
	var data struct {
		Message *message `json:"message"`
	}
	if decode(l.Data, &data) != nil || data.Message == nil {
		return nil
	}
	return s.addMessage(l.EntryID, l.TS, data.Message)
}

// exportTime returns when the trajectory in a folder was written. It is zero if
// the folder has no trajectory manifest.
func exportTime(dir string) (time.Time, error) {
	file, err := os.Open(filepath.Join(dir, "manifest.json"))
	if errors.Is(err, os.ErrNotExist) {
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	defer file.Close()
	var at time.Time
	for value, err := range jsonl.Values(file) {
		var manifest struct {
			Schema      string `json:"traceSchema"`
			GeneratedAt raw    `json:"generatedAt"`
		}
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

// parseTime reads a date in a string, or milliseconds since 1970 as JavaScript counts them.
func parseTime(stamp raw) (time.Time, error) {
	const year1973, year5138 = 1e11, 1e14 // Outside these it is a count of something else.
	text := string(stamp)
	if stamp.kind() == '0' {
		if ms, err := strconv.ParseInt(text, 10, 64); err == nil && ms > year1973 && ms < year5138 {
			return time.UnixMilli(ms).UTC(), nil
		}
	}
	if stamp.kind() == '"' {
		if err := decode(stamp, &text); err != nil {
			return time.Time{}, err
		}
	}
	if text == "" || text == "null" {
		return time.Time{}, nil
	}
	return events.ParseTime(text)
}
