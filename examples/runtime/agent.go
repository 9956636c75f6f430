package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

const modelName = "toy"

// agent stands in for what a runtime has already: transcripts, a model, tools
// and a chat. Its model has the faults that real ones have.
type agent struct {
	mu          sync.Mutex
	chat        io.Writer
	transcripts map[events.Key][]string
}

type call struct {
	tool, text string
	final      *bool
}

func (call) run(context.Context) error { return nil }

func (a *agent) hear(turn events.Key, line string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.transcripts[turn] = append(a.transcripts[turn], line)
}

func (a *agent) noteResult(turn events.Key, c call, err error) {
	a.hear(turn, fmt.Sprintf("%s returned %v", c.tool, err))
}

func (a *agent) complete(ctx context.Context, turn events.Key, withTools bool) (string, []call, error) {
	a.mu.Lock()
	transcript := a.transcripts[turn]
	a.mu.Unlock()
	switch {
	case len(transcript) == 0:
		return "", nil, fmt.Errorf("turn %q has no transcript in this process", turn.Turn)
	case !withTools:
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

func (a *agent) post(chat string) client.Post {
	return func(_ context.Context, text string) (string, error) {
		a.mu.Lock()
		defer a.mu.Unlock()
		_, err := fmt.Fprintf(a.chat, "%s: %s\n", chat, text)
		return "", err
	}
}
