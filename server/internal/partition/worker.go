package partition

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// loss is a worker.lost that waits for room in a draft.
type loss struct {
	turn   *turn
	worker string
}

// Workers yields the workers whose loss would change one of the partition's turns.
func (p *Partition) Workers() iter.Seq[string] { return maps.Keys(p.workers) }

// LoseWorkers has [Partition.Fire] tell each turn that depends on one of the
// workers. A partition that steps down forgets what it has yet to tell.
func (p *Partition) LoseWorkers(workers []string) {
	if len(workers) == 0 {
		return
	}
	for _, t := range p.turns {
		for _, worker := range t.workers {
			if slices.Contains(workers, worker) {
				p.losses = append(p.losses, loss{t, worker})
			}
		}
	}
	slices.SortStableFunc(p.losses, func(a, b loss) int { return cmp.Compare(a.turn.ID, b.turn.ID) })
}

// fireLosses adds the waiting losses to the draft, until it is full.
func (p *Partition) fireLosses(ctx context.Context, now time.Time) {
	for len(p.losses) > 0 && !p.Full() {
		t, worker := p.losses[0].turn, p.losses[0].worker
		p.losses = p.losses[1:]
		if t.dropped || p.turns[t.Key] != t {
			continue
		}
		if p.draft.err = p.load(ctx, t); p.draft.err != nil || t.Damaged {
			continue
		}
		mark := p.draft.mark()
		err := guard(func() error {
			// A request may have ended the worker's part since.
			if !slices.Contains(t.state.Workers(), worker) {
				return nil
			}
			lost := events.Event{Type: events.WorkerLost, Session: t.Key.Session, Turn: t.Key.Turn, Worker: worker}
			return cmp.Or(p.step(t, []events.Event{lost}, now), p.draft.checkSize(mark, maxDecided))
		})
		if err != nil {
			p.logTurn("turn cannot be told that its worker is lost", t, err)
			p.undo(mark, t)
		}
	}
}

// setWorkers keeps count of the turns that depend on each worker.
func (p *Partition) setWorkers(t *turn, workers []string) {
	for _, worker := range workers {
		p.workers[worker]++
	}
	for _, worker := range t.workers {
		p.workers[worker]--
		if p.workers[worker] == 0 {
			delete(p.workers, worker)
		}
	}
	t.workers = workers
}
