//go:build unix

package codexproxy

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// CatchSignals returns the signals that the host means for Codex. Those that
// this process was told to ignore stay ignored, by Codex too.
func CatchSignals() <-chan os.Signal {
	// A host that stops reading must end Codex, not the proxy before it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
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
