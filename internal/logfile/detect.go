package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
	"github.com/turnkeeper/turnkeeper/internal/logfile/native"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

// A file's format is told from its head: this many values, within this many bytes.
const (
	headValues = 32
	headBytes  = 2 << 20
)

var (
	// logName matches a name that promises JSON Lines, whatever was added to it.
	logName = regexp.MustCompile(`(?i)\.(jsonl|ndjson)(\.[\w.:-]+)?$`)
	// sideFile matches what programs keep beside such a file.
	sideFile = regexp.MustCompile(`(?i)^\._|\.(lock|sw[op]|sha\d*|md5|idx|json|md)$`)
	// sessionField matches a key that only a runtime's session file begins with.
	sessionField = regexp.MustCompile(`"(parentUuid|session_meta|queue-operation|traceSchema)"`)

	errEmpty = errors.New("the file is empty")
)

// detect hands the file to the reader of its format.
func detect(path string, o Options) records {
	if r := readerOfPath(path, o.Format); r != nil {
		return r.readPath(path, o)
	}
	return func(yield func(events.Record, error) bool) {
		err := withContent(path, o.Progress, func(content io.Reader) error {
			h := &head{content: content, name: path}
			r, err := h.findReader(o.Format)
			if err == nil {
				r.readLines(jsonl.Values(io.MultiReader(&h.read, content)), path, o)(yield)
			}
			return err
		})
		if errors.Is(err, errEmpty) {
			o.Warn(err.Error())
		} else if err != nil {
			yield(events.Record{}, err)
		}
	}
}

// withContent opens a file for the time of use, and decompresses it.
func withContent(path string, progress func(int), use func(io.Reader) error) error {
	file := os.Stdin
	if path != Stdin {
		var err error
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return errors.New("this is a folder; name the files in it, or give it to turnkeeper audit")
		}
	}
	content, err := jsonl.Decompress(counted{file, progress})
	if err != nil {
		return err
	}
	defer content.Close()
	return use(content)
}

// counted tells progress, if it is set, of each read.
type counted struct {
	r        io.Reader
	progress func(int)
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if c.progress != nil {
		c.progress(n)
	}
	return n, err
}

// head reads the beginning of a file, and keeps it for the file's reader.
type head struct {
	content io.Reader
	name    string
	read    bytes.Buffer
	// long is set once the file has shown that it may be a log with a long line.
	long bool
}

var errEndOfHead = fmt.Errorf("%w; no line of its first %d MiB is one of a log", ErrNotALog, headBytes>>20)

func (h *head) Read(p []byte) (int, error) {
	if h.read.Len() >= headBytes && !h.long {
		start := h.read.Bytes()[:1024]
		h.long = start[0] == '{' && (h.namedAsLog() || sessionField.Match(start))
		if !h.long {
			return 0, errEndOfHead
		}
	}
	const step = 16 << 10 // Most files tell their format in far less.
	n, err := h.content.Read(p[:min(len(p), max(step, h.read.Len()))])
	h.read.Write(p[:n])
	return n, err
}

func (h *head) namedAsLog() bool {
	return h.name == Stdin || logName.MatchString(h.name) && !sideFile.MatchString(filepath.Base(h.name))
}

// findReader returns the reader that knows a line of the head, or else that of
// the format which was asked for.
func (h *head) findReader(format Format) (*reader, error) {
	var first error // what is wrong with the first line
	seen, responses := 0, false
	for v, err := range jsonl.Values(h) {
		if _, inLine := errors.AsType[*jsonl.LineError](err); err != nil && !inLine && !errors.Is(err, errEndOfHead) {
			return nil, err
		}
		if err == nil {
			if r := readerOfLine(v.JSON, format); r != nil {
				return r, nil
			}
			responses = responses || isModelResponse(v.JSON)
			err = &jsonl.LineError{Line: v.Line, Err: native.WhyNot(v)}
		}
		if seen == 0 {
			first = err
		}
		seen++
		if seen == headValues || h.read.Len() >= headBytes {
			break
		}
	}
	forced := findReader(format, func(r reader) bool { return format != "" && r.readLines != nil })
	switch {
	case seen == 0:
		return nil, errEmpty
	case forced != nil:
		return forced, nil
	case responses && h.namedAsLog():
		return nil, fmt.Errorf("%w: its format is none that Turnkeeper knows", source.ErrNoTurn)
	case errors.Is(first, errEndOfHead) && h.namedAsLog():
		return nil, errors.New("line 1: not JSON; only gzip and Zstandard are decompressed")
	case errors.Is(first, errEndOfHead):
		return nil, first
	case h.namedAsLog() && !errors.Is(first, events.ErrInvalidEvent):
		// Only the name tells a log whose lines are broken from some other file.
		return nil, first
	default:
		return nil, fmt.Errorf("%w; as an event, %v", ErrNotALog, first) //nolint:errorlint // It must not pass for a cut-off log.
	}
}

// isModelResponse knows the row in which most transcripts record one.
func isModelResponse(line []byte) bool {
	type role struct {
		Role string `json:"role"`
	}
	var row struct {
		role
		Type    string `json:"type"`
		Message role   `json:"message"`
		Payload role   `json:"payload"`
	}
	_ = events.Unmarshal(line, &row) // What was read before a mismatch still counts.
	return slices.Contains([]string{row.Role, row.Type, row.Message.Role, row.Payload.Role}, "assistant")
}
