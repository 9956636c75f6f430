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

// Get returns one commit as the stream's leader has it.
func (l *Log) Get(ctx context.Context, seq uint64) (*Commit, error) {
	var c *Commit
	data, err := l.stream.Get(ctx, seq)
	if err == nil {
		c, err = decode(seq, data)
	}
	switch {
	case errors.Is(err, ErrMissing), errors.Is(err, errCorrupt):
		return nil, &LostError{l.Partition, seq}
	case err != nil:
		return nil, fmt.Errorf("read commit %d of partition %d: %w", seq, l.Partition, err)
	}
	return c, nil
}

// Read yields the commits from one number to another, both included, which must
// have been written. It passes over those in skip. For any other that is gone it
// yields a [LostError] and can go on; every other error ends it.
func (l *Log) Read(ctx context.Context, from, to uint64, skip Ranges) iter.Seq2[*Commit, error] {
	return func(yield func(*Commit, error) bool) {
		var ahead []Message
		// The first scans are short, since many readers stop after one page.
		limit := uint64(16)
		for seq := from; seq <= to; seq++ {
			if skip.Contains(seq) {
				continue
			}
			for len(ahead) > 0 && ahead[0].Seq < seq {
				ahead = ahead[1:]
			}
			if len(ahead) == 0 {
				// If the scan fails, the leader is asked below, and its word counts.
				ahead, _ = l.stream.Scan(ctx, seq, int(min(limit, to-seq+1)))
				limit = min(2*limit, scanLimit)
			}
			c, err := l.take(ctx, seq, ahead)
			if !yield(c, err) || err != nil && !IsLost(err) {
				return
			}
		}
	}
}

// take returns commit seq from the front of a scan, or else from the leader.
func (l *Log) take(ctx context.Context, seq uint64, scanned []Message) (*Commit, error) {
	if len(scanned) > 0 && scanned[0].Seq == seq {
		if c, err := decode(seq, scanned[0].Data); err == nil {
			return c, nil
		}
	}
	c, err := l.Get(ctx, seq)
	if !IsLost(err) {
		return c, err
	}
	// A leader that has been replaced without knowing lacks the newest commits.
	if last, failed := l.Last(ctx); failed != nil {
		return nil, failed
	} else if last < seq {
		return nil, fmt.Errorf("read commit %d of partition %d: the server has only %d", seq, l.Partition, last)
	}
	return nil, err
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
