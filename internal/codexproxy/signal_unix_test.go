//go:build unix

package codexproxy

import (
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"
)

func TestTheProxyEndsAsCodexDoes(t *testing.T) {
	proxy := proxyFor(t, stoppedService(t).NATSURL())
	const idle = `echo ready; while :; do sleep 0.05; done`
	for _, c := range []struct {
		name, script string
		signal       syscall.Signal
		want         string
	}{
		{"an exit code, with the host's input still open", `echo ready; exit 7`, 0, "exit status 7"},
		{"its arguments as they were given", `echo ready; test "$0|$1|$2|$3" = "--help|| a |--"`, 0, "exit status 0"},
		{"a signal that Codex handles", `trap 'exit 9' USR1; ` + idle, syscall.SIGUSR1, "exit status 9"},
		{"a signal that ends it", idle, syscall.SIGTERM, "signal: terminated"},
		{"a kill", `echo ready; kill -KILL $$`, 0, "signal: killed"},
		{"a signal that Go would not die of quietly", idle, syscall.SIGUSR2, exitOn(syscall.SIGUSR2)},
		{"a child that keeps its output open", `echo ready; (while kill -0 $PPID; do sleep 0.05; done) 2>&- & exit 3`, 0, "exit status 3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := startHost(t, exec.Command(proxy[0], append(proxy[1:], "sh", "-c", c.script, "--help", "", " a ", "--")...))
			h.await("ready")
			if c.signal != 0 {
				must(t, h.cmd.Process.Signal(c.signal))
			}
			if got := h.wait().String(); got != c.want || h.stderr.Len() > 0 {
				t.Errorf("the proxy ended with %q, want %q: %s", got, c.want, &h.stderr)
			}
		})
	}
}

func TestASignalThatTheHostIgnoresIsIgnoredByCodex(t *testing.T) {
	args := slices.Concat([]string{"-c", `trap '' HUP; exec "$@"`, "-"}, proxyFor(t, stoppedService(t).NATSURL()))
	h := startHost(t, exec.Command("sh", append(args, "sh", "-c", `kill -HUP $$; echo alive`)...))
	h.await("alive")
}

func exitOn(signal syscall.Signal) string { return "exit status " + strconv.Itoa(128+int(signal)) }
