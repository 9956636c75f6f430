package partition_test

import (
	"errors"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
)

// soundLeader returns a node that leads, and meets no faults, for some turns.
func soundLeader(keys ...events.Key) *node {
	s := newSim(1)
	s.faults = 0
	for _, key := range keys {
		s.told[key] = &witness{}
	}
	n := s.nodes[0]
	n.open()
	n.follow(true)
	return n
}

func TestFaultInOneRequestSparesTheRestOfItsCommit(t *testing.T) {
	a, b := events.Key{Session: "s", Turn: "a"}, events.Key{Session: "s", Turn: "b"}
	n := soundLeader(a, b)
	s := n.sim
	event := func(key events.Key, e events.Event) events.Event {
		e.Session, e.Turn = key.Session, key.Turn
		return e
	}
	start := events.Event{Type: events.TurnStarted}
	claim := func(id string) events.Event {
		return events.Event{Type: events.SendStarted, Send: id, Final: new(true)}
	}
	// No decoder would let this through. It fails only after it has been folded.
	broken := events.Event{Type: events.Activity, Meta: []byte("{")}

	var (
		granted []string
		errs    []error
	)
	for _, request := range [][]events.Event{
		{event(a, start)},
		{event(b, start), event(a, claim("lost")), event(a, broken)},
		{event(a, claim("kept"))},
	} {
		n.p.Do(s.ctx, s.now, partition.Job{Events: request, Done: func(r partition.Result, err error) {
			granted, errs = append(granted, r.Answer.Granted...), append(errs, err)
		}})
	}
	if len(errs) > 0 {
		t.Fatal("an answer came before the commit")
	}
	n.commit()
	if errs[0] != nil || !errors.Is(errs[1], events.ErrInternal) || errs[2] != nil || len(granted) != 1 || granted[0] != "kept" {
		t.Fatalf("got the errors %v and the grants %v", errs, granted)
	}
	turns := s.recover(n.p.Seq(), a, b)
	n.compare(turns[a])
	if n.compare(turns[b]); s.err != nil || turns[a].Len() != 2 || turns[b].Len() != 0 {
		t.Fatalf("the turns have %d and %d events: %v", turns[a].Len(), turns[b].Len(), s.err)
	}
}
