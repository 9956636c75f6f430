package engine

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/store"
)

const (
	// tailBytes is shared among the partitions.
	tailBytes = 8 << 20
	// entryBytes is about what an entry takes up apart from its lines.
	entryBytes = 256
)

// tail keeps a partition's latest commits in memory, so that readers who keep up
// cost the log nothing, however many they are.
type tail struct {
	limit int

	mu sync.RWMutex
	// commits has no gaps.
	commits []*tailCommit
	bytes   int
	grew    time.Time
}

// tailCommit never changes, so readers share it.
type tailCommit struct {
	store.Commit
	bytes int
}

// add copies a commit, whose lines the partition will reuse.
func (t *tail) add(c *store.Commit) {
	kept := &tailCommit{Commit: *c, bytes: entryBytes}
	kept.Entries = slices.Clone(c.Entries)
	for i := range kept.Entries {
		e := &kept.Entries[i]
		e.Lines = bytes.Clone(e.Lines)
		kept.bytes += entryBytes + len(e.Lines)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := len(t.commits); n > 0 && t.commits[n-1].Seq+1 != c.Seq {
		t.commits, t.bytes = nil, 0
	}
	t.commits, t.bytes = append(t.commits, kept), t.bytes+kept.bytes
	t.grew = time.Now()
	for t.bytes > t.limit {
		t.bytes -= t.commits[0].bytes
		t.commits[0], t.commits = nil, t.commits[1:]
	}
}

func (t *tail) clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.commits, t.bytes = nil, 0
}

func (t *tail) grewSince(moment time.Time) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.grew.After(moment)
}

// get returns nil for a commit that the tail does not hold.
func (t *tail) get(seq uint64) *store.Commit {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if len(t.commits) == 0 || seq < t.commits[0].Seq || seq-t.commits[0].Seq >= uint64(len(t.commits)) {
		return nil
	}
	return &t.commits[seq-t.commits[0].Seq].Commit
}

var runtimeMember = []byte(`,"runtime":"`)

// decisionRuntime returns the runtime of a logged decision, and false for any
// other record. It spares the decoder, since every commit is searched. A quote
// inside a string is escaped, so only the member itself can match.
func decisionRuntime(line []byte) (string, bool) {
	if !bytes.HasPrefix(line, decisionPrefix) {
		return "", false
	}
	_, rest, _ := bytes.Cut(line, runtimeMember)
	name, _, _ := bytes.Cut(rest, []byte{'"'})
	if len(name) == 0 {
		return events.DefaultRuntime, true
	}
	if !bytes.ContainsRune(name, '\\') {
		return string(name), true
	}
	var d struct {
		Runtime string `json:"runtime"`
	}
	err := events.Unmarshal(line, &d)
	return d.Runtime, err == nil
}
