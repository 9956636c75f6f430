package partition_test

import (
	"errors"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
	"github.com/turnkeeper/turnkeeper/store"
)

// audit holds everything that anyone was told against the log.
func (s *sim) audit() {
	turns := s.recover(uint64(len(s.stream.messages)), s.keys...)
	for i := 0; i < len(s.keys) && s.err == nil; i++ {
		t, told := turns[s.keys[i]], s.told[s.keys[i]]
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
		n.follow(false)
		for _, key := range s.keys {
			n.compare(turns[key])
		}
	}
}

// compare checks that what a node shows of a turn is what recovery gives.
func (n *node) compare(want *projector.Turn) {
	switch row, err := n.p.Read(n.ctx, want.Key, true); {
	case n.err != nil, errors.Is(err, events.ErrUnavailable):
	case want.Len() == 0 && errors.Is(err, events.ErrNotFound):
	case err != nil:
		n.fail(errDiverged, "%v", err)
	case encode(row.View) != encode(want.View()):
		n.fail(errDiverged, "\n got %s\nwant %s", encode(row.View), encode(want.View()))
	}
}

// recover folds turns from the start of the log, with no code of the partition's.
func (s *sim) recover(upTo uint64, keys ...events.Key) map[events.Key]*projector.Turn {
	turns := map[events.Key]*projector.Turn{}
	for _, key := range keys {
		turns[key] = projector.New(key)
	}
	var decoder events.Decoder
	faultless := &fakeStream{dice: &dice{Rand: s.Rand}, messages: s.stream.messages}
	for c, err := range store.NewLog("sim", 0, faultless, &fakeShelf{dice: faultless.dice, volumes: s.stream.shelf.volumes}).Read(s.ctx, 1, upTo, nil) {
		if err != nil {
			s.fail(errLost, "%v", err)
			return turns
		}
		for _, e := range c.Entries {
			if turns[e.Key] == nil {
				continue
			}
			for r, err := range e.Records(&decoder) {
				if err == nil {
					err = turns[e.Key].Apply(r)
				}
				if err != nil {
					s.fail(errDiverged, "%v", err)
					return turns
				}
			}
		}
	}
	return turns
}
