package codexproxy

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/turnkeeper/turnkeeper/codexprojector"
	"github.com/turnkeeper/turnkeeper/events"
)

// Bounds on the lines that wait to be translated. Past them lines go unwatched.
const (
	maxQueuedLines = 1 << 17
	maxQueuedBytes = 256 << 20
)

// watcher translates and records lines, behind the traffic.
type watcher struct {
	Config
	wire *codexprojector.Wire

	lines  chan []byte // nil ends it
	queued atomic.Int64
	missed atomic.Int64
	done   chan struct{}
}

func watch(c Config) *watcher {
	w := &watcher{
		Config: c, wire: codexprojector.NewWire(c.Translation),
		lines: make(chan []byte, maxQueuedLines), done: make(chan struct{}),
	}
	go w.run()
	return w
}

// see never blocks. The line must not change afterwards.
func (w *watcher) see(line []byte) {
	size := int64(len(line))
	if w.queued.Add(size) <= maxQueuedBytes {
		select {
		case w.lines <- line:
			return
		default:
		}
	}
	w.queued.Add(-size)
	w.missed.Add(1)
}

func (w *watcher) close() {
	w.lines <- nil
	<-w.done
}

func (w *watcher) run() {
	defer close(w.done)
	for line := range w.lines {
		if missed := w.missed.Swap(0); missed > 0 {
			w.Warn(fmt.Errorf("%d messages passed unwatched, too fast or too large; the verdicts of their turns may be wrong", missed))
		}
		if line == nil {
			w.report(w.wire.Disconnect())
			return
		}
		// What is not a message is for the two ends to complain of.
		if caused, err := w.wire.Translate(line); err == nil {
			w.report(caused)
			w.record(line)
		}
		w.queued.Add(-int64(len(line)))
	}
}

func (w *watcher) report(caused []*events.Event) {
	for _, e := range caused {
		w.Report(e)
	}
}

func (w *watcher) record(line []byte) {
	if w.Record == nil || holdsCredentials(line) {
		return
	}
	if !bytes.HasSuffix(line, []byte("\n")) {
		line = append(bytes.Clone(line), '\n')
	}
	if _, err := w.Record.Write(line); err != nil {
		w.Record = nil
		w.Warn(fmt.Errorf("the recording stops here: %w", err))
	}
}

// holdsCredentials picks out the messages that sign Codex in. No turn needs them.
func holdsCredentials(line []byte) bool {
	method := methodOf(line)
	return strings.HasPrefix(method, "account/") && method != rateLimits ||
		method == "" && bytes.Contains(line, []byte(`"accessToken"`))
}
