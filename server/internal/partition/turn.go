package partition

import (
	"container/list"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/index"
	"github.com/turnkeeper/turnkeeper/projector"
	"github.com/turnkeeper/turnkeeper/settlement"
	"github.com/turnkeeper/turnkeeper/store"
)

// turn is a turn in memory. All but its state is as of the last commit.
type turn struct {
	index.Ref
	// state is nil until it is needed, and again after a change is taken back or
	// the turn has waited behind many others.
	state *projector.Turn
	// size is the length of the records in state.
	size int

	// deadline is when the rules want a tick. None comes before hold, which a
	// new leader sets to grace from then.
	deadline, hold time.Time
	grace          time.Duration
	// slot is the turn's place among the timers, counted from 1, or 0.
	slot int
	// workers are those whose loss would change the turn.
	workers []string

	// dirty is true if no batch has the turn as it is, and flushing while the
	// index is writing one that has it.
	dirty, flushing bool
	// dropped is true once the turn has been deleted.
	dropped    bool
	cached     *list.Element
	cachedSize int
	waiting    *list.Element
}

// find returns a turn, perhaps without its state, or nil if there is none.
func (p *Partition) find(key events.Key) (*turn, error) {
	if t := p.turns[key]; t != nil {
		return t, nil
	}
	stored, err := p.lookUp(key)
	if stored == nil {
		return nil, err
	}
	t := &turn{Ref: stored.Ref}
	t.Live = false // A live turn is out of memory only if it has been erased.
	p.turns[key] = t
	p.rest(t)
	return t, nil
}

// lookUp asks the index, which may still hold a turn that has been deleted.
func (p *Partition) lookUp(key events.Key) (*index.Stored, error) {
	stored, err := p.c.Index.Find(key)
	if err != nil {
		return nil, fmt.Errorf("look up a turn: %w", err)
	}
	if stored == nil || stored.ID.First() < p.horizon.Floor || p.deletions.set.Has(key, stored.ID.First()) {
		return nil, nil
	}
	return stored, nil
}

// create adds a turn that has no records yet.
func (p *Partition) create(key events.Key) *turn {
	t := &turn{Ref: index.Ref{Key: key}, state: projector.New(key)}
	p.turns[key] = t
	return t
}

// guard turns a panic in the rules into an error, so that it stops one turn only.
func guard(rules func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return rules()
}

// damage stops a turn for good. What is left of it could give a wrong verdict.
func (p *Partition) damage(t *turn, cause error) {
	p.logTurn("turn is damaged; run turnkeeper verify", t, cause)
	t.Damaged, t.state, t.size = true, nil, 0
	p.changed(t)
}

func (p *Partition) logTurn(message string, t *turn, cause error) {
	p.c.Logger.Error(message, zap.String("session", t.Key.Session), zap.String("turn", t.Key.Turn), zap.Error(cause))
}

// committed notes that a commit's nth entry, which t.state holds, is t's.
func (p *Partition) committed(t *turn, c *store.Commit, n int) {
	if len(t.Commits) == 0 {
		t.ID = index.NewID(p.c.Log.Partition, c.Seq, n)
	}
	if len(t.Commits) == 0 || t.Commits[len(t.Commits)-1] != c.Seq {
		t.Commits = append(t.Commits, c.Seq)
	}
	t.Written = c.Time
	p.changed(t)
}

// changed brings the timers up to date with a turn, and queues it for the index.
func (p *Partition) changed(t *turn) {
	p.refresh(t)
	if !t.dirty {
		t.dirty, p.dirty = true, append(p.dirty, t)
		p.uncache(t)
	}
}

// refresh reads off a turn's state whether it has a deadline, and which.
func (p *Partition) refresh(t *turn) {
	if t.Live {
		p.live--
	}
	t.Live = false
	var workers []string
	if !t.Damaged {
		err := guard(func() error {
			t.deadline, t.Live = settlement.Deadline(t.state)
			t.grace = time.Duration(t.state.Policy.ActLimit)
			if t.Live {
				workers = t.state.Workers()
			}
			return nil
		})
		if err != nil {
			p.logTurn("turn has no timers, since its deadline cannot be worked out", t, err)
		}
	}
	if t.Live {
		p.live++
	}
	p.setWorkers(t, workers)
	p.schedule(t)
}
