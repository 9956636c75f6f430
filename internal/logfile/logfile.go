// Package logfile reads every kind of file that Turnkeeper understands as the
// same thing: a stream of records in which each turn begins with turn.started.
package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"iter"
	"os"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

// Stdin is the path that means standard input.
const Stdin = "-"

// ErrNotALog means that a file is in none of our formats.
var ErrNotALog = source.ErrNotALog

type (
	// Options say how to read a file.
	Options = source.Options
	// Format names a kind of file.
	Format = source.Format

	records = source.Records
	values  = source.Lines
)

// maxWarnings bounds the warnings about one file.
const maxWarnings = 40

// Read yields the records of a file, or of a folder that is one log. It stops
// after the first error, which names the file and, where it can, the line. Each
// range over it reads the file again, and repeats no warning.
func Read(path string, o Options) iter.Seq2[events.Record, error] {
	name, warn := path, o.Warn
	if path == Stdin {
		name = "stdin"
	}
	var warned []string
	o.Warn = func(message string) {
		if warn != nil && len(warned) < maxWarnings && !slices.Contains(warned, message) {
			warned = append(warned, message)
			warn(name + ": " + message)
		}
	}
	return func(yield func(events.Record, error) bool) {
		for r, err := range withStarts(detect(path, o), o) {
			if errors.Is(err, jsonl.ErrCutOff) {
				o.Warn(err.Error() + "; everything before it was read")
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

// ReadAll is [Read] for several files that are one log.
func ReadAll(paths []string, o Options) iter.Seq2[events.Record, error] {
	files := make([]records, len(paths))
	for i, path := range paths {
		files[i] = Read(path, o)
	}
	return func(yield func(events.Record, error) bool) {
		for _, file := range files {
			for r, err := range file {
				if !yield(r, err) || err != nil {
					return
				}
			}
		}
	}
}

// CanReread reports whether a path gives the same records a second time, as a
// pipe does not.
func CanReread(path string) bool {
	info, err := os.Stat(path)
	return path != Stdin && err == nil && (info.Mode().IsRegular() || info.IsDir())
}

func inFile(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == name {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// withStarts supplies turn.started where a file lacks it, and fills in the mode
// and chat where the file does not say them.
func withStarts(in records, o Options) records {
	return func(yield func(events.Record, error) bool) {
		var last events.Key
		// supplied has every turn seen. Hashes keep it small beside a large file.
		supplied, seed := map[uint64]bool{}, maphash.MakeSeed()
		for r, err := range in {
			if e := r.Event; e != nil && (e.Key() != last || e.Type == events.TurnStarted) {
				last = e.Key()
				start, hash := e, maphash.Comparable(seed, last)
				switch wasSupplied, seen := supplied[hash]; {
				case !seen && e.Type != events.TurnStarted:
					start = &events.Event{Type: events.TurnStarted, Session: e.Session, Turn: e.Turn, At: e.At, Time: e.Time}
					fallthrough
				case !seen:
					supplied[hash] = start != e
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

// Events yields a checked copy of each event, as if it were a line of a file.
func Events(list []events.Event, o Options) iter.Seq2[events.Record, error] {
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	return withStarts(func(yield func(events.Record, error) bool) {
		var decoder events.Decoder
		for i := range list {
			r := events.Record{Event: &list[i]}
			line, err := r.AppendJSON(nil)
			if err == nil {
				r, err = decoder.Record(line)
			}
			if err != nil {
				yield(events.Record{}, fmt.Errorf("event %d: %w", i+1, err))
				return
			}
			if !yield(r, nil) {
				return
			}
		}
	}, o)
}
