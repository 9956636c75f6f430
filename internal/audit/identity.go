package audit

import (
	"time"

	"github.com/google/uuid"

	"github.com/turnkeeper/turnkeeper/events"
)

// identity tells when two files speak of the same turn, as a runtime's database
// and its export do.
type identity struct {
	events.Key
	started time.Time
	events  int
}

// identify trusts a UUID to be unique. Any other id may be reused by unrelated
// logs, so there only a copy counts as the same turn.
func identify(t *events.Turn) identity {
	if uuid.Validate(t.Turn) == nil {
		return identity{Key: events.Key{Turn: t.Turn}}
	}
	return identity{t.Key(), t.Started, t.Events}
}

// distinct keeps the best item of each identity, in order of first appearance.
func distinct[T any](items []T, id func(T) identity, better func(a, b T) bool) []T {
	kept, places := items[:0], map[identity]int{}
	for _, item := range items {
		if i, seen := places[id(item)]; !seen {
			places[id(item)], kept = len(kept), append(kept, item)
		} else if better(item, kept[i]) {
			kept[i] = item
		}
	}
	return kept
}
