package logfile

import (
	"github.com/turnkeeper/turnkeeper/codexprojector"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
	"github.com/turnkeeper/turnkeeper/projector"
)

// The files that Codex writes.
const (
	CodexTrace   Format = "codex-trace"
	CodexRollout Format = "codex-rollout"
)

var (
	codexTraceReader   = codexReader(CodexTrace, codexprojector.FormatWire, codexprojector.NewWire)
	codexRolloutReader = codexReader(CodexRollout, codexprojector.FormatRollout, codexprojector.NewRollout)
	// codexExecReader only points to the rollout that the same run wrote.
	codexExecReader = reader{
		format:    CodexRollout,
		matchLine: isCodex(codexprojector.FormatExec),
		readLines: func(values, string, Options) records {
			return func(yield func(events.Record, error) bool) { yield(events.Record{}, codexprojector.ErrExecOutput) }
		},
	}
)

// Codex returns the options that translate a Codex whose host is only watched,
// and is taken to post what is visible of a closing text.
func (o Options) Codex() codexprojector.Options {
	return codexprojector.Options{
		MessageTool: o.MessageTool, Housekeeping: o.Housekeeping, Mode: o.Mode, Chat: o.Chat,
		Posted: func(closing string) string {
			_, visible := projector.Classify(closing, events.ExpectRequired)
			return visible
		},
	}
}

type codexTranslator interface {
	Translate(line []byte) ([]*events.Event, error)
	Flush() []*events.Event
}

func codexReader[T codexTranslator](format Format, detected codexprojector.Format, create func(codexprojector.Options) T) reader {
	return reader{
		format:    format,
		matchLine: isCodex(detected),
		readLines: func(lines values, _ string, o Options) records {
			return func(yield func(events.Record, error) bool) { translate(lines, create(o.Codex()), o, yield) }
		},
	}
}

func isCodex(format codexprojector.Format) func([]byte) bool {
	return func(first []byte) bool { return codexprojector.Detect(first) == format }
}

func translate(lines values, t codexTranslator, o Options, yield func(events.Record, error) bool) {
	found := false
	yieldAll := func(caused []*events.Event) bool {
		for _, e := range caused {
			if found = true; !yield(events.Record{Event: e}, nil) {
				return false
			}
		}
		return true
	}
	var fault error
	for line, err := range lines {
		if fault = err; err != nil {
			break
		}
		caused, err := t.Translate(line.JSON)
		if err != nil {
			fault = &jsonl.LineError{Line: line.Line, Err: err}
			break
		}
		if !yieldAll(caused) {
			return
		}
	}
	switch {
	case !yieldAll(t.Flush()):
	case fault != nil:
		yield(events.Record{}, fault)
	case !found:
		o.Warn("no Codex turn starts in this file")
	}
}
