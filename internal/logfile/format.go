package logfile

import (
	"slices"
	"strings"

	"github.com/turnkeeper/turnkeeper/internal/logfile/agentsdk"
	"github.com/turnkeeper/turnkeeper/internal/logfile/codex"
	"github.com/turnkeeper/turnkeeper/internal/logfile/native"
	"github.com/turnkeeper/turnkeeper/internal/logfile/openclaw"
)

// reader reads one kind of file. It is known by one of its first JSON values,
// or, if it is a folder or not JSON, by its path. Either pair of functions may be nil.
type reader struct {
	format Format

	matchPath func(path string) bool
	readPath  func(path string, o Options) records

	matchLine func(line []byte) bool
	// readLines gives what it has held back before it passes on an error from
	// lines, so that a file that is cut off still shows its last turn. It wraps
	// its own errors in a *jsonl.LineError.
	readLines func(lines values, path string, o Options) records
}

// readers are tried in order.
func readers() []reader {
	return []reader{
		{format: native.Format, matchLine: native.Recognizes, readLines: native.Read},
		{format: codex.Rollout, matchLine: codex.IsRollout, readLines: codex.ReadRollout},
		{format: codex.Rollout, matchLine: codex.IsExec, readLines: codex.RefuseExec},
		{format: agentsdk.Format, matchLine: agentsdk.Recognizes, readLines: agentsdk.Read},
		{format: codex.Trace, matchLine: codex.IsTrace, readLines: codex.ReadTrace},
		{format: openclaw.Format, matchLine: openclaw.IsLine, readLines: openclaw.ReadLines},
		{format: openclaw.Format, matchPath: openclaw.IsTrajectory, readPath: openclaw.ReadTrajectory},
		{format: openclaw.Format, matchPath: openclaw.IsDatabase, readPath: openclaw.ReadDatabase},
	}
}

// Formats lists the name of every format.
func Formats() []Format {
	var formats []Format
	for _, r := range readers() {
		formats = append(formats, r.format)
	}
	return slices.Compact(formats)
}

// findReader returns the first reader that fits, of the format if one is given.
func findReader(format Format, fits func(reader) bool) *reader {
	for _, r := range readers() {
		if (format == "" || format == r.format) && fits(r) {
			return &r
		}
	}
	return nil
}

func readerOfPath(path string, format Format) *reader {
	if path == Stdin || strings.HasSuffix(path, ".jsonl") {
		return nil // Opening each small file twice would cost as much as reading it.
	}
	return findReader(format, func(r reader) bool { return r.matchPath != nil && r.matchPath(path) })
}

func readerOfLine(line []byte, format Format) *reader {
	return findReader(format, func(r reader) bool { return r.matchLine != nil && r.matchLine(line) })
}
