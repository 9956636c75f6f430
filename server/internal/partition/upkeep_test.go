package partition_test

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
	"github.com/turnkeeper/turnkeeper/store"
)

// retain is the simulation's --retain.
const retain = 2 * time.Minute

// newKeeper returns the keeper of a node's present partition. It outlives a crash,
// as a process does that was only paused.
func (n *node) newKeeper(log *store.Log) *partition.Keeper {
	p, x := n.p, n.index
	return &partition.Keeper{
		Log: log, Index: x, ScrubBytes: 10,
		Do: func(_ context.Context, job partition.Upkeep) (partition.Result, error) {
			if n.p != p {
				return partition.Result{}, errTimeout
			}
			return n.upkeep(job)
		},
		AwaitIndex: func(_ context.Context, seq uint64) error {
			defer n.setPausable(false)()
			for i := 0; i < 4 && n.p == p && !n.drafting && p.Indexed() < seq; i++ {
				n.flush()
			}
			if n.p != p || p.Indexed() < seq {
				return errTimeout
			}
			return nil
		},
	}
}

// upkeep commits a job, behind whatever the draft has already.
func (n *node) upkeep(job partition.Upkeep) (result partition.Result, err error) {
	defer n.setPausable(false)()
	if !n.p.Leading() || n.p.Full() {
		return result, errTimeout
	}
	n.p.Do(n.ctx, n.clock(), partition.Job{Upkeep: &job, Done: func(r partition.Result, refusal error) { result, err = r, refusal }})
	n.commit()
	return result, err
}

func (s *sim) setPausable(pausable bool) (restore func()) {
	was := s.pausable
	s.pausable = pausable
	return func() { s.pausable = was }
}

// pause lets the world go on between two of a keeper's requests, sometimes for long.
func (s *sim) pause() {
	if s.pausable && s.faults > 0 && s.percent(6) {
		defer s.setPausable(false)()
		for range pick(s, 2, 10, 80) {
			if s.steps > 0 {
				s.step()
			}
		}
	}
}

// keep runs one of the keeper's tasks, whether or not the node really leads.
func (n *node) keep() {
	if n.keeping == n.keeper || !n.p.Leading() {
		return
	}
	k, at := n.keeper, partition.Position{Seq: n.p.Seq(), Horizon: n.p.Horizon()}
	n.keeping = k
	defer func() { n.keeping = nil }()
	defer n.setPausable(true)()
	var err error
	switch roll := n.IntN(10); {
	case roll < 1 && n.deletes:
		key := pick(n.sim, n.keys...)
		n.forgotten[key] = true
		_, err = n.upkeep(partition.Upkeep{Forget: []events.Key{key}})
	case roll < 3 && n.deletes:
		_, err = k.Expire(n.ctx, n.clock().Add(-retain))
	case len(at.Erasing) > 0:
		err = k.Erase(n.ctx, at)
	default:
		err = k.Archive(n.ctx, at, uint64(n.IntN(2))*at.Seq)
	}
	if store.IsLost(err) {
		n.fail(errLost, "the keeper says that %v", err)
	}
}

// finishErasing is for a node that leads, and meets no faults.
func (n *node) finishErasing() {
	at := partition.Position{Seq: n.p.Seq(), Horizon: n.p.Horizon()}
	if err := errors.Join(n.keeper.Erase(n.ctx, at), n.keeper.Log.Tidy(n.ctx, at.Horizon)); err != nil {
		n.fail(errStuck, "%v", err)
	}
}

// deleted reports whether the log has ever deleted a turn of that name.
func (s *sim) deleted(key events.Key) bool {
	if !s.deletes {
		return false
	}
	s.written()
	return s.graves[store.Digest(key)].To > 0
}

// auditArchive reads the log as a new instance does, and holds it against all that
// was ever appended: what is deleted is gone, and nothing else is.
func (s *sim) auditArchive() {
	written := s.written()
	if len(written) == 0 {
		return
	}
	head, next := written[len(written)-1], uint64(0)
	for c, err := range store.NewLog("sim", 0, s.stream, s.stream.shelf).Read(s.ctx, head.Floor, head.Seq, nil) {
		if next = max(next+1, head.Floor); err != nil || c.Seq != next {
			s.fail(errLost, "in place of commit %d: %v", next, err)
			return
		}
		want := written[c.Seq-1]
		if c.Sum != want.Sum || !slices.EqualFunc(c.Entries, want.Entries, func(got, want store.Entry) bool {
			if s.deletedAfter(want, c.Seq) {
				return got.Erased && got.Key == events.Key{}
			}
			return got.Key == want.Key && slices.Equal(got.Lines, want.Lines)
		}) {
			s.fail(errLost, "commit %d is not what was written, less the deleted turns", c.Seq)
		}
	}
	generations := map[uint64]int{}
	for id := range s.stream.shelf.volumes {
		if generations[id.From]++; generations[id.From] > 1 {
			s.fail(errStuck, "volume %v has another generation", id)
		}
	}
}

// deletedAfter reports whether a commit from seq on deletes the turn of an entry.
func (s *sim) deletedAfter(e store.Entry, seq uint64) bool {
	return slices.ContainsFunc(s.commits[seq-1:], func(c *store.Commit) bool { return store.Deleted{}.Add(c.Tombstones).Has(e.Key, seq) })
}
