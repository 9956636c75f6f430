package demo

import (
	"context"
	"sync"

	"github.com/turnkeeper/turnkeeper/client"
)

// Reply is one answer of a scripted model: closing text, or calls.
type Reply struct {
	Text  string
	Calls []Call
	// Hang makes the provider never answer.
	Hang bool
}

// Call is a call of the named tool, or of the message tool if Tool is empty.
type Call struct {
	Tool    string
	Message client.Message
}

// Empty is a reply with no text and no calls.
var Empty = Reply{}

// Closing ends the attempt with text.
func Closing(text string) Reply { return Reply{Text: text} }

// Run calls a tool.
func Run(tool string) Reply { return Reply{Calls: []Call{{Tool: tool}}} }

// Progress calls the message tool with final set to false.
func Progress(text string) Reply { return say(text, new(false)) }

// Final calls the message tool with final set to true.
func Final(text string) Reply { return say(text, new(true)) }

// Unmarked calls the message tool and leaves final out.
func Unmarked(text string) Reply { return say(text, nil) }

func say(text string, final *bool) Reply {
	return Reply{Calls: []Call{{Message: client.Message{Text: text, Final: final}}}}
}

// Tally is what a bot did in a turn, counted outside Turnkeeper.
type Tally struct {
	Posts      []string `json:"posts"`
	Tools      []string `json:"tools"`
	ModelCalls int      `json:"model_calls"`
}

// World stands in for the model, the tools and the chat, and keeps the tally.
type World struct {
	// Script is what the model answers, in order. After it, every answer is empty.
	Script []Reply

	mu    sync.Mutex
	tally Tally
}

// Tally returns what has happened so far.
func (w *World) Tally() Tally {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.tally
}

func (w *World) callModel() Reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tally.ModelCalls++; w.tally.ModelCalls > len(w.Script) {
		return Empty
	}
	return w.Script[w.tally.ModelCalls-1]
}

func (w *World) runTool(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tally.Tools = append(w.tally.Tools, name)
}

func (w *World) post(_ context.Context, text string) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tally.Posts = append(w.tally.Posts, text)
	return "", nil
}
