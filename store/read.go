package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
)

// scanLimit bounds the commits that one request asks for.
const scanLimit = 512

// LostError reports a commit that is missing or fails its checksum.
type LostError struct {
	Partition int
	Seq       uint64
}

func (e *LostError) Error() string {
	return fmt.Sprintf("commit %d of partition %d is missing or corrupt", e.Seq, e.Partition)
}

// IsLost reports whether err is a [LostError].
func IsLost(err error) bool {
	_, lost := errors.AsType[*LostError](err)
	return lost
}

// Get returns one commit. One that retention has dropped counts as lost.
func (l *Log) Get(ctx context.Context, seq uint64) (*Commit, error) {
	c, _, err := l.get(ctx, seq)
	return c, err
}

// get also returns, for a lost commit, the last of the run that is lost with it.
func (l *Log) get(ctx context.Context, seq uint64) (c *Commit, lostTo uint64, err error) {
	if c := l.archive.peek(ctx, seq); c != nil {
		return c, 0, nil
	}
	// A commit is archived before it leaves the stream, so this order cannot miss it.
	data, err := l.stream.Get(ctx, seq)
	if err == nil {
		c, err = decode(seq, data)
	}
	if isGone(err) {
		c, lostTo, err = l.archive.find(ctx, seq)
	}
	switch {
	case isGone(err):
		return nil, lostTo, &LostError{l.Partition, seq}
	case err != nil:
		return nil, 0, fmt.Errorf("read commit %d of partition %d: %w", seq, l.Partition, err)
	}
	return c, 0, nil
}

func isGone(err error) bool { return errors.Is(err, ErrMissing) || errors.Is(err, errCorrupt) }

// Read yields the commits from one number to another, both included, which must
// have been written. They may be shared, and must not be changed. It passes over
// those in skip, and those that retention has dropped, even while it reads. For
// any other that is gone it yields a [LostError] and can go on; every other error
// ends it.
func (l *Log) Read(ctx context.Context, from, to uint64, skip Ranges) iter.Seq2[*Commit, error] {
	return func(yield func(*Commit, error) bool) {
		// The first scans are short, since many readers stop after one page.
		s := scanner{log: l, to: to, limit: 16}
		for seq := from; seq <= to; seq = max(seq+1, s.floor) {
			if skip.Contains(seq) {
				continue
			}
			c, err := s.take(ctx, seq)
			if seq < s.floor {
				continue
			}
			if !yield(c, err) || err != nil && !IsLost(err) {
				return
			}
		}
	}
}

// scanner is the state of one [Log.Read].
type scanner struct {
	log       *Log
	to, limit uint64
	// ahead holds messages of the stream that are yet to be taken.
	ahead []Message
	// floor and lostTo are learned when a commit is missing.
	floor, lostTo uint64
}

func (s *scanner) take(ctx context.Context, seq uint64) (*Commit, error) {
	l := s.log
	if seq <= s.lostTo {
		return nil, &LostError{l.Partition, seq}
	}
	if c := s.scan(ctx, seq); c != nil {
		return c, nil
	}
	c, lostTo, err := l.get(ctx, seq)
	if !IsLost(err) {
		return c, err
	}
	// The floor is raised before anything is dropped, so the head explains retention.
	head, last, failed := l.Head(ctx)
	switch {
	case failed != nil:
		return nil, failed
	case last < seq:
		// A leader that has been replaced without knowing lacks the newest commits.
		return nil, fmt.Errorf("read commit %d of partition %d: the server has only %d", seq, l.Partition, last)
	}
	s.floor, s.lostTo = head.Floor, lostTo
	return nil, err
}

// scan returns a commit of the stream, if a quick read finds it whole.
func (s *scanner) scan(ctx context.Context, seq uint64) *Commit {
	for len(s.ahead) > 0 && s.ahead[0].Seq < seq {
		s.ahead = s.ahead[1:]
	}
	if len(s.ahead) == 0 && seq > s.log.Archived() {
		// If the scan fails, the leader is asked, and its word counts.
		s.ahead, _ = s.log.stream.Scan(ctx, seq, int(min(s.limit, s.to-seq+1)))
		s.limit = min(2*s.limit, scanLimit)
	}
	if len(s.ahead) == 0 || s.ahead[0].Seq != seq {
		return nil
	}
	c, _ := decode(seq, s.ahead[0].Data)
	return c
}

// Fetch is [Log.Read] for chosen commits, given in rising order.
func (l *Log) Fetch(ctx context.Context, seqs []uint64) iter.Seq2[*Commit, error] {
	return func(yield func(*Commit, error) bool) {
		for rest := seqs; len(rest) > 0; {
			run := 1
			for run < len(rest) && rest[run] == rest[run-1]+1 {
				run++
			}
			for c, err := range l.Read(ctx, rest[0], rest[run-1], nil) {
				if !yield(c, err) || err != nil && !IsLost(err) {
					return
				}
			}
			rest = rest[run:]
		}
	}
}
