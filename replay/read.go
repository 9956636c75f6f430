package replay

import (
	"iter"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile"
)

// ReadOptions say what a runtime's file does not. The zero value is ready.
type ReadOptions struct {
	// Format is one of the names that `turnkeeper replay --format` takes. It is
	// told from the file's content if it is empty.
	Format string
	// Mode and Chat go on the turns that do not say theirs.
	Mode events.Mode
	Chat events.Chat
	// MessageTool names the tool that posts to the chat, if it is not "message".
	MessageTool string
	// Housekeeping names more tools that tell the model nothing.
	Housekeeping []string
	// Warn, if set, is told what was read past, such as a last line that is cut off.
	Warn func(message string)
}

// Read yields the records of a file; "-" is standard input. It stops after the
// first error, which names the file and, where it can, the line. Each range over
// it reads the file again.
func Read(path string, o ReadOptions) iter.Seq2[events.Record, error] {
	return logfile.Read(path, o.forFile(false))
}

func (o ReadOptions) forFile(borrow bool) logfile.Options {
	return logfile.Options{
		Format: logfile.Format(o.Format), Mode: o.Mode, Chat: o.Chat,
		MessageTool: o.MessageTool, Housekeeping: o.Housekeeping, Warn: o.Warn, Borrow: borrow,
	}
}

// Files replays files as one log, and returns its turns in order of first
// appearance. After an error it also returns the turns as far as they were read.
func Files(paths []string, o Options) ([]*Result, error) {
	r := New(o)
	return r.resultsAfter(r.AddAll(logfile.ReadAll(paths, o.Read.forFile(o.NoLog))))
}

// Events replays events, which it checks as the service does and leaves
// unchanged. It returns their turns as [Files] does.
func Events(list []events.Event, o Options) ([]*Result, error) {
	r := New(o)
	return r.resultsAfter(r.AddAll(logfile.Events(list, o.Read.forFile(false))))
}

// resultsAfter returns the turns so far, with the first error there was.
func (r *Replayer) resultsAfter(first error) ([]*Result, error) {
	results, err := r.Results()
	if first != nil {
		err = first
	}
	return results, err
}
