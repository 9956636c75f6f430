package store

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/natstest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func connect(t *testing.T) *nats.Conn {
	nc, stop, err := natstest.Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return nc
}

var config = Config{Subjects: "acme.turns"}

func commit(seq uint64, lines string) *Commit {
	return &Commit{
		Seq: seq, Time: time.Date(2027, 1, 1, 0, 0, 0, 1000, time.UTC), Horizon: Horizon{Floor: 1},
		Entries: []Entry{{Key: events.Key{Session: "s", Turn: "t"}, First: 1, Prev: seq - 1, Live: true, Lines: []byte(lines)}},
	}
}

func mustAppend(t *testing.T, l *Log, c *Commit) {
	t.Helper()
	if err := l.Append(t.Context(), c); err != nil {
		t.Fatal(err)
	}
}

func TestCommitsReadBackAsWritten(t *testing.T) {
	l := must(Open(t.Context(), connect(t), config)).Logs[0]
	var written, read []*Commit
	for seq := uint64(1); seq <= 40; seq++ {
		c := commit(seq, strings.Repeat("x", int(seq*seq*seq*50)))
		c.Lost = Ranges{{100, 200}}
		mustAppend(t, l, c)
		written = append(written, c)
	}
	for c, err := range l.Read(t.Context(), 1, 40, nil) {
		read = append(read, must(c, err))
	}
	for c, err := range l.Fetch(t.Context(), []uint64{2, 3, 40}) {
		read = append(read, must(c, err))
	}
	if !reflect.DeepEqual(read, append(written, written[1], written[2], written[39])) {
		t.Fatal("what was read differs")
	}

	noise := make([]byte, MaxMessage)
	must(rand.Read(noise))
	if err := l.Append(t.Context(), commit(41, string(noise))); !errors.Is(err, ErrTooLarge) {
		t.Fatalf("got %v", err)
	}
}

func TestStaleWriterIsFenced(t *testing.T) {
	nc := connect(t)
	a, b := must(Open(t.Context(), nc, config)).Logs[0], must(Open(t.Context(), nc, config)).Logs[0]
	mustAppend(t, a, commit(1, "a"))
	if err := b.Append(t.Context(), commit(1, "b")); !errors.Is(err, ErrFenced) {
		t.Fatalf("got %v", err)
	}
	mustAppend(t, b, commit(2, "b"))
}

// deaf loses every acknowledgement.
type deaf struct{ Stream }

func (d deaf) Append(ctx context.Context, seq uint64, data []byte) error {
	if err := d.Stream.Append(ctx, seq, data); err != nil {
		return err
	}
	return nats.ErrTimeout
}

func TestAppendThatLandedUnheardSucceedsOnce(t *testing.T) {
	l := must(Open(t.Context(), connect(t), config)).Logs[0]
	mustAppend(t, NewLog(l.ID, 0, deaf{l.stream}, l.archive.shelf), commit(1, "a"))
	if last := must(l.Last(t.Context())); last != 1 {
		t.Fatalf("the log ends at %d", last)
	}
}

func TestForeignAndPurgedMessagesAreLostCommits(t *testing.T) {
	l := must(Open(t.Context(), connect(t), config)).Logs[0]
	mustAppend(t, l, commit(1, "purged with no floor to excuse it"))
	mustAppend(t, l, commit(2, "whole"))
	err := errors.Join(
		l.stream.Append(t.Context(), 3, []byte(`{"not":"ours"}`)),
		l.stream.Append(t.Context(), 4, must(l.stream.Get(t.Context(), 2))),
		l.stream.Purge(t.Context(), 2))
	if s := must(l.Verify(t.Context())); err != nil || s.Commits != 1 || !slices.Equal(s.Lost, Ranges{{1, 1}, {3, 4}}) {
		t.Fatalf("got %+v, %v", s, err)
	}
}

func TestEveryFlipAndCutIsNoticed(t *testing.T) {
	data := must(Seal(nil, commit(1, "some lines").appendBody(nil)))
	for i := range 8 * len(data) {
		flipped := slices.Clone(data)
		flipped[i/8] ^= 1 << (i % 8)
		for _, spoiled := range [][]byte{flipped, data[:i/8]} {
			if _, err := decode(1, spoiled); !errors.Is(err, errCorrupt) {
				t.Fatalf("at bit %d: got %v", i, err)
			}
		}
	}
}

func TestLaterFormatIsNotTakenForDamage(t *testing.T) {
	data := []byte{Version + 1, plain}
	if _, err := decode(1, binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))); !errors.Is(err, ErrVersion) {
		t.Fatalf("got %v", err)
	}
}

func TestUnsafeStreamsAreRefused(t *testing.T) {
	nc := connect(t)
	js, ctx := must(jetstream.New(nc)), t.Context()
	must(Open(ctx, nc, config))
	sound := must(js.Stream(ctx, config.streamName(0))).CachedInfo().Config
	for name, change := range map[string]func(*jetstream.StreamConfig){
		"async":   func(c *jetstream.StreamConfig) { c.PersistMode = jetstream.AsyncPersistMode },
		"memory":  func(c *jetstream.StreamConfig) { c.Storage = jetstream.MemoryStorage },
		"max age": func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour },
		"foreign": func(c *jetstream.StreamConfig) { c.Metadata = nil },
	} {
		unsafe := sound
		change(&unsafe)
		if err := js.DeleteStream(ctx, sound.Name); err != nil {
			t.Fatal(err)
		}
		must(js.CreateStream(ctx, unsafe))
		if _, err := Open(ctx, nc, config); !errors.Is(err, ErrConfig) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNATSHasNoWindowOfCommitsToReadAtItsStart(t *testing.T) {
	nc := connect(t)
	must(Open(t.Context(), nc, config))
	stream := must(must(jetstream.New(nc)).Stream(t.Context(), config.streamName(0)))
	if window := stream.CachedInfo().Config.Duplicates; window > time.Second {
		t.Errorf("the duplicate window is %s", window)
	}
}
