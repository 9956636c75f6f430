package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
)

// appendTries bounds how often one commit is sent before its fate is left open.
const appendTries = 4

var (
	// ErrFenced means that another commit holds the place. This one never lands.
	ErrFenced = errors.New("another writer committed first")
	// ErrMissing means that a stream has no message at a sequence.
	ErrMissing = errors.New("no such message")
)

// Stream is the numbered sequence of messages under a [Log]. [Open] gives each
// log a JetStream stream; a simulation can supply its own.
type Stream interface {
	// Append stores data at seq if the last message is at seq-1, and otherwise
	// returns [ErrFenced]. After any other error, data may still be stored.
	Append(ctx context.Context, seq uint64, data []byte) error
	// Get asks the stream's leader for one message, or returns [ErrMissing].
	Get(ctx context.Context, seq uint64) ([]byte, error)
	// Scan returns up to limit messages, none before from. It is quick but proves
	// nothing: it may stop early and passes over what it cannot read.
	Scan(ctx context.Context, from uint64, limit int) ([]Message, error)
	// Last asks the stream's leader for the last sequence used.
	Last(ctx context.Context) (uint64, error)
	// Purge deletes the messages before floor.
	Purge(ctx context.Context, floor uint64) error
	// Restart deletes every message, and gives the next one the sequence first.
	Restart(ctx context.Context, first uint64) error
}

// Message is one message of a [Stream].
type Message struct {
	Seq  uint64
	Data []byte
}

// Log is one partition's commits: the newest in a [Stream], and the others in
// the volumes of a [Shelf]. Reads are safe for concurrent use. Appends come from
// one goroutine, and the archive is tended by one.
type Log struct {
	// Partition counts from 0.
	Partition int
	// ID is the same for all partitions of a store, and differs between stores.
	ID string

	// Sizes says how the archive is cut up. Logs of any sizes read each other.
	Sizes Sizes

	stream       Stream
	archive      archive
	body, sealed []byte
	// purged is the last commit that this process has purged from the stream.
	purged uint64
}

// NewLog returns the log that a stream and a shelf hold.
func NewLog(id string, partition int, s Stream, shelf Shelf) *Log {
	return &Log{ID: id, Partition: partition, Sizes: defaultSizes, stream: s, archive: archive{shelf: shelf, blocks: newBlockCache()}}
}

// Append stores c at c.Seq. After [ErrFenced] or [ErrTooLarge] it never will be
// stored. After any other error it still may, until another commit takes c.Seq.
func (l *Log) Append(ctx context.Context, c *Commit) (err error) {
	l.body = c.appendBody(l.body[:0])
	if l.sealed, err = Seal(l.sealed[:0], l.body); err == nil {
		c.Sum, c.Size = checksum(l.sealed), len(l.sealed)
		err = l.send(ctx, c.Seq, l.sealed)
	}
	if err != nil {
		return fmt.Errorf("append commit %d to partition %d: %w", c.Seq, l.Partition, err)
	}
	return nil
}

// send repeats the same bytes under the same fence. A refusal proves nothing by
// itself, since an earlier try may be what it collided with: only the message
// that holds the place says who won.
func (l *Log) send(ctx context.Context, seq uint64, data []byte) (failure error) {
	for range appendTries {
		err := l.stream.Append(ctx, seq, data)
		if errors.Is(err, ErrFenced) {
			var stored []byte
			if stored, err = l.stream.Get(ctx, seq); err == nil && !bytes.Equal(stored, data) {
				return ErrFenced
			}
		}
		if err == nil || ctx.Err() != nil {
			return err
		}
		// The first failure tends to name the cause, and later ones only time out.
		failure = cmp.Or(failure, err)
	}
	return failure
}

// Last returns the number of the last commit. It is never stale.
func (l *Log) Last(ctx context.Context) (uint64, error) {
	t, err := l.archive.known(ctx)
	var last uint64
	if err == nil {
		last, err = l.stream.Last(ctx)
	}
	if err != nil {
		return 0, fmt.Errorf("find the end of partition %d: %w", l.Partition, err)
	}
	if t.end > 0 {
		// The last commit is never archived, so one follows the archive, if only as a loss.
		last = max(last, t.end+1)
	}
	return last, nil
}

// Resume lets appends go on after [Log.Last], where the stream has been cut back
// into what the archive holds. No other process may be using the log.
func (l *Log) Resume(ctx context.Context) error {
	last, err := l.Last(ctx)
	if err != nil {
		return err
	}
	stored, err := l.stream.Last(ctx)
	if err == nil && stored < last {
		err = l.stream.Restart(ctx, last+1)
	}
	if err != nil {
		return fmt.Errorf("resume partition %d after commit %d: %w", l.Partition, last, err)
	}
	return nil
}

// Head returns the last commit that can be read, and the number of the last
// one written. They differ if the tail is damaged. An empty log has commit 0.
func (l *Log) Head(ctx context.Context) (head *Commit, last uint64, err error) {
	if last, err = l.Last(ctx); err != nil {
		return nil, 0, err
	}
	for seq := last; seq > 0; seq-- {
		if head, err = l.Get(ctx, seq); !IsLost(err) {
			return head, last, err
		}
	}
	return &Commit{Horizon: Horizon{Floor: 1}}, last, nil
}
