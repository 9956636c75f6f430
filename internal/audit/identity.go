package audit

import (
	"hash/maphash"
	"runtime"

	"github.com/google/uuid"

	"github.com/turnkeeper/turnkeeper/events"
)

// identity tells when two files speak of the same turn, as a runtime's database
// and its export do. It is a hash, to be small beside a million others.
type identity uint64

var seed = maphash.MakeSeed()

// identify trusts a UUID to be unique. Any other id may be reused by unrelated
// logs, so there only a copy counts as the same turn.
func identify(t *events.Turn) identity {
	const uuidLength = 36 // Validate is slow to refuse.
	if len(t.Turn) == uuidLength && uuid.Validate(t.Turn) == nil {
		return identity(maphash.String(seed, t.Turn))
	}
	type traits struct {
		events.Key
		started int64
		events  int
	}
	return identity(maphash.Comparable(seed, traits{t.Key(), t.Started.UnixMicro(), t.Events}))
}

// distinct keeps the best item of each identity, in order of first appearance.
func distinct[T any](items []T, id func(T) identity, better func(a, b T) bool) []T {
	// The readers' tables are garbage by now, and this one can take their place.
	runtime.GC()
	kept, places := items[:0], make(map[identity]int, len(items))
	for _, item := range items {
		if i, seen := places[id(item)]; !seen {
			places[id(item)], kept = len(kept), append(kept, item)
		} else if better(item, kept[i]) {
			kept[i] = item
		}
	}
	return kept
}
