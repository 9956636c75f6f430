package codexhost

import (
	"slices"
	"sync"
	"time"
)

// keptAttempts is how many of a session's attempts can still report late items.
const keptAttempts = 32

// keptForWork is how long a session that has work in the background may be idle.
const keptForWork = 24 * time.Hour

// session is one conversation and its Codex thread.
type session struct {
	name string
	// posting keeps posts from overlapping, and opening does so for openThread.
	posting, opening sync.Mutex

	// Host.mu guards the rest.
	line          []*slot // those that want the thread; the first has it
	idle          *time.Timer
	thread, model string
	// named is true if the thread can be found again, so that it can be forgotten.
	named      bool
	attempts   []*attempt      // the latest, oldest first
	lastTurn   string          // Codex's id of the thread's latest turn
	background map[string]bool // the calls that go on after their attempt
	// tail is closed when all that was queued for the session is done.
	tail chan struct{}
}

// sessionNamed returns a session, which it makes if need be. The caller holds h.mu.
func (h *Host) sessionNamed(name string) *session {
	s := h.sessions[name]
	if s == nil {
		s = &session{name: name, background: map[string]bool{}, tail: make(chan struct{})}
		close(s.tail)
		s.idle = time.AfterFunc(h.opts.ForgetAfter, func() { h.forget(s) })
		h.sessions[name] = s
	}
	return s
}

func (s *session) noteBackground(call string, goesOn bool) {
	if goesOn {
		s.background[call] = true
	} else {
		delete(s.background, call)
	}
}

// startIdling is called with h.mu held, when the session's line has emptied.
func (h *Host) startIdling(s *session) {
	switch {
	case h.ctx.Err() != nil:
	case len(s.background) > 0:
		s.idle.Reset(max(h.opts.ForgetAfter, keptForWork))
	default:
		s.idle.Reset(h.opts.ForgetAfter)
	}
}

// forget drops an idle session, and lets Codex unload its thread.
func (h *Host) forget(s *session) {
	// A turn that comes meanwhile waits here, and then resumes the thread.
	s.opening.Lock()
	defer s.opening.Unlock()
	h.mu.Lock()
	thread := s.thread
	if len(s.line) > 0 || thread != "" && !s.named {
		h.mu.Unlock()
		return
	}
	delete(h.threads, thread)
	s.thread, s.attempts, s.background = "", nil, map[string]bool{}
	h.mu.Unlock()

	if thread != "" {
		_ = h.codex.call(h.ctx, "thread/unsubscribe", object{"threadId": thread}, nil) // At worst it stays loaded.
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(s.line) == 0 && h.sessions[s.name] == s {
		delete(h.sessions, s.name)
	}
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
