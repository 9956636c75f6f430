package engine

import (
	"bytes"
	"os"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

// openFixture runs use on a copy of a folder that a release wrote, with its index
// and without. Such a folder must never be written again.
func openFixture(t *testing.T, name string, use func(*node)) {
	fixture := "../../../testdata/" + name + "/"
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
		use(n)
	}
}

// The folder has two partitions, a purged start, a compressed commit and an imported turn.
func TestFormat1FolderOpens(t *testing.T) {
	openFixture(t, "format-1", func(n *node) {
		wantCodes(t, must(n.Pending(t.Context(), events.PendingQuery{})).Decisions, "finalize:no_answer")
		wantCodes(t, must(submit(n.Engine, key("chat-4", "large"), claim("s1"))).Decisions, "suppress:turn_cancelled")
		wantCodes(t, must(submit(n.Engine, key("chat-1", "sending"), delivered)).Decisions, "close:delivered/final")

		// Forgetting moves commits of the old format to the archive.
		kept, _ := readStream(t, n.Engine, events.StreamQuery{Session: "chat-1"})
		for _, session := range []string{"chat-2", "chat-4"} {
			must(n.Forget(t.Context(), events.ForgetRequest{Session: session}))
		}
		n.restart()
		records, _ := readStream(t, n.Engine, events.StreamQuery{Session: "chat-1"})
		if wantSame(t, records, kept); onDisk("chat-4", n.dir) {
			t.Error("a forgotten session is still on disk")
		}
	})
}

// The folder has several volumes, an expired turn and a forgotten one, and the new
// vocabulary: addresses, a draft, parts and a bounce. It was erased with no padding,
// to keep it small, so the stream's file still has purged bytes.
func TestFormat2FolderOpens(t *testing.T) {
	openFixture(t, "format-2", func(n *node) {
		wantCodes(t, must(submit(n.Engine, key("chat-1", "answered"), claim("again"))).Decisions, "suppress:already_delivered")
		wantCodes(t, must(submit(n.Engine, key("chat-1", "sending"), delivered)).Decisions, "close:delivered/final")
		wantSame(t, len(n.verify().Lost), 0)
	})
}

func TestUpgradeDoesNotHideACutTail(t *testing.T) {
	n := newNode(t, Config{})
	check(os.CopyFS(n.dir, os.DirFS("../../../testdata/format-1/data")))
	n.spoil(nil, func(file []byte, _ int) []byte { return file[:len(file)/2] })
	n.wantRefusalToStart()
	n.config.AcceptDamage = true
	n.start()
}
