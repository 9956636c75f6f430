// Package logfile reads every kind of file that Turnkeeper understands as the
// same thing: a stream of records in which each turn begins with turn.started.
package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
)

// Stdin is the path that means standard input.
const Stdin = "-"

// ErrNotALog means that a file is in none of our formats.
var ErrNotALog = errors.New("not a log that Turnkeeper reads")

// Options say how to read a file.
type Options struct {
	// Format is detected if it is empty.
	Format Format
	// Mode and Chat fill in what the file does not say.
	Mode events.Mode
	Chat events.Chat
	// MessageTool and Housekeeping name the tools of a Codex host, where they
	// are not the usual ones.
	MessageTool  string
	Housekeeping []string
	// Borrow promises that no yielded *events.Event is kept past the next
	// record, so that a reader can reuse it.
	Borrow bool
	// Warn is told what was read past, such as a last line that is cut off. It
	// may be nil. A format's reader may always call it, and need not name the file.
	Warn func(message string)
}

type (
	records = iter.Seq2[events.Record, error]
	values  = iter.Seq2[jsonl.Value, error]
)

// Read yields the records of a file, or of a folder that is one log. It stops
// after the first error, which names the file and, where it can, the line.
func Read(path string, o Options) iter.Seq2[events.Record, error] {
	name, warn := path, o.Warn
	if path == Stdin {
		name = "stdin"
	}
	o.Warn = func(message string) {
		if warn != nil {
			warn(name + ": " + message)
		}
	}
	return func(yield func(events.Record, error) bool) {
		for r, err := range withStarts(detect(path, o), o) {
			if errors.Is(err, jsonl.ErrCutOff) {
				o.Warn(cutOff(err))
				return
			}
			if err != nil {
				yield(events.Record{}, inFile(name, err))
				return
			}
			if !yield(r, nil) {
				return
			}
		}
	}
}

func cutOff(err error) string { return err.Error() + "; everything before it was read" }

func inFile(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == name {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// detect hands the file to the reader of its format.
func detect(path string, o Options) records {
	if r := readerOfPath(path, o.Format); r != nil {
		return r.readPath(path, o)
	}
	return func(yield func(events.Record, error) bool) {
		file, err := open(path)
		if err != nil {
			yield(events.Record{}, err)
			return
		}
		defer file.Close()

		next, stop := iter.Pull2(jsonl.Values(file))
		defer stop()
		first, err, ok := next()
		if !ok {
			o.Warn("the file is empty")
			return
		}
		var r *reader
		if err == nil {
			r, err = readerOfLine(first, o.Format)
		}
		if err != nil {
			yield(events.Record{}, atFirstLine(path, err))
			return
		}
		r.readLines(func(yield func(jsonl.Value, error) bool) {
			for v := first; ok && yield(v, err); {
				v, err, ok = next()
			}
		}, path, o)(yield)
	}
}

// atFirstLine tells a log whose first line is broken from some other file. Only
// the name can: both begin with something that is not JSON.
func atFirstLine(path string, err error) error {
	_, inLine := errors.AsType[*jsonl.LineError](err)
	ext := strings.ToLower(filepath.Ext(path))
	broken := !errors.Is(err, events.ErrInvalidEvent)
	if !inLine || broken && (path == Stdin || ext == ".jsonl" || ext == ".ndjson") {
		return err
	}
	return fmt.Errorf("%w; as an event, %v", ErrNotALog, err) //nolint:errorlint // It must not pass for a cut-off log.
}

func open(path string) (io.ReadCloser, error) {
	if path == Stdin {
		return io.NopCloser(os.Stdin), nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, errors.New("this is a folder; name the files in it, or give it to turnkeeper audit")
	}
	return os.Open(path)
}

// withStarts supplies turn.started where a file lacks it, and fills in the mode
// and chat where the file does not say them.
func withStarts(in records, o Options) records {
	return func(yield func(events.Record, error) bool) {
		var last events.Key
		supplied := map[events.Key]bool{} // has every turn seen
		for r, err := range in {
			if e := r.Event; e != nil && (e.Key() != last || e.Type == events.TurnStarted) {
				last = e.Key()
				start := e
				switch wasSupplied, seen := supplied[last]; {
				case !seen && e.Type != events.TurnStarted:
					start = &events.Event{Type: events.TurnStarted, Session: e.Session, Turn: e.Turn, At: e.At, Time: e.Time}
					fallthrough
				case !seen:
					supplied[last] = start != e
					start.Mode, start.Chat = cmp.Or(start.Mode, o.Mode), cmp.Or(start.Chat, o.Chat)
				case wasSupplied && e.Type == events.TurnStarted:
					o.Warn(fmt.Sprintf("turn %q has events before its turn.started, so its fields were ignored; move it first", e.Turn))
				}
				if start != e && !yield(events.Record{Event: start}, nil) {
					return
				}
			}
			if !yield(r, err) {
				return
			}
		}
	}
}
