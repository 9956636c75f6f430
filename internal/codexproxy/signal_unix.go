//go:build unix

package codexproxy

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// catchSignals catches those of the signals that a host may mean for Codex for
// which pick is true.
func catchSignals(into chan<- os.Signal, pick func(os.Signal) bool) {
	// A host that stops reading must end Codex, not the proxy before it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2} {
		if pick(s) {
			signal.Notify(into, s)
		}
	}
}

// Mirror returns the exit code that stands for Codex's end. If a signal ended
// Codex it ends this process too, where the Go runtime lets it do so quietly;
// for the others the code is 128 plus the signal, as in a shell.
func Mirror(state *os.ProcessState) int {
	status, ok := state.Sys().(syscall.WaitStatus)
	if !ok || !status.Signaled() {
		return state.ExitCode()
	}
	s := status.Signal()
	if s == syscall.SIGHUP || s == syscall.SIGINT || s == syscall.SIGTERM || s == syscall.SIGKILL {
		signal.Reset(s)
		if syscall.Kill(os.Getpid(), s) == nil {
			time.Sleep(time.Second) // Another thread may be the one to take it.
		}
	}
	return 128 + int(s)
}
