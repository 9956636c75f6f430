//go:build unix

package conformance

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// worker is a process that runs a Bot. It serves one case after another, because
// some frameworks take seconds to load.
type worker struct {
	cmd    *exec.Cmd
	input  io.Writer
	acks   chan struct{}
	exited chan struct{}

	mu    sync.Mutex
	name  string
	world *world
}

// idleWorkers have closed their last Bot cleanly.
var idleWorkers = make(chan *worker, 256)

func takeWorker(t *testing.T, name string, in *world) *worker {
	var w *worker
	select {
	case w = <-idleWorkers:
	default:
		w = startWorker(t)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.name, w.world = name, in
	return w
}

func startWorker(t *testing.T) *worker {
	command := strings.Fields(os.Getenv("CONFORMANCE_WORKER"))
	if len(command) == 0 {
		command = []string{os.Args[0], "-go-worker"}
	}
	w := &worker{cmd: exec.Command(command[0], command[1:]...), acks: make(chan struct{}, 1), exited: make(chan struct{})}
	output, err := w.cmd.StdoutPipe()
	w.cmd.Stderr = w.cmd.Stdout
	if err == nil {
		w.input, err = w.cmd.StdinPipe()
	}
	if err == nil {
		err = w.cmd.Start()
	}
	if err != nil {
		t.Fatalf("start the worker %q: %v", command, err)
	}
	go func() {
		defer close(w.exited)
		lines := bufio.NewScanner(output)
		for lines.Buffer(nil, 1<<24); lines.Scan(); {
			w.record(lines.Bytes())
		}
		_ = w.cmd.Wait() // Whoever awaits an answer reports the exit.
	}()
	return w
}

func (w *worker) record(line []byte) {
	var said struct {
		Opened, Closed bool
		Result, Alert  string
	}
	_ = json.Unmarshal(line, &said) // Other lines are only shown.
	w.mu.Lock()
	name, world := w.name, w.world
	w.mu.Unlock()
	if world == nil {
		return
	}
	world.mu.Lock()
	defer world.mu.Unlock()
	world.note("worker %s: %s", name, line)
	switch {
	case said.Opened || said.Closed:
		w.acks <- struct{}{}
	case said.Result != "":
		world.results = append(world.results, said.Result)
	case said.Alert != "":
		world.alerts = append(world.alerts, said.Alert)
	}
}

func (w *worker) tell(t *testing.T, command object) {
	if err := json.NewEncoder(w.input).Encode(command); err != nil {
		t.Fatalf("tell the worker to %s: %v", command["do"], err)
	}
}

// ask is tell that waits until the worker has done it.
func (w *worker) ask(t *testing.T, command object, limit time.Duration) {
	w.tell(t, command)
	select {
	case <-w.acks:
	case <-w.exited:
		t.Fatalf("the worker exited in place of its %s: %v", command["do"], w.cmd.ProcessState)
	case <-time.After(limit):
		t.Fatalf("the worker did not %s in %v", command["do"], limit)
	}
}

func (w *worker) kill() {
	_ = w.cmd.Process.Kill() // It may have exited.
	<-w.exited
}
