package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/turnkeeper/turnkeeper/client"
)

// agent stands in for what a runtime has already: transcripts, a model, tools
// and a chat. Its model has the faults that real ones have.
type agent struct {
	mu          sync.Mutex
	chat        io.Writer
	transcripts map[string][]string // by chat
}

type call struct {
	tool, text string
	final      *bool
}

func (call) run(context.Context) error { return nil }

func (a *agent) note(chat, line string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.transcripts[chat] = append(a.transcripts[chat], line)
}

func (a *agent) noteResult(chat string, c call, err error) {
	a.note(chat, fmt.Sprintf("%s returned %v", c.tool, err))
}

// complete is a model call. A real model gets the instruction, if there is one, after the transcript.
func (a *agent) complete(ctx context.Context, chat, instruction string, withTools bool) (string, []call, error) {
	a.mu.Lock()
	transcript := a.transcripts[chat]
	a.mu.Unlock()
	switch {
	case len(transcript) == 0:
		return "", nil, fmt.Errorf("chat %q has no transcript in this process", chat)
	case instruction != "" && !withTools:
		return "I saved the file.", nil, nil
	case len(transcript) > 1: // After a call it has nothing to say.
		return "", nil, nil
	case strings.Contains(transcript[0], "deploy"):
		return "", []call{{tool: "message", text: "The deploy has started.", final: new(false)}}, nil
	case strings.Contains(transcript[0], "save"):
		return "", []call{{tool: "write_file"}}, nil
	case strings.Contains(transcript[0], "hello"):
		return "Hello!", nil, nil
	default:
		return "", nil, ctx.Err()
	}
}

func (a *agent) post(_ context.Context, to client.Place, text string) (receipt string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	_, err = fmt.Fprintf(a.chat, "%s: %s\n", to.Session, text)
	return "", err
}
