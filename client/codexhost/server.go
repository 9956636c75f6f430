package codexhost

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/events"
)

type object = map[string]any

// message is what Codex writes: a notification, a request or a reply.
type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  *struct {
		Message string `json:"message"`
	} `json:"error"`
}

// server is the app-server process, and the JSON-RPC spoken with it.
type server struct {
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    io.ReadCloser
	exited chan struct{}

	writing sync.Mutex

	mu      sync.Mutex
	sent    int
	waiting map[string]chan *message // by id, as JSON
}

func startServer(cmd *exec.Cmd) (*server, error) {
	s := &server{cmd: cmd, exited: make(chan struct{}), waiting: map[string]chan *message{}}
	var err error
	if s.in, err = cmd.StdinPipe(); err == nil {
		if s.out, err = cmd.StdoutPipe(); err == nil {
			err = cmd.Start()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("start Codex: %w", err)
	}
	return s, nil
}

// read passes on all but replies, in order, and returns once Codex has exited.
func (s *server) read(receive func(line []byte, m *message)) {
	defer close(s.exited)
	lines := bufio.NewReader(s.out)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			_ = s.in.Close()
			_ = s.cmd.Wait() // However it ended, its turns have failed.
			return
		}
		m := new(message)
		if events.Unmarshal(line, m) != nil {
			continue
		}
		if m.Method != "" {
			receive(line, m)
		} else if reply := s.forget(string(m.ID)); reply != nil {
			reply <- m
		}
	}
}

// stop ends Codex's input, which asks it to exit, and kills it if ctx ends first.
func (s *server) stop(ctx context.Context) {
	_ = s.in.Close()
	select {
	case <-s.exited:
	case <-ctx.Done():
		_ = s.cmd.Process.Kill()
		_ = s.out.Close() // A child of Codex's may still hold the other end.
	}
}

func (s *server) gone() bool {
	select {
	case <-s.exited:
		return true
	default:
		return false
	}
}

// call makes a request and decodes its result, if result is not nil.
func (s *server) call(ctx context.Context, method string, params object, result any) error {
	reply := make(chan *message, 1)
	s.mu.Lock()
	s.sent++
	id := "host-" + strconv.Itoa(s.sent)
	s.waiting[strconv.Quote(id)] = reply
	s.mu.Unlock()
	defer s.forget(strconv.Quote(id))

	err := s.write(object{"id": id, "method": method, "params": params})
	if err == nil {
		select {
		case m := <-reply:
			if m.Error != nil {
				return fmt.Errorf("%s: Codex refused: %s", method, m.Error.Message)
			}
			if result != nil {
				err = events.Unmarshal(m.Result, result)
			}
		case <-s.exited:
			err = ErrCodexExited
		case <-ctx.Done():
			err = &abandonedError{id, ctx.Err()}
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

// abandonedError is a request that Codex may still be working on.
type abandonedError struct {
	id string
	error
}

func (e *abandonedError) Unwrap() error { return e.error }

func (s *server) forget(id string) chan *message {
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := s.waiting[id]
	delete(s.waiting, id)
	return reply
}

// answer replies to a request of Codex's.
func (s *server) answer(request *message, result any, err error) error {
	if err != nil {
		const serverError = -32000
		return s.write(object{"id": request.ID, "error": object{"code": serverError, "message": err.Error()}})
	}
	return s.write(object{"id": request.ID, "result": result})
}

func (s *server) write(m object) error {
	line, err := json.Marshal(m, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return fmt.Errorf("encode a message to Codex: %w", err)
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if _, err := s.in.Write(append(line, '\n')); err != nil {
		return ErrCodexExited
	}
	return nil
}
