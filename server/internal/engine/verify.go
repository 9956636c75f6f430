package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/index"
	"github.com/turnkeeper/turnkeeper/store"
)

// declaredPerCommit bounds the damaged turns that one commit names.
const declaredPerCommit = 1000

// Verdict is what [Verify] found.
type Verdict struct {
	Partitions []Inspection `json:"partitions"`
	// IndexCorrupt is true if the index is damaged. The next start rebuilds it.
	IndexCorrupt bool `json:"index_corrupt"`
}

// Damaged reports whether anything is wrong that has not been accepted.
func (v *Verdict) Damaged() bool {
	return v.IndexCorrupt || slices.ContainsFunc(v.Partitions, func(in Inspection) bool { return len(in.Lost) > 0 })
}

// Inspection is the state of one partition's log.
type Inspection struct {
	Partition int `json:"partition"`
	// Commits counts those that are whole.
	Commits int `json:"commits"`
	// Lost holds the commits that are gone, and Accepted those that an operator
	// has already agreed to go on without.
	Lost     store.Ranges `json:"lost"`
	Accepted store.Ranges `json:"accepted"`
	// Turns holds every turn known to have lost records.
	Turns []events.Key `json:"turns"`
	// Complete is false if the index had not seen every lost commit. Turns then
	// includes all that were open at the time, and may miss others.
	Complete bool `json:"complete"`

	survey *store.Survey
	// firsts maps each of Turns to its first commit.
	firsts map[events.Key]uint64
}

// Verify reads every commit of a log that is stopped or running, and changes
// none. An index in dir, which no service may be using, makes the verdict sharper.
func Verify(ctx context.Context, nc *nats.Conn, subjects events.Subjects, domain, dir string) (v Verdict, err error) {
	s, err := store.Open(ctx, nc, store.Config{Subjects: subjects, Domain: domain, ReadOnly: true})
	if err != nil {
		return v, err
	}
	var x *index.Index
	if _, missing := os.Stat(filepath.Join(dir, index.File)); dir != "" && missing == nil {
		if x, err = index.Open(dir); err != nil {
			return v, err
		}
		defer x.Close()
		switch err := cmp.Or(x.Verify(ctx), x.Replaced); {
		case errors.Is(err, index.ErrCorrupt):
			v.IndexCorrupt, x = true, nil
		case err != nil && x.Replaced == nil:
			return v, err
		}
	}
	for _, log := range s.Logs {
		found, err := inspect(ctx, log, x)
		if err != nil {
			return v, err
		}
		v.Partitions = append(v.Partitions, *found)
	}
	return v, nil
}

// inspect surveys a log, and asks the index, if any, what the lost commits held.
func inspect(ctx context.Context, log *store.Log, x *index.Index) (*Inspection, error) {
	s, err := log.Verify(ctx)
	if err != nil {
		return nil, err
	}
	in := &Inspection{Partition: log.Partition, Commits: s.Commits, Lost: slices.Clone(s.Lost), Accepted: s.Head.Lost, survey: s, firsts: s.Broken}
	at, err := witnessed(ctx, log, x)
	if err != nil {
		return nil, err
	}
	seen := at.Seq
	if last := max(seen, at.Witnessed); last > s.Last {
		in.Lost = in.Lost.Add(store.Range{From: s.Last + 1, To: last})
	}
	if in.Complete = len(in.Lost) == 0 || in.Lost[len(in.Lost)-1].To <= seen; !in.Complete {
		maps.Copy(in.firsts, s.Unsure)
	}
	if len(in.Lost) > 0 && seen > 0 {
		refs, err := x.Holding(ctx, log.Partition, in.Lost.Contains)
		if err != nil {
			return nil, err
		}
		for _, ref := range refs {
			if ref.ID.First() >= s.Head.Floor {
				in.firsts[ref.Key] = ref.ID.First()
			}
		}
	}
	in.Turns = slices.SortedFunc(maps.Keys(in.firsts), func(a, b events.Key) int {
		return cmp.Or(cmp.Compare(a.Session, b.Session), cmp.Compare(a.Turn, b.Turn))
	})
	return in, nil
}

// witnessed returns how much of a log the index has seen.
func witnessed(ctx context.Context, log *store.Log, x *index.Index) (none index.Checkpoint, _ error) {
	if x == nil {
		return none, nil
	}
	at, err := x.Checkpoint(log.Partition)
	switch {
	case err != nil || at.Log != log.ID:
		return none, err
	case at.Seq == 0:
		return at, nil
	}
	switch c, err := log.Get(ctx, at.Seq); {
	case err == nil && c.Sum != at.Sum:
		return none, nil
	case err != nil && !store.IsLost(err):
		return none, err
	}
	return at, nil
}

// acceptDamage records in the log which commits and turns are lost, so that
// every instance and every later rebuild of the index agrees on it.
func (r *runner) acceptDamage(ctx context.Context) error {
	in, err := inspect(ctx, r.log, r.engine.index)
	if err != nil || len(in.Lost) == 0 {
		return err
	}
	if err := r.log.Resume(ctx); err != nil {
		return err
	}
	c := &store.Commit{Seq: in.survey.Last, Time: r.engine.clock.now(), Horizon: in.survey.Head.Horizon}
	for rest, last := in.Turns, false; !last; {
		n := min(len(rest), declaredPerCommit)
		c.Seq, c.Entries = c.Seq+1, nil
		for _, key := range rest[:n] {
			c.Entries = append(c.Entries, store.Entry{Key: key, First: min(in.firsts[key], c.Seq), Damaged: true})
		}
		// The commits are excused only once all their turns are declared. Numbers
		// past the end of a cut log need no excuse, since they are used again.
		if rest = rest[n:]; len(rest) == 0 {
			c.Lost, last = slices.Concat(c.Lost, in.survey.Lost), true
		}
		if err := r.log.Append(ctx, c); err != nil {
			return err
		}
	}
	r.logger.Warn("going on without lost commits", zap.Stringers("commits", in.Lost), zap.Int("damaged_turns", len(in.Turns)))
	if in.Lost[len(in.Lost)-1].To > in.survey.Last {
		return r.engine.index.Reset(r.log.Partition)
	}
	return nil
}
