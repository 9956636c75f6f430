//go:build unix

package conformance

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// complete is the scripted model, in the format of OpenAI's chat completions.
func (w *world) complete(out http.ResponseWriter, r *http.Request) {
	var request struct {
		Stream     bool
		Tools      []any
		ToolChoice any `json:"tool_choice"`
		Messages   []json.RawMessage
	}
	body, _ := io.ReadAll(r.Body)
	if err := json.Unmarshal(body, &request); err != nil || len(request.Messages) == 0 {
		refuse(out, http.StatusBadRequest, "the request is not JSON with messages")
		return
	}
	last := string(request.Messages[len(request.Messages)-1])
	n, _, released := w.arrive("model", last)
	scripted, ok := w.scripted(n, last, len(request.Tools) > 0 && request.ToolChoice != "none")
	hold := func() bool { return !scripted.Hold || w.hold(r, released) }
	switch {
	case !ok:
		refuse(out, http.StatusBadRequest, "the script has ended")
	case scripted.Status == 0 && request.Stream:
		scripted.stream(out, n, hold)
	case !hold():
	case scripted.Status != 0:
		refuse(out, scripted.Status, "a scripted failure")
	default:
		message := object{"role": "assistant", "content": scripted.Text + scripted.Rest}
		if len(scripted.Calls) > 0 {
			message["tool_calls"] = scripted.toolCalls(n)
		}
		reply(out, http.StatusOK, completion("chat.completion", n, object{"message": message, "finish_reason": scripted.finish()}))
	}
}

func (w *world) scripted(n int, lastMessage string, offersTools bool) (response, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if n > len(w.script) {
		w.breach("model request %d is past the end of the script", n)
		return response{}, false
	}
	scripted := w.script[n-1]
	if scripted.NoTools && offersTools {
		w.breach("model request %d offers tools", n)
	}
	for _, mention := range scripted.Mentions {
		if !strings.Contains(lastMessage, mention) {
			w.breach("model request %d does not mention %q in its last message: %s", n, mention, lastMessage)
		}
	}
	return scripted, true
}

func (s *response) stream(out http.ResponseWriter, n int, hold func() bool) {
	out.Header().Set("Content-Type", "text/event-stream")
	chunk := func(delta object, finish any) {
		data, _ := json.Marshal(completion("chat.completion.chunk", n, object{"delta": delta, "finish_reason": finish}))
		fmt.Fprintf(out, "data: %s\n\n", data)
		_ = http.NewResponseController(out).Flush()
	}
	chunk(object{"role": "assistant", "content": s.Text}, nil)
	if !hold() {
		return
	}
	for _, word := range strings.SplitAfter(s.Rest, " ") {
		if word != "" {
			chunk(object{"content": word}, nil)
		}
	}
	for _, call := range s.toolCalls(n) {
		chunk(object{"tool_calls": []object{call}}, nil)
	}
	chunk(object{}, s.finish())
	fmt.Fprint(out, "data: [DONE]\n\n")
}

func (s *response) toolCalls(n int) (calls []object) {
	for i, call := range s.Calls {
		arguments := object{}
		if call.Text != "" {
			arguments["text"] = call.Text
		}
		if call.Final != nil {
			arguments["final"] = *call.Final
		}
		encoded, _ := json.Marshal(arguments)
		calls = append(calls, object{
			"index": i, "id": fmt.Sprintf("call_%d_%d", n, i), "type": "function",
			"function": object{"name": call.Tool, "arguments": string(encoded)},
		})
	}
	return calls
}

func (s *response) finish() string {
	if len(s.Calls) > 0 {
		return "tool_calls"
	}
	return "stop"
}

func completion(kind string, n int, choice object) object {
	choice["index"] = 0
	body := object{"id": fmt.Sprintf("chatcmpl-%d", n), "object": kind, "created": 1, "model": "scripted", "choices": []object{choice}}
	if choice["finish_reason"] != nil {
		body["usage"] = object{"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
	}
	return body
}

func refuse(out http.ResponseWriter, status int, why string) {
	reply(out, status, object{"error": object{"message": why, "type": "scripted"}})
}
