package logfile

import (
	"slices"

	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
)

// Format names a kind of file, as --format takes it.
type Format string

// Values lists every Format.
func (Format) Values() []Format {
	var formats []Format
	for _, r := range readers() {
		if !slices.Contains(formats, r.format) {
			formats = append(formats, r.format)
		}
	}
	return formats
}

// reader reads one kind of file. It is known by its first JSON value, or, if it
// is a folder or not JSON, by its path. Either pair of functions may be nil.
type reader struct {
	format Format

	matchPath func(path string) bool
	readPath  func(path string, o Options) records

	matchLine func(first []byte) bool
	// readLines gives what it has held back before it passes on an error from
	// lines, so that a file that is cut off still shows its last turn. It wraps
	// its own errors in a *jsonl.LineError.
	readLines func(lines values, path string, o Options) records
}

// readers are tried in order.
func readers() []reader {
	return []reader{
		nativeReader,
		codexRolloutReader, codexExecReader, codexTraceReader,
		openclawReader,
		openclawDatabaseReader,
	}
}

// IsOneLog reports whether a folder is read as one log, and not as many files.
func IsOneLog(folder string) bool { return readerOfPath(folder, "") != nil }

func readerOfPath(path string, format Format) *reader {
	if path == Stdin {
		return nil
	}
	for _, r := range readers() {
		if r.matchPath != nil && (format == "" || format == r.format) && r.matchPath(path) {
			return &r
		}
	}
	return nil
}

// readerOfLine falls back on the first reader of a format that was asked for.
func readerOfLine(first jsonl.Value, format Format) (*reader, error) {
	var forced *reader
	for _, r := range readers() {
		if r.readLines == nil || format != "" && format != r.format {
			continue
		}
		if r.matchLine(first.JSON) {
			return &r, nil
		}
		if forced == nil && format != "" {
			forced = &r
		}
	}
	if forced != nil {
		return forced, nil
	}
	return nil, &jsonl.LineError{Line: first.Line, Err: whyNotNative(first)}
}
