package store

import (
	"context"
	"errors"
	"maps"

	"github.com/turnkeeper/turnkeeper/events"
)

// Survey is what reading a whole log found.
type Survey struct {
	// Head is the last commit that can be read, and Last the last one written.
	Head *Commit
	Last uint64
	// Commits counts those that are whole.
	Commits int
	// Lost holds the commits that are gone, other than those the head allows for.
	Lost Ranges
	// Broken holds the turns that go on after a lost commit of theirs, or that
	// the log already declares damaged. Each maps to its first commit.
	Broken map[events.Key]uint64
	// Unsure holds the turns that were live when a commit was lost and are not
	// mentioned after it. The log alone cannot say whether it held more of them.
	Unsure map[events.Key]uint64
}

// Verify reads every commit and checks its counter and checksum.
func (l *Log) Verify(ctx context.Context) (*Survey, error) {
	head, last, err := l.Head(ctx)
	if err != nil {
		return nil, err
	}
	s := &Survey{Head: head, Last: last, Broken: map[events.Key]uint64{}, Unsure: map[events.Key]uint64{}}
	live := map[events.Key]uint64{}
	for c, err := range l.Read(ctx, head.Floor, last, head.Lost) {
		if lost, ok := errors.AsType[*LostError](err); ok {
			s.Lost = s.Lost.Add(Range{lost.Seq, lost.Seq})
			maps.Copy(s.Unsure, live)
			clear(live)
			continue
		} else if err != nil {
			return nil, err
		}
		s.Commits++
		for _, turns := range []map[events.Key]uint64{live, s.Broken, s.Unsure} {
			dropDeleted(turns, c.Tombstones)
		}
		for _, e := range c.Entries {
			if !e.Kept(head.Horizon) {
				continue
			}
			delete(s.Unsure, e.Key)
			delete(live, e.Key)
			if e.Damaged || s.Lost.Contains(e.Prev) {
				s.Broken[e.Key] = e.First
			} else if e.Live {
				live[e.Key] = e.First
			}
		}
	}
	return s, nil
}

func dropDeleted(turns map[events.Key]uint64, tombstones []Tombstone) {
	if len(tombstones) > 0 {
		deleted := Deleted{}.Add(tombstones)
		maps.DeleteFunc(turns, func(key events.Key, first uint64) bool { return deleted.Has(key, first) })
	}
}
