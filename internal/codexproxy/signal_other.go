//go:build !unix

package codexproxy

import (
	"os"
	"os/signal"
)

// catchSignals keeps Ctrl-C from ending the proxy before Codex, which gets it
// from the console too.
func catchSignals(chan<- os.Signal, func(os.Signal) bool) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
}

// Mirror returns the exit code that stands for Codex's end.
func Mirror(state *os.ProcessState) int { return state.ExitCode() }
