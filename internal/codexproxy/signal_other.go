//go:build !unix

package codexproxy

import (
	"os"
	"os/signal"
)

// CatchSignals keeps Ctrl-C from ending the proxy before Codex, which gets it
// from the console too.
func CatchSignals() <-chan os.Signal {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	return nil
}

// Mirror returns the exit code that stands for Codex's end.
func Mirror(state *os.ProcessState) int { return state.ExitCode() }
