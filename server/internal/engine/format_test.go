package engine

import (
	"bytes"
	"os"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

// The folder was written by the first release and must never be written again.
// It has two partitions, a purged start, a compressed commit and an imported turn.
func TestFormat1FolderOpens(t *testing.T) {
	const fixture = "../../../testdata/format-1/"
	// A later release may show more of a turn, but not another verdict.
	verdict := func(v events.Turn) any {
		return []any{v.Key(), v.Delivery, v.Outcome, v.Findings, v.Events, v.Started, v.Labels, v.Imported, v.Decisions}
	}
	for _, keepIndex := range []bool{true, false} {
		n := newNode(t, Config{})
		check(os.CopyFS(n.dir, os.DirFS(fixture+"data")))
		if !keepIndex {
			check(os.RemoveAll(n.indexDir()))
		}
		n.start()
		listed := allTurns(t, n.Engine)
		lines := bytes.Split(bytes.TrimSpace(must(os.ReadFile(fixture+"turns.jsonl"))), []byte("\n"))
		wantSame(t, len(listed), len(lines))
		for i, line := range lines {
			var want events.Turn
			check(events.Unmarshal(line, &want))
			wantSame(t, verdict(listed[i]), verdict(want))
			wantSame(t, verdict(must(n.Turn(t.Context(), want.Key()))), verdict(want))
		}
		wantCodes(t, must(n.Pending(t.Context(), events.PendingQuery{})).Decisions, "finalize:no_answer")
		wantCodes(t, must(submit(n.Engine, key("chat-4", "large"), claim("s1"))).Decisions, "suppress:turn_cancelled")
		wantCodes(t, must(submit(n.Engine, key("chat-1", "sending"), delivered)).Decisions, "close:delivered/final")
	}
}

func TestUpgradeDoesNotHideACutTail(t *testing.T) {
	n := newNode(t, Config{})
	check(os.CopyFS(n.dir, os.DirFS("../../../testdata/format-1/data")))
	n.spoil(nil, func(file []byte, _ int) []byte { return file[:len(file)/2] })
	n.wantRefusalToStart()
	n.config.AcceptDamage = true
	n.start()
}
