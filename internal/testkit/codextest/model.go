package codextest

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// Object is any JSON object.
type Object = map[string]any

// Response is one answer of the scripted model. The zero value is an empty stop.
type Response struct {
	Items []Object
	// Stream is the start of an answer, sent as a delta before Hold. Items has all of it.
	Stream string
	// Hold keeps the stream silent until it is closed, or Codex hangs up.
	Hold <-chan struct{}
	// Fail answers with status 500.
	Fail bool
}

// Respond returns a response with these output items.
func Respond(items ...Object) Response { return Response{Items: items} }

// Say is answer text.
func Say(text string) Object {
	return Object{"type": "message", "role": "assistant", "phase": "final_answer", "content": []Object{{"type": "output_text", "text": text}}}
}

// Call is a call of a function tool.
func Call(name string, arguments Object) Object {
	return Object{"type": "function_call", "name": name, "arguments": string(encode(arguments))}
}

// Message is a call of the message tool.
func Message(text string, final bool) Object {
	return Call("message", Object{"message": text, "final": final})
}

// Shell runs a command.
func Shell(command string) Object { return Call("exec_command", Object{"cmd": command}) }

// AddFile is a patch that makes a file.
func AddFile(name string) Object {
	return Object{"type": "custom_tool_call", "name": "apply_patch", "input": "*** Begin Patch\n*** Add File: " + name + "\n+text\n*** End Patch\n"}
}

// InCell makes a function call from inside a code cell, as code mode does.
func InCell(call Object) Object {
	return Object{"type": "custom_tool_call", "name": "exec", "input": fmt.Sprintf("await tools.%s(%s);", call["name"], call["arguments"])}
}

// Model serves a script on loopback, as a Responses API. Past the script's end
// it gives empty stops.
type Model struct {
	url    string
	script []Response

	mu       sync.Mutex
	requests []string
	hungUp   int
}

func serveModel(t testing.TB, script []Response) *Model {
	m := &Model{script: script}
	server := httptest.NewServer(http.HandlerFunc(m.respond))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.url = server.URL
	return m
}

// Requests returns the body of each request so far.
func (m *Model) Requests() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// HungUp counts the held responses that Codex gave up on.
func (m *Model) HungUp() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.hungUp
}

func (m *Model) respond(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/responses" {
		http.NotFound(w, r)
		return
	}
	m.mu.Lock()
	m.requests = append(m.requests, string(body))
	n := len(m.requests)
	m.mu.Unlock()
	var response Response
	if n <= len(m.script) {
		response = m.script[n-1]
	}
	if response.Fail {
		http.Error(w, "the script says to fail", http.StatusInternalServerError)
		return
	}

	w.Header().Set("Content-Type", "text/event-stream")
	write := func(kind string, event Object) {
		event["type"] = kind
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encode(event))
		_ = http.NewResponseController(w).Flush() // Codex may have hung up.
	}
	id := "resp_" + strconv.Itoa(n)
	write("response.created", Object{"response": Object{"id": id}})
	if response.Stream != "" {
		write("response.output_item.added", Object{"item": Say("")})
		write("response.output_text.delta", Object{"delta": response.Stream})
	}
	if response.Hold != nil {
		select {
		case <-response.Hold:
		case <-r.Context().Done():
			m.mu.Lock()
			m.hungUp++
			m.mu.Unlock()
		case <-time.After(Patience):
		}
	}
	for i, item := range response.Items {
		if item = maps.Clone(item); item["type"] != "message" {
			item["call_id"] = fmt.Sprintf("call_%d_%d", n, i)
		}
		write("response.output_item.done", Object{"item": item})
	}
	write("response.completed", Object{"response": Object{"id": id, "usage": Object{"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}}})
}

func encode(v any) []byte {
	data, _ := events.Marshal(v) // Tests pass only strings, numbers, maps and slices.
	return data
}
