package client

import (
	"context"
	"sync"

	"github.com/turnkeeper/turnkeeper/events"
)

// StoppedError is the [context.Cause] of an attempt that a release or a cancel stopped.
type StoppedError struct {
	Decision events.Decision
}

func (e *StoppedError) Error() string { return "attempt stopped by " + e.Decision.Code() }

type attemptKey struct {
	events.Key
	attempt string
}

// runningAttempts are the attempts that this client reports and has yet to see
// stopped, each with the function that stops its [Attempt], if it has one.
type runningAttempts struct {
	mu    sync.Mutex
	stops map[attemptKey]context.CancelCauseFunc
}

func (r *runningAttempts) add(key attemptKey, stop context.CancelCauseFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stops == nil {
		r.stops = map[attemptKey]context.CancelCauseFunc{}
	}
	if r.stops[key] == nil {
		r.stops[key] = stop
	}
}

func (r *runningAttempts) remove(key attemptKey) (stop context.CancelCauseFunc, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	stop, found = r.stops[key]
	delete(r.stops, key)
	return stop, found
}

// observe follows the events that the client reports. Tools and sends can
// finish after their attempt, so they do not show that it runs.
func (r *runningAttempts) observe(e *events.Event) {
	key := attemptKey{e.Key(), e.Attempt}
	switch e.Type {
	case events.AttemptStarted, events.ResponseStarted, events.ResponseEnded, events.ToolStarted:
		r.add(key, nil)
	case events.AttemptEnded:
		r.remove(key)
	default:
	}
}

// stop ends the attempt that d names, and reports whether it ran here.
func (r *runningAttempts) stop(d *events.Decision) bool {
	stop, found := r.remove(attemptKey{d.Key(), d.Attempt})
	if stop != nil {
		stop(&StoppedError{*d})
	}
	return found
}

func stopsAttempt(d *events.Decision) bool {
	return d.Kind == events.Release || d.Kind == events.Cancel
}
