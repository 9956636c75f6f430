package audit

import (
	"math"
	"slices"
	"sync"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/replay"
)

// account is what one file says of a turn. There is one in memory for every turn,
// so it fits in 64 bytes, and has no pointers for the collector to follow.
type account struct {
	id            identity
	updated       int64
	start         int64 // of its description in the spool
	length        uint32
	spent, wasted smallCost
	events        uint32
	verdict       uint32 // its index in the ledger
	caveats       uint8
	open, running bool
}

// verdict is what many turns have in common.
type verdict struct {
	runtime string
	faults  string // their names, with spaces between
	cause   string
	unsure  bool
}

type smallCost struct{ calls, input, output uint32 }

func narrow(n int) uint32 { return uint32(min(int64(n), math.MaxUint32)) }

func shrink(c events.Cost) smallCost {
	return smallCost{narrow(c.Calls), narrow(c.InputTokens), narrow(c.OutputTokens)}
}

func (c smallCost) cost() events.Cost {
	return events.Cost{Calls: int(c.calls), Usage: events.Usage{InputTokens: int(c.input), OutputTokens: int(c.output)}}
}

// ledger makes accounts, and holds what they refer to. It is safe for concurrent use.
type ledger struct {
	options Options
	spool   spool

	mu       sync.Mutex
	verdicts []verdict
	indexes  map[verdict]uint32
	// results is empty if the options say NoLog.
	results map[*account]*replay.Result
}

// account returns nil for a turn that is too old.
func (l *ledger) account(path string, result *replay.Result) *account {
	turn := result.View()
	if !turn.Updated.IsZero() && turn.Updated.Before(l.options.Since) {
		return nil
	}
	a := &account{
		id: identify(&turn), updated: turn.Updated.UnixMicro(), spent: shrink(turn.Spent), wasted: shrink(turn.Wasted),
		events: narrow(turn.Events), caveats: uint8(len(turn.Caveats)), open: turn.Open(), running: turn.Working(),
	}
	v := verdict{runtime: turn.Runtime, cause: turn.Cause, unsure: slices.Contains(turn.Uncertain, events.FindingStaleProgress)}
	for _, f := range turn.Faults {
		v.faults += " " + string(f)
	}
	if v.faults != "" {
		a.start, a.length = l.spool.add(l.options.Describe(path, new(turn)))
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	index, seen := l.indexes[v]
	if !seen {
		index = uint32(len(l.verdicts))
		l.verdicts, l.indexes[v] = append(l.verdicts, v), index
	}
	a.verdict = index
	if !l.options.Replay.NoLog {
		l.results[a] = result
	}
	return a
}

// better prefers the later account if either stops in the middle of an attempt.
// Otherwise it prefers the one that had to assume less, then the fuller one.
func (a *account) better(b *account) bool {
	switch {
	case (a.running || b.running) && a.updated != b.updated:
		return a.updated > b.updated
	case a.caveats != b.caveats:
		return a.caveats < b.caveats
	default:
		return a.events > b.events
	}
}
