package partition

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/store"
)

// retainTurns bounds the turns that one call of [Partition.Retain] drops.
const retainTurns = 10_000

// Retain purges the log up to the first commit of the oldest turn that is live
// or was written within age. It reports whether more may be left to purge.
//
// The new floor is committed first, so that the fence covers it, every follower
// drops the same turns, and nobody takes the gap for damage.
func (p *Partition) Retain(ctx context.Context, now time.Time, age time.Duration) (more bool, err error) {
	cutoff := now.Add(-age)
	floor, expired, err := p.c.Index.Expired(p.c.Log.Partition, p.horizon.Floor, cutoff, retainTurns)
	if err != nil {
		return false, fmt.Errorf("look for expired turns: %w", err)
	}
	floor = cmp.Or(floor, p.seq+1)
	for _, t := range p.turns {
		if t.Live || !t.Written.Before(cutoff) {
			floor = min(floor, t.ID.First())
		}
	}
	if expired > 0 && floor > p.horizon.Floor {
		p.draft.floor, more = floor, expired >= retainTurns
		if err := p.Commit(ctx, now); err != nil {
			return false, err
		}
	}
	if p.horizon.Floor > max(p.purged, 1) {
		if err := p.c.Log.Purge(ctx, p.horizon.Floor); err != nil {
			return false, err
		}
		p.purged = p.horizon.Floor
	}
	return more, nil
}

// raised returns the horizon with its floor at least as high as floor.
func raised(h store.Horizon, floor uint64) store.Horizon {
	if floor > h.Floor {
		h.Floor, h.Lost = floor, slices.DeleteFunc(slices.Clone(h.Lost), func(r store.Range) bool { return r.To < floor })
	}
	return h
}

// setHorizon forgets the turns that began before a new floor.
func (p *Partition) setHorizon(h store.Horizon) {
	rose := h.Floor > p.horizon.Floor
	if p.horizon = h; !rose {
		return
	}
	for key, t := range p.turns {
		if p.dropped(t) {
			// A follower that is behind may not have seen it close.
			if t.Live {
				p.live--
			}
			p.setWorkers(t, nil)
			p.uncache(t)
			delete(p.turns, key)
		}
	}
}

func (p *Partition) dropped(t *turn) bool { return t.ID.First() < p.horizon.Floor }
