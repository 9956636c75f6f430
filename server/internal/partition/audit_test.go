package partition_test

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
	"github.com/turnkeeper/turnkeeper/store"
)

// audit holds everything that anyone was told against the log.
func (s *sim) audit() {
	turns := s.recover(uint64(len(s.stream.messages)), s.keys...)
	for i := 0; i < len(s.keys) && s.err == nil; i++ {
		t, told := turns[s.keys[i]], s.told[s.keys[i]]
		if s.deleted(t.Key) {
			continue
		}
		for _, e := range told.acknowledged {
			if _, stored := t.Repeats(&e); !stored {
				s.fail(errLost, "%s", encode(e))
			}
		}
		for _, d := range told.decisions {
			if d.Number > t.Decided() || encode(new(t.Decision(d.Number)).Logged()) != encode(d.Logged()) {
				s.fail(errLost, "%s", encode(d))
			}
		}
		if t.Open() || t.Live() {
			s.fail(errStuck, "%s", encode(t.View()))
		}
	}
	for _, n := range s.nodes {
		n.p.StepDown()
		for i := 0; i < 10 && !n.follow(false); i++ {
			continue
		}
		for _, key := range s.keys {
			n.compare(turns[key])
		}
	}
	s.auditArchive()
}

// compare checks that what a node shows of a turn is what recovery gives.
func (n *node) compare(want *projector.Turn) {
	switch got, err := n.view(want.Key); {
	case n.err != nil, errors.Is(err, events.ErrUnavailable):
	case want.Len() == 0 && errors.Is(err, events.ErrNotFound):
	case err != nil:
		n.fail(errDiverged, "%v", err)
	case encode(got) != encode(want.View()):
		n.fail(errDiverged, "\n got %s\nwant %s", encode(got), encode(want.View()))
	}
}

func (n *node) view(key events.Key) (events.Turn, error) {
	switch reading, err := n.p.Read(key, true); {
	case err != nil:
		return events.Turn{}, err
	case reading.Turn != nil:
		return *reading.Turn, nil
	case reading.Stored != nil && n.percent(50):
		return n.index.rows[key].View, nil
	default:
		return partition.View(n.ctx, n.keeper.Log.Fetch, reading.Ref)
	}
}

// written returns every commit that was ever appended.
func (s *sim) written() []*store.Commit {
	if len(s.commits) == len(s.stream.messages) {
		return s.commits
	}
	sound := &dice{Rand: rand.New(rand.NewPCG(0, 0))}
	log := store.NewLog("sim", 0, &fakeStream{dice: sound, messages: s.stream.messages}, &fakeShelf{dice: sound})
	for c, err := range log.Read(s.ctx, uint64(len(s.commits)+1), uint64(len(s.stream.messages)), nil) {
		if err != nil {
			s.fail(errLost, "%v", err)
			break
		}
		s.commits = append(s.commits, c)
		s.graves.Add(c.Tombstones)
	}
	return s.commits
}

// recover folds turns from the start of the log, with no code of the partition's.
func (s *sim) recover(upTo uint64, keys ...events.Key) map[events.Key]*projector.Turn {
	turns := map[events.Key]*projector.Turn{}
	for _, key := range keys {
		turns[key] = projector.New(key)
	}
	written := s.written()
	for _, c := range written[:min(int(upTo), len(written))] {
		for _, e := range c.Entries {
			if turns[e.Key] != nil {
				s.fold(turns[e.Key], e)
			}
		}
		for _, key := range keys {
			if !slices.ContainsFunc(c.Tombstones, func(t store.Tombstone) bool { return t.Digest == store.Digest(key) }) {
				continue
			}
			if t := turns[key]; c.Forget && !s.forgotten[key] || !c.Forget && t.Live() {
				s.fail(errLost, "commit %d deletes turn %v", c.Seq, key)
			}
			turns[key] = projector.New(key)
		}
	}
	return turns
}

func (s *sim) fold(t *projector.Turn, e store.Entry) {
	for r, err := range e.Records(&s.decoder) {
		if err == nil {
			err = t.Apply(r)
		}
		if err != nil {
			s.fail(errDiverged, "%v", err)
			return
		}
	}
}
