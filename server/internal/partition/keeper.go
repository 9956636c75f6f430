package partition

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/store"
)

// MaxErasing is how many commits of tombstones gather before their turns are erased.
const MaxErasing = 64

// Keeper does the slow part of looking after a log: archiving, retention and
// erasing. It runs beside the partition, and changes that only through jobs. Each
// of its steps can be cut short and repeated, here or on another instance.
type Keeper struct {
	Log   *store.Log
	Index interface {
		Expired(ctx context.Context, partition int, cutoff time.Time, limit int) ([]events.Key, error)
		Oldest(ctx context.Context, partition int) (uint64, error)
	}
	// Do runs a job on the partition, which must be leading.
	Do func(context.Context, Upkeep) (Result, error)
	// AwaitIndex returns once the index holds a commit.
	AwaitIndex func(ctx context.Context, seq uint64) error
	// ScrubBytes is [store.ScrubBytes], but for a simulation.
	ScrubBytes int

	// padded is the last commit that padding is known to follow, and scrubbed the
	// last known to be out of the stream's files.
	padded, scrubbed uint64
}

// Archive moves the commits before a position to the archive: all up to due, and
// the others as far as they fill blocks.
func (k *Keeper) Archive(ctx context.Context, at Position, due uint64) (err error) {
	for more := true; more && err == nil; {
		more, err = k.Log.Archive(ctx, at.Horizon, at.Seq, due)
	}
	return err
}

// Expire deletes turns that have no timers and no record since cutoff, and reports
// whether it stopped early so that they can be erased. A turn that stays keeps no
// other from going.
func (k *Keeper) Expire(ctx context.Context, cutoff time.Time) (more bool, err error) {
	result, err := k.Do(ctx, Upkeep{})
	for err == nil && len(result.End.Erasing) < MaxErasing {
		var keys []events.Key
		if err = k.AwaitIndex(ctx, result.End.Seq); err == nil {
			keys, err = k.Index.Expired(ctx, k.Log.Partition, cutoff, MaxDeletions)
		}
		if err == nil && len(keys) > 0 {
			result, err = k.Do(ctx, Upkeep{Expire: keys, Cutoff: cutoff})
		}
		if err == nil && (len(keys) < MaxDeletions || result.Deleted == 0) {
			return false, k.raiseFloor(ctx, result.End)
		}
	}
	if err != nil {
		return false, fmt.Errorf("delete expired turns: %w", err)
	}
	return true, k.raiseFloor(ctx, result.End)
}

// raiseFloor lets whole volumes go, which is cheaper than erasing and needs no room.
func (k *Keeper) raiseFloor(ctx context.Context, at Position) error {
	if allowedFloor(at.Horizon, at.Seq) <= at.Floor {
		return nil
	}
	if err := k.AwaitIndex(ctx, at.Seq); err != nil {
		return err
	}
	floor, err := k.Index.Oldest(ctx, k.Log.Partition)
	if err != nil {
		return fmt.Errorf("find the oldest turn: %w", err)
	}
	// A turn that the index lacks began after that position.
	if floor == 0 || floor > at.Seq {
		floor = at.Seq + 1
	}
	if allowedFloor(at.Horizon, floor) <= at.Floor {
		return nil
	}
	result, err := k.Do(ctx, Upkeep{Floor: floor})
	if err == nil {
		err = k.Log.Tidy(ctx, result.End.Horizon)
	}
	return err
}

// Erase takes the turns that are deleted as of a position off the disk, and then
// says so in the log.
func (k *Keeper) Erase(ctx context.Context, at Position) error {
	if len(at.Erasing) == 0 {
		return nil
	}
	erasure, err := k.Log.Erasure(ctx, at.Horizon)
	if err == nil && erasure.Last > k.scrubbed {
		err = k.scrub(ctx, at, erasure.Last)
	}
	if err == nil {
		err = k.Log.Erase(ctx, erasure)
	}
	if err == nil {
		_, err = k.Do(ctx, Upkeep{Erased: slices.Max(at.Erasing)})
	}
	return err
}

// scrub gets the commits up to last out of the stream's files. It pads the stream
// until they are in none that is still written to, and then archives it all.
func (k *Keeper) scrub(ctx context.Context, at Position, last uint64) error {
	// Padding that cannot be archived would only fill the disk, try after try.
	if err := k.Archive(ctx, at, at.Seq); err != nil {
		return err
	}
	if last > k.padded {
		for left := k.ScrubBytes; left > 0; left -= store.MaxPadding {
			if _, err := k.Do(ctx, Upkeep{Padding: min(left, store.MaxPadding)}); err != nil {
				return err
			}
		}
		k.padded = at.Seq
	}
	// The last commit stays in the stream, so it is a small one.
	result, err := k.Do(ctx, Upkeep{Padding: 1})
	if err == nil {
		err = k.Archive(ctx, result.End, result.End.Seq)
	}
	if err == nil {
		k.scrubbed = k.padded
	}
	return err
}
