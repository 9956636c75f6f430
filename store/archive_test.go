package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnkeeper/turnkeeper/events"
)

var whole = Horizon{Floor: 1}

func turnOf(seq uint64) events.Key { return events.Key{Session: "s", Turn: fmt.Sprint(seq % 3)} }
func linesOf(seq uint64) string    { return strings.Repeat(fmt.Sprintf("line of %d\n", seq), 20) }

// archived returns a log of 60 commits, all but the last in several volumes.
func archived(t *testing.T, nc *nats.Conn) *Log {
	l := must(Open(t.Context(), nc, config)).Logs[0]
	l.Sizes = Sizes{Block: 1000, Volume: 500, Step: 1 << 20}
	for seq := uint64(1); seq <= 60; seq++ {
		c := commit(seq, linesOf(seq))
		c.Entries[0].Key = turnOf(seq)
		mustAppend(t, l, c)
	}
	for must(l.Archive(t.Context(), whole, 60, 60)) {
		continue
	}
	if volumes := must(l.archive.shelf.List(t.Context())); l.Archived() != 59 || len(volumes) < 3 {
		t.Fatalf("%d commits are in the volumes %v", l.Archived(), volumes)
	}
	return l
}

func TestArchivedCommitsReadBackAnywhere(t *testing.T) {
	nc := connect(t)
	early := must(Open(t.Context(), nc, config)).Logs[0]
	must(early.Last(t.Context()))
	l := archived(t, nc)
	if _, err := l.stream.Get(t.Context(), 59); !errors.Is(err, ErrMissing) {
		t.Fatalf("the stream answers %v for an archived commit", err)
	}
	for _, reader := range []*Log{l, early, must(Open(t.Context(), nc, config)).Logs[0]} {
		var seq uint64
		for c, err := range reader.Read(t.Context(), 1, 60, nil) {
			if seq++; must(c, err).Seq != seq || string(c.Entries[0].Lines) != linesOf(seq) {
				t.Fatalf("commit %d reads as %+v", seq, c)
			}
		}
		if seq != 60 {
			t.Fatalf("read %d commits", seq)
		}
	}
}

func TestErasingLeavesTheOtherTurnsAndTheLineCounts(t *testing.T) {
	nc := connect(t)
	l := archived(t, nc)
	other := must(Open(t.Context(), nc, config)).Logs[0]
	sum := must(other.Get(t.Context(), 3)).Sum
	h := Horizon{Floor: 1, Deleted: 61, Erasing: []uint64{61}}
	mustAppend(t, l, &Commit{Seq: 61, Horizon: h, Tombstones: []Tombstone{{Range: Range{3, 54}, Digest: Digest(turnOf(3))}}})
	if err := l.Erase(t.Context(), must(l.Erasure(t.Context(), h))); err != nil {
		t.Fatal(err)
	}
	other.Rewritten()
	for c, err := range other.Read(t.Context(), 1, 60, nil) {
		want := Entry{Key: turnOf(must(c, err).Seq), Lines: []byte(linesOf(c.Seq))}
		if c.Seq%3 == 0 && c.Seq <= 54 {
			want = Entry{Erased: true, Lines: []byte(strings.Repeat("\n", 20))}
		}
		if e := c.Entries[0]; e.Key != want.Key || e.Erased != want.Erased || !slices.Equal(e.Lines, want.Lines) || c.Seq == 3 && c.Sum != sum {
			t.Fatalf("commit %d reads as %+v", c.Seq, c)
		}
	}
}

func TestDroppedVolumesAreNotDamage(t *testing.T) {
	nc := connect(t)
	l := archived(t, nc)
	reader := must(Open(t.Context(), nc, config)).Logs[0]
	var read []uint64
	for c, err := range reader.Read(t.Context(), 1, 60, nil) {
		if read = append(read, must(c, err).Seq); c.Seq == 1 {
			mustAppend(t, l, &Commit{Seq: 61, Horizon: Horizon{Floor: 58}})
			must(l.Archive(t.Context(), Horizon{Floor: 58}, 61, 0))
		}
	}
	if len(read) > 20 || !slices.Equal(read[len(read)-3:], []uint64{58, 59, 60}) {
		t.Fatalf("read the commits %v", read)
	}
}

func TestLostVolumeIsNoticed(t *testing.T) {
	nc := connect(t)
	volumes := archived(t, nc).archive.table.Load().volumes
	for _, i := range []int{1, len(volumes) - 1} {
		l := must(Open(t.Context(), nc, config)).Logs[0]
		if err := l.archive.shelf.Delete(t.Context(), volumes[i].VolumeID); err != nil {
			t.Fatal(err)
		}
		if s := must(l.Verify(t.Context())); !s.Lost.Contains(volumes[i].From) || s.Lost.Contains(1) || s.Lost.Contains(60) {
			t.Fatalf("without volume %v the lost commits are %v", volumes[i].VolumeID, s.Lost)
		}
	}
}

func TestLostStreamIsNotTakenForAnEmptyLog(t *testing.T) {
	nc := connect(t)
	archived(t, nc)
	if err := must(jetstream.New(nc)).DeleteStream(t.Context(), config.streamName(0)); err != nil {
		t.Fatal(err)
	}
	l := must(Open(t.Context(), nc, config)).Logs[0]
	if s := must(l.Verify(t.Context())); s.Commits != 59 || !slices.Equal(s.Lost, Ranges{{60, 60}}) {
		t.Fatalf("got %+v", s)
	}
	if err := l.Resume(t.Context()); err != nil {
		t.Fatal(err)
	}
	mustAppend(t, l, commit(61, "after the loss"))
}

func TestUnknownVocabularyIsOfALaterRelease(t *testing.T) {
	const event = `{"type":"turn.started","session":"s","turn":"t"`
	if _, err := Decode(new(events.Decoder), []byte(event+"}")); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		event + `,"colour":"red"}`, event + `,"mode":"telepathy"}`, `{"type":"turn.folded","session":"s","turn":"t"}`,
		`{"type":"decision","session":"s","turn":"t","number":1,"kind":"levitate","reason":"final"}`,
		`{"type":"decision","session":"s","turn":"t","number":1,"kind":"close","reason":"final","colour":"red"}`,
		`{"type":"mark","session":"s","turn":"t","kind":"smudge"}`,
	} {
		if _, err := Decode(new(events.Decoder), []byte(line)); !errors.Is(err, ErrVersion) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}
