// Package codexproxy runs a Codex app-server behind a pipe that watches it.
//
// The host gets exactly the bytes that Codex would have written without the
// proxy. Translating, recording and reporting happen on a goroutine of their
// own, which the traffic never waits for.
package codexproxy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"

	"github.com/turnkeeper/turnkeeper/codexprojector"
	"github.com/turnkeeper/turnkeeper/events"
)

// lingerLimit is how long a silent pipe is read after Codex has exited. A
// process that Codex left behind can keep it open for ever.
const lingerLimit = time.Second

// Config says what the proxy stands between.
type Config struct {
	// In and Out are the host's side. A read of In may outlast [Run].
	In  io.Reader
	Out io.Writer
	// RelaySignals passes this process's signals on to Codex, and goes on
	// catching them after [Run].
	RelaySignals bool

	Translation codexprojector.Options
	// Report takes each event, in order.
	Report func(*events.Event)
	// Record, if set, takes each message as Codex read or wrote it.
	Record io.Writer
	// Warn hears what the proxy could not watch or record.
	Warn func(error)
}

// Run starts codex, whose Stdin and Stdout must be unset, and returns once it
// has exited and all its events are reported. The error is nil if it ran at all.
func Run(codex *exec.Cmd, c Config) (*os.ProcessState, error) {
	toCodex, err := codex.StdinPipe()
	if err != nil {
		return nil, fmt.Errorf("make a pipe to Codex: %w", err)
	}
	fromCodex, codexOut, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("make a pipe from Codex: %w", err)
	}
	codex.Stdout = codexOut
	signals := make(chan os.Signal, 8)
	if c.RelaySignals {
		// Codex inherits an ignored signal only if it is not caught as Codex starts.
		catchSignals(signals, func(s os.Signal) bool { return !signal.Ignored(s) })
	}
	err = codex.Start()
	if c.RelaySignals {
		catchSignals(signals, signal.Ignored)
	}
	_ = codexOut.Close() // Codex has its own copy.
	if err != nil {
		_ = fromCodex.Close()
		return nil, fmt.Errorf("start Codex: %w", err)
	}

	var extras extras
	watcher := watch(c)
	output := &lingering{File: fromCodex}
	// Each pump closes its pipe as it ends, so that Codex sees what it would have
	// seen of the host: the end of its input, or nobody reading its output.
	go func() {
		defer toCodex.Close()
		pump(toCodex, c.In, func(line []byte) []byte {
			line = extras.ask(line)
			watcher.see(line)
			return line
		})
	}()
	var tasks sync.WaitGroup
	tasks.Go(func() {
		defer fromCodex.Close()
		pump(c.Out, output, func(line []byte) []byte {
			watcher.see(line)
			if extras.hides(line) {
				return nil
			}
			return line
		})
	})
	exited := make(chan struct{})
	tasks.Go(func() { relay(signals, codex.Process, exited) })

	err = codex.Wait()
	close(exited)
	output.writerExited()
	tasks.Wait()
	watcher.close()
	if codex.ProcessState == nil {
		return nil, fmt.Errorf("wait for Codex: %w", err)
	}
	return codex.ProcessState, nil
}

// pump copies lines of any length until either side closes. A line is shown to
// pass before it is written, so a reply can never be seen before its request.
func pump(to io.Writer, from io.Reader, pass func(line []byte) []byte) {
	lines := bufio.NewReaderSize(from, 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if len(line) > 0 {
			line = pass(line)
		}
		if len(line) > 0 {
			if _, err := to.Write(line); err != nil {
				return
			}
		}
		if err != nil {
			return
		}
	}
}

func relay(signals <-chan os.Signal, to *os.Process, exited <-chan struct{}) {
	for {
		select {
		case s := <-signals:
			_ = to.Signal(s) // It fails only if Codex has just exited.
		case <-exited:
			return
		}
	}
}

// lingering is Codex's output. Where pipes have no deadlines it is read to its end.
type lingering struct {
	*os.File
	exited atomic.Bool
}

func (l *lingering) writerExited() {
	l.exited.Store(true)
	_ = l.SetReadDeadline(time.Now().Add(lingerLimit))
}

// Read renews the deadline each time, so that a slow host loses nothing.
func (l *lingering) Read(p []byte) (int, error) {
	exited := l.exited.Load()
	if exited {
		l.writerExited()
	}
	n, err := l.File.Read(p)
	if !exited && errors.Is(err, os.ErrDeadlineExceeded) {
		return l.Read(p)
	}
	return n, err
}
