// Package source is what the readers of all formats share: their options, their
// errors, and the loop that feeds a runtime's lines to a translator.
package source

import (
	"errors"
	"fmt"
	"iter"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
	"github.com/turnkeeper/turnkeeper/projector"
)

type (
	// Lines is what a reader takes.
	Lines = iter.Seq2[jsonl.Value, error]
	// Records is what a reader gives. An error is the last thing in it.
	Records = iter.Seq2[events.Record, error]
)

var (
	// ErrNotALog means that a file is in none of our formats.
	ErrNotALog = errors.New("not a log that Turnkeeper reads")
	// ErrNoTurn means that a file tells of a conversation that could not be read.
	ErrNoTurn = errors.New("it has model responses, but no turn could be read from it")
)

// Format names a kind of file, as --format takes it.
type Format string

// Options say how to read a file.
type Options struct {
	// Format is detected if it is empty.
	Format Format
	// Mode and Chat fill in what the file does not say.
	Mode events.Mode
	Chat events.Chat
	// MessageTool names the tool that posts to the chat, if it is not the usual
	// one. Housekeeping names more tools that tell the model nothing.
	MessageTool  string
	Housekeeping []string
	// Borrow promises that no yielded *events.Event is kept past the next
	// record, so that a reader can reuse it.
	Borrow bool
	// Warn is told what was read past, such as a last line that is cut off. It
	// may be nil. A format's reader may always call it, and need not name the file.
	Warn func(message string)
	// Progress, if set, is told of each run of bytes that is read from a file of lines.
	Progress func(bytes int)
}

// Posted returns what a host is taken to post of a closing text.
func Posted(closing string) string {
	_, visible := projector.Classify(closing, events.ExpectRequired)
	return visible
}

// Translator turns a runtime's lines into events.
type Translator interface {
	// Translate returns the events that a line causes.
	Translate(line []byte) ([]*events.Event, error)
	// Flush returns what is held back at the end of the file.
	Flush() []*events.Event
	// Unplaced counts the lines of model output that belonged to no turn.
	Unplaced() int
}

// Translate feeds lines to a new translator. A line that is not JSON is passed
// over with a warning, as the runtime itself would pass over it. What the
// translator holds back comes before any error, so that a file that is cut off
// still shows its last turn.
func Translate[T Translator](lines Lines, create func() T, runtime string, o Options) Records {
	return func(yield func(events.Record, error) bool) {
		t, found, broken := create(), false, Broken{}
		yieldAll := func(caused []*events.Event) bool {
			for _, e := range caused {
				found = true
				if !yield(events.Record{Event: e}, nil) {
					return false
				}
			}
			return true
		}
		var fault error
		for line, err := range lines {
			if err != nil {
				fault = err
				break
			}
			caused, err := t.Translate(line.JSON)
			if err != nil && !broken.Skips(line) {
				fault = &jsonl.LineError{Line: line.Line, Err: err}
				break
			}
			if !yieldAll(caused) {
				return
			}
		}
		if !yieldAll(t.Flush()) {
			return
		}
		broken.Report(o)
		readToEnd := fault == nil || errors.Is(fault, jsonl.ErrCutOff)
		switch {
		case !readToEnd:
		case !found && t.Unplaced() > 0:
			fault = ErrNoTurn
		case !found && broken.count > 1:
			fault = &jsonl.LineError{Line: broken.first, Err: errors.New("not valid JSON, and no turn could be read from the rest")}
		case !found:
			o.Warn("no " + runtime + " turn starts in this file")
		case t.Unplaced() > 0:
			o.Warn(fmt.Sprintf("model output on %d of its lines belongs to no turn, and was passed over", t.Unplaced()))
		}
		if fault != nil {
			yield(events.Record{}, fault)
		}
	}
}

// Broken counts the lines of a runtime's own file that are not JSON objects. The
// zero value is ready.
type Broken struct{ first, count int }

// Skips reports whether a line that a reader refused is broken, and counts it if so.
func (b *Broken) Skips(line jsonl.Value) bool {
	if jsonl.IsObject(line.JSON) {
		return false
	}
	if b.count == 0 {
		b.first = line.Line
	}
	b.count++
	return true
}

// Report gives one warning for all the broken lines.
func (b *Broken) Report(o Options) {
	switch {
	case b.count == 1:
		o.Warn(fmt.Sprintf("line %d: not valid JSON; it was passed over, so its turn's verdict may be wrong", b.first))
	case b.count > 1:
		o.Warn(fmt.Sprintf("line %d and %d more: not valid JSON; they were passed over, so their turns' verdicts may be wrong", b.first, b.count-1))
	}
}
