//go:build unix

package conformance

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"
)

// world is all that a worker meets besides the service: chat, model, tools and store.
type world struct {
	url    string
	script []response
	faults map[string]fault
	limit  int

	mu              sync.Mutex
	messages        []chatMessage
	asked, taken    map[string]int
	results, alerts []string
	store           map[string][]byte
	notBefore       time.Time
	released        chan struct{}
	breaches        []string // what no case allows
	trace           []string
}

type chatMessage struct{ Session, ID, Text string }

func startWorld(t *testing.T, c *testCase, limit int) *world {
	w := &world{
		script: c.Model, faults: c.Faults, limit: limit,
		asked: map[string]int{}, taken: map[string]int{}, store: map[string][]byte{}, released: make(chan struct{}),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", w.complete)
	mux.HandleFunc("POST /tools/{name}", w.runTool)
	mux.HandleFunc("POST /chat/{action}", w.chat)
	mux.HandleFunc("/store/{key...}", w.keep)
	server := httptest.NewServer(mux)
	w.url = server.URL
	t.Cleanup(func() {
		server.CloseClientConnections()
		w.release()
		server.Close()
	})
	return w
}

// note and breach are called with w.mu held.
func (w *world) note(format string, args ...any) {
	w.trace = append(w.trace, time.Now().UTC().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (w *world) breach(format string, args ...any) {
	w.breaches = append(w.breaches, fmt.Sprintf(format, args...))
}

// arrive numbers a request, and returns its fault and what would release it.
func (w *world) arrive(kind, what string) (int, fault, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.asked[kind]++
	if kind == "model" || kind == "tool" {
		w.taken[kind]++
	}
	n := w.asked[kind]
	w.note("%s %d: %.300q", kind, n, what)
	return n, w.faults[kind+" "+strconv.Itoa(n)], w.released
}

// hold reports whether the caller was still there at the release.
func (w *world) hold(r *http.Request, released <-chan struct{}) bool {
	select {
	case <-released:
		return true
	case <-r.Context().Done():
		w.mu.Lock()
		defer w.mu.Unlock()
		w.taken["abandoned"]++
		return false
	}
}

func (w *world) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.released)
	w.released = make(chan struct{})
}

func (w *world) runTool(out http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a hang-up.
	_, f, released := w.arrive("tool", r.PathValue("name"))
	switch {
	case f.Hold && !w.hold(r, released):
	case f.Status != 0:
		reply(out, f.Status, object{"error": "the tool failed"})
	default:
		reply(out, http.StatusOK, object{"result": "ok"})
	}
}

func (w *world) chat(out http.ResponseWriter, r *http.Request) {
	var m chatMessage
	body, _ := io.ReadAll(r.Body)
	if err := json.Unmarshal(body, &m); err != nil {
		reply(out, http.StatusBadRequest, object{"error": err.Error()})
		return
	}
	action := r.PathValue("action")
	_, f, released := w.arrive(action, m.Text)
	if f.Hold && !f.Kept && !w.hold(r, released) {
		return
	}
	status, answer := w.act(action, m, f)
	if f.Hold && f.Kept && !w.hold(r, released) {
		return
	}
	if f.RetryAfter > 0 {
		out.Header().Set("Retry-After", strconv.Itoa(f.RetryAfter))
	}
	reply(out, status, answer)
}

func (w *world) act(action string, m chatMessage, f fault) (int, object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if early := time.Until(w.notBefore); early > 50*time.Millisecond {
		w.breach("a %s came %v before Retry-After had passed", action, early)
	}
	if f.RetryAfter > 0 {
		w.notBefore = time.Now().Add(time.Duration(f.RetryAfter) * time.Second)
	}
	if f.Status == 0 {
		return w.change(action, m)
	}
	if f.Kept {
		w.change(action, m)
	}
	return f.Status, object{"error": "a scripted fault"}
}

func (w *world) change(action string, m chatMessage) (int, object) {
	if action == "post" || action == "edit" {
		if strings.Contains(m.Text, "NO_") {
			w.breach("the chat was shown the silence token: %q", m.Text)
		}
		if strings.TrimSpace(m.Text) == "" || len(utf16.Encode([]rune(m.Text))) > w.limit {
			w.breach("the chat was given a text that is blank or too long: %q", m.Text)
			return http.StatusBadRequest, object{"error": "the text is blank or too long"}
		}
	}
	at := slices.IndexFunc(w.messages, func(kept chatMessage) bool {
		return kept.Session == m.Session && (kept.ID == m.ID || action == "find" && kept.Text == m.Text)
	})
	answer := object{}
	switch {
	case action == "post":
		m.ID = strconv.Itoa(w.taken[action] + 1)
		w.messages, answer["id"] = append(w.messages, m), m.ID
	case action == "find" && at >= 0:
		answer["id"] = w.messages[at].ID
	case action == "find":
	case at < 0:
		return http.StatusNotFound, object{"error": "no such message"}
	case action == "edit":
		w.messages[at].Text = m.Text
	case action == "delete":
		w.messages = slices.Delete(w.messages, at, at+1)
	}
	w.taken[action]++
	return http.StatusOK, answer
}

func (w *world) keep(out http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.mu.Lock()
	defer w.mu.Unlock()
	if r.Method == http.MethodPut {
		w.store[r.PathValue("key")] = body
	} else if kept, ok := w.store[r.PathValue("key")]; ok {
		_, _ = out.Write(kept)
	} else {
		http.NotFound(out, r)
	}
}

func (w *world) observe() (o observation, breaches []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range w.messages {
		o.chat = append(o.chat, m.Text)
	}
	o.results, o.alerts, o.taken = slices.Clone(w.results), slices.Clone(w.alerts), maps.Clone(w.taken)
	return o, slices.Clone(w.breaches)
}

type object = map[string]any

func reply(out http.ResponseWriter, status int, body object) {
	out.Header().Set("Content-Type", "application/json")
	out.WriteHeader(status)
	_ = json.NewEncoder(out).Encode(body)
}
