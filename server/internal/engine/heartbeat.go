package engine

import (
	"iter"
	"sync"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

const (
	// A worker's silence is counted in ticks and not read off a clock, so that
	// time in which this process was paused does not count against it.
	ticksPerTimeout = 10
	beatsPerTimeout = 5
	heartbeatTopic  = "worker"
)

// Heartbeat notes on every instance that a worker lives, or that it is leaving.
// Nothing is logged unless that makes it lost.
func (e *Engine) Heartbeat(beat events.Heartbeat) (events.HeartbeatAnswer, error) {
	answer := events.HeartbeatAnswer{Every: events.Duration(e.c.WorkerTimeout / beatsPerTimeout)}
	if e.peers == nil {
		e.noteHeartbeat(beat)
		return answer, nil
	}
	data, err := events.Marshal(beat)
	if err == nil {
		err = e.peers.Broadcast(heartbeatTopic, data)
	}
	return answer, coded(err)
}

func (e *Engine) relayedHeartbeat(data []byte) {
	var beat events.Heartbeat
	if err := events.Unmarshal(data, &beat); err == nil {
		e.noteHeartbeat(beat)
	}
}

func (e *Engine) noteHeartbeat(beat events.Heartbeat) {
	for _, r := range e.runners {
		if r.roster.heartbeat(beat) {
			nudge(r.queue.wake)
		}
	}
}

// timeWorkers counts the workers' silence until the engine stops.
func (e *Engine) timeWorkers() {
	period := e.c.WorkerTimeout / ticksPerTimeout
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-e.stopping.Done():
			return
		}
		// Heartbeats cannot arrive while NATS is down or hung.
		if e.c.Shared && e.c.Conn.FlushTimeout(e.c.WorkerTimeout/2) != nil {
			e.restartWorkerDeadlines()
			continue
		}
		for _, r := range e.runners {
			r.roster.tick()
			nudge(r.queue.wake)
		}
	}
}

func (e *Engine) restartWorkerDeadlines() {
	for _, r := range e.runners {
		r.roster.restart()
	}
}

// roster times the workers that one partition's turns depend on. It ignores the
// heartbeats of any other, so callers cannot make it grow.
type roster struct {
	mu      sync.Mutex
	workers map[string]silence
	// due is true if [roster.lost] may have news.
	due bool
}

type silence struct {
	ticks int
	left  bool
}

// heartbeat reports whether it has made a worker lost.
func (r *roster) heartbeat(beat events.Heartbeat) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.workers[beat.Worker]; !known {
		return false
	}
	r.workers[beat.Worker] = silence{left: beat.Leaving}
	r.due = r.due || beat.Leaving
	return beat.Leaving
}

// committed takes a worker's own events as a sign of life. One that was paused
// may start a turn before its next heartbeat.
func (r *roster) committed(records []events.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, record := range records {
		if e := record.Event; e != nil && e.Worker != "" && !e.Type.ByService() {
			r.workers[e.Worker] = silence{left: r.workers[e.Worker].left}
		}
	}
}

func (r *roster) tick() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, s := range r.workers {
		r.workers[id] = silence{s.ticks + 1, s.left}
	}
	r.due = true
}

// restart gives every worker its whole timeout again.
func (r *roster) restart() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, s := range r.workers {
		r.workers[id] = silence{left: s.left}
	}
}

// lost returns those of the needed workers that have left or been silent too
// long, and goes on timing the others.
func (r *roster) lost(needed iter.Seq[string]) (lost []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.due {
		return nil
	}
	kept := make(map[string]silence, len(r.workers))
	for id := range needed {
		if s := r.workers[id]; s.left || s.ticks > ticksPerTimeout {
			lost = append(lost, id)
		} else {
			kept[id] = s
		}
	}
	r.workers, r.due = kept, false
	return lost
}
