package engine

import (
	"context"
	"sync"
)

// signal wakes everyone who waits for a change. It costs nothing while nobody does.
type signal struct {
	mu   sync.Mutex
	next chan struct{}
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// until returns once done is true, which it checks after each change.
func (s *signal) until(ctx context.Context, done func() bool) error {
	for {
		s.mu.Lock()
		if s.next == nil {
			s.next = make(chan struct{})
		}
		changed := s.next
		s.mu.Unlock()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// nudge wakes one goroutine that waits on a channel with room for one value.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
