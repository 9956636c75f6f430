package partition

import (
	"cmp"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/store"
)

// MaxDeletions bounds the turns that one job deletes.
const MaxDeletions = 512

// Upkeep is a job that changes what the log keeps. It is committed like any other,
// so the fence covers it, and every follower drops the same turns.
type Upkeep struct {
	// Forget names turns to delete, whatever their state.
	Forget []events.Key `json:"forget,omitempty"`
	// Expire names turns to delete if they have no timers and no record since Cutoff.
	Expire []events.Key `json:"expire,omitempty"`
	Cutoff time.Time    `json:"cutoff,omitzero"`
	// Floor is a commit that no turn begins before.
	Floor uint64 `json:"floor,omitzero"`
	// Erased says that the turns deleted up to this commit are off the disk.
	Erased uint64 `json:"erased,omitzero"`
	// Padding is for [store.Commit.Padding].
	Padding int `json:"padding,omitzero"`
}

// Position is where a log ends, and what it keeps there.
type Position struct {
	Seq uint64 `json:"seq"`
	store.Horizon
}

// upkeep adds a job's changes to the draft, and counts the turns that it deletes.
// It closes the draft, so no later job meets a turn that is about to go.
func (p *Partition) upkeep(u *Upkeep) (deleted int, err error) {
	var tombstones []store.Tombstone
	expired := uint64(0)
	for i, key := range slices.Concat(u.Forget, u.Expire) {
		t, err := p.find(key)
		if err != nil {
			return 0, Unavailable(err)
		}
		forgotten := i < len(u.Forget)
		if t == nil || !forgotten && (t.Live || !t.Written.Before(u.Cutoff) || slices.Contains(p.draft.turns, t)) {
			continue
		}
		tombstone := p.tombstone(t)
		if tombstones = append(tombstones, tombstone); !forgotten {
			expired = max(expired, tombstone.To)
		}
	}
	c := &p.draft.upkeep
	c.tombstones, c.forget, c.expired = tombstones, len(u.Forget) > 0 && len(tombstones) > 0, expired
	c.floor, c.erased, c.padding = u.Floor, u.Erased, min(u.Padding, store.MaxPadding)
	return len(tombstones), nil
}

func (p *Partition) tombstone(t *turn) store.Tombstone {
	span := store.Range{From: p.seq + 1, To: p.seq + 1}
	if n := len(t.Commits); n > 0 {
		span.From = t.Commits[0]
		if !slices.Contains(p.draft.turns, t) {
			span.To = t.Commits[n-1]
		}
	}
	// Instances may differ on where a damaged turn begins.
	if t.Damaged {
		span = store.Range{From: p.horizon.Floor, To: p.seq + 1}
	}
	return store.Tombstone{Range: span, Digest: store.Digest(t.Key)}
}

// draftUpkeep is what an [Upkeep] has put in the draft.
type draftUpkeep struct {
	tombstones             []store.Tombstone
	forget                 bool
	expired, floor, erased uint64
	padding                int
}

func (u *draftUpkeep) any() bool {
	return len(u.tombstones) > 0 || u.floor > 0 || u.erased > 0 || u.padding > 0
}

// addTo completes a commit, whose horizon is still that of the one before.
func (u *draftUpkeep) addTo(c *store.Commit) {
	if !u.any() {
		return
	}
	c.Tombstones, c.Forget, c.Padding = u.tombstones, u.forget, u.padding
	c.Erasing = slices.DeleteFunc(slices.Clone(c.Erasing), func(seq uint64) bool { return seq <= u.erased })
	if len(u.tombstones) > 0 {
		c.Deleted, c.Expired, c.Erasing = c.Seq, max(c.Expired, u.expired), append(c.Erasing, c.Seq)
	}
	if floor := allowedFloor(c.Horizon, u.floor); floor > c.Floor {
		c.Floor, c.Lost = floor, slices.DeleteFunc(slices.Clone(c.Lost), func(r store.Range) bool { return r.To < floor })
	}
}

// allowedFloor keeps a floor from passing tombstones that are still needed, and
// commits that only lost a forgotten turn: a cursor there has missed nothing.
func allowedFloor(h store.Horizon, floor uint64) uint64 {
	if len(h.Erasing) > 0 {
		floor = min(floor, h.Erasing[0])
	}
	return min(floor, h.Expired+1)
}

// deletions holds the deleted turns that the index may still have.
type deletions struct {
	tombstones []store.Tombstone
	set        store.Deleted
	// forgotten is one more than the place of the last tombstone of a forget, and
	// offered how many the batch being written has.
	forgotten, offered int
}

// bury drops the turns that a commit deletes.
func (p *Partition) bury(c *store.Commit) {
	if len(c.Tombstones) == 0 {
		return
	}
	d := &p.deletions
	if d.set == nil {
		d.set = store.Deleted{}
	}
	if d.tombstones, d.set = append(d.tombstones, c.Tombstones...), d.set.Add(c.Tombstones); c.Forget {
		d.forgotten = len(d.tombstones)
	}
	last := slices.MaxFunc(c.Tombstones, func(a, b store.Tombstone) int { return cmp.Compare(a.To, b.To) }).To
	for _, t := range p.turns {
		if t.ID.First() <= last && d.set.Has(t.Key, t.ID.First()) {
			p.drop(t)
		}
	}
}

// indexed forgets the deletions that a batch has stored.
func (d *deletions) indexed() {
	if d.offered > 0 {
		rest := d.tombstones[d.offered:]
		*d = deletions{tombstones: rest, set: store.Deleted{}.Add(rest), forgotten: max(d.forgotten-d.offered, 0)}
	}
}

// setHorizon drops the turns that began before a new floor.
func (p *Partition) setHorizon(h store.Horizon) {
	old := p.horizon
	if p.horizon = h; h.Deleted != old.Deleted || len(h.Erasing) != len(old.Erasing) {
		p.c.Log.Rewritten()
	}
	if h.Floor <= old.Floor {
		return
	}
	for _, t := range p.turns {
		if t.ID.First() < h.Floor {
			p.drop(t)
		}
	}
}

// drop takes a turn out of memory for good.
func (p *Partition) drop(t *turn) {
	if t.Live {
		p.live--
	}
	t.Live, t.dropped = false, true
	p.schedule(t)
	p.setWorkers(t, nil)
	p.uncache(t)
	delete(p.turns, t.Key)
}
