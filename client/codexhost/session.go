package codexhost

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// keptAttempts is how many of a session's attempts can still report late items.
const keptAttempts = 32

// session is one conversation and its Codex thread.
type session struct {
	name string
	// busy holds a token while one of the session's turns runs.
	busy chan struct{}
	// posting keeps a status line from overlapping another post.
	posting sync.Mutex

	// Host.mu guards the rest. Only the turn that runs sets these two.
	thread, model string
	attempts      []*attempt // the latest, oldest first
	lastTurn      string     // Codex's id of the thread's latest turn
	// tail is closed when all that was queued for the session is done.
	tail chan struct{}
}

func (h *Host) session(name string) *session {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.sessions[name]
	if s == nil {
		s = &session{name: name, busy: make(chan struct{}, 1), tail: make(chan struct{})}
		close(s.tail)
		h.sessions[name] = s
	}
	return s
}

// ensureThread starts the session's thread on its first turn.
func (h *Host) ensureThread(ctx context.Context, s *session) error {
	if s.thread != "" {
		return nil
	}
	params := object{}
	maps.Copy(params, h.opts.Thread)
	params["dynamicTools"] = append([]any{messageTool(h.opts.MessageTool)}, h.opts.Tools...)
	params["experimentalRawEvents"] = true
	var started struct {
		Thread struct {
			ID string `json:"id"`
		} `json:"thread"`
		Model string `json:"model"`
	}
	if err := h.codex.call(ctx, "thread/start", params, &started); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	s.thread, s.model = started.Thread.ID, started.Model
	h.threads[s.thread] = s
	return nil
}

// queue runs step after all that the session has queued before. Reports and
// posts thus keep Codex's order, and a slow chat holds up no other session.
// The caller holds h.mu.
func (h *Host) queue(s *session, step func()) {
	before, done := s.tail, make(chan struct{})
	s.tail = done
	h.tasks.Go(func() {
		defer close(done)
		<-before
		step()
	})
}

// attemptOf returns the attempt that is a Codex turn, or nil if the host did
// not start that turn. The caller holds h.mu.
func (h *Host) attemptOf(thread, turn string) *attempt {
	s := h.threads[thread]
	if s == nil || turn == "" {
		return nil
	}
	i := slices.IndexFunc(s.attempts, func(a *attempt) bool { return a.codexTurn == turn })
	if i < 0 {
		return nil
	}
	return s.attempts[i]
}
