package engine

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/index"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
	"github.com/turnkeeper/turnkeeper/store"
)

var (
	before, hit, bystander, after = key("s", "before"), key("s", "hit"), key("s", "bystander"), key("s", "after")
	// hitText is in commit 4 alone: the claim that keeps a second reply from being granted.
	hitText = []byte("Reply precious")
)

// stoppedWithHistory returns a stopped node with six commits.
func stoppedWithHistory(t *testing.T) *node {
	n := startNode(t, Config{})
	must(submit(n.Engine, before, answeredTurn...))
	must(submit(n.Engine, hit, started))
	must(submit(n.Engine, bystander, started))
	must(submit(n.Engine, hit, claim("precious")))
	must(submit(n.Engine, after, started, claim("s1")))
	must(submit(n.Engine, after, delivered))
	n.stop()
	return n
}

// spoil changes the log's file around some text.
func (n *node) spoil(text []byte, change func(file []byte, at int) []byte) {
	path := must(filepath.Glob(filepath.Join(n.logDir(), "jetstream", "*", "streams", "turnkeeper_log_0", "msgs", "*.blk")))[0]
	file := must(os.ReadFile(path))
	check(os.WriteFile(path, change(file, bytes.Index(file, text)), 0o600))
}

func flip(file []byte, at int) []byte { file[at] ^= 1; return file }
func cut(file []byte, at int) []byte  { return file[:at] }

func (n *node) verify() Inspection {
	n.stop()
	n.connect()
	return must(Verify(n.t.Context(), n.conn, events.DefaultSubjects, "", n.indexDir())).Partitions[0]
}

func (n *node) wantRefusalToStart() {
	n.t.Helper()
	for range 2 {
		if err := n.tryStart(); !errors.Is(err, partition.ErrDamage) {
			n.t.Fatalf("the start gave %v", err)
		}
		n.stop()
	}
}

func (n *node) wantDamaged(keys ...events.Key) {
	n.t.Helper()
	for _, k := range keys {
		_, err := submit(n.Engine, k, started, claim("second"))
		wantCode(n.t, err, events.ErrDamaged)
		_, err = n.Turn(n.t.Context(), k)
		wantCode(n.t, err, events.ErrDamaged)
		_, err = n.Log(n.t.Context(), events.LogQuery{Key: k})
		wantCode(n.t, err, events.ErrDamaged)
	}
}

// goOn accepts the damage once. It must then hold without the flag, and without the index.
func (n *node) goOn(damaged []events.Key, whole ...events.Key) {
	n.t.Helper()
	n.config.AcceptDamage = true
	n.restart()
	n.config.AcceptDamage = false
	for round := range 3 {
		n.wantDamaged(damaged...)
		streamed := map[events.Key]bool{}
		records, _ := readStream(n.t, n.Engine, events.StreamQuery{})
		for _, r := range records {
			streamed[r.Key()] = true
		}
		if listed := allTurns(n.t, n.Engine); len(listed) != len(whole) || len(streamed) != len(whole) {
			n.t.Fatalf("round %d lists %d turns and streams %v, want %v", round, len(listed), streamed, whole)
		}
		for _, k := range whole {
			must(submit(n.Engine, k, activity))
		}
		if n.stop(); round == 1 {
			check(os.RemoveAll(n.indexDir()))
		}
		n.start()
	}
	found := n.verify()
	wantSame(n.t, found.Lost, store.Ranges{})
	wantSame(n.t, found.Turns, damaged)
}

func TestSoundLogVerifies(t *testing.T) {
	found := stoppedWithHistory(t).verify()
	wantSame(t, found, Inspection{Commits: 6, Complete: true})
}

func TestFlippedBitStopsOnlyItsTurn(t *testing.T) {
	n := stoppedWithHistory(t)
	n.spoil(hitText, flip)
	wantSame(t, n.verify(), Inspection{Commits: 5, Lost: store.Ranges{{From: 4, To: 4}}, Turns: []events.Key{hit}, Complete: true})
	n.start()
	n.wantDamaged(hit)
	wantSame(t, must(submit(n.Engine, bystander, claim("s1"))).Granted, []string{"s1"})
	_, err := n.Stream(t.Context(), events.StreamQuery{})
	wantCode(t, err, events.ErrDamaged)
	n.goOn([]events.Key{hit}, before, bystander, after)
}

func TestFlippedBitInAClosedTurnIsNoticedWhenRead(t *testing.T) {
	n := stoppedWithHistory(t)
	n.spoil([]byte("Reply s1"), flip)
	n.start()
	n.wantDamaged(before)
	n.goOn([]events.Key{before}, hit, bystander, after)
}

func TestFlippedBitWithoutAnIndexCastsDoubtOnOpenTurns(t *testing.T) {
	n := stoppedWithHistory(t)
	n.spoil(hitText, flip)
	check(os.RemoveAll(n.indexDir()))
	n.wantRefusalToStart()
	wantSame(t, n.verify(), Inspection{Commits: 5, Lost: store.Ranges{{From: 4, To: 4}}, Turns: []events.Key{bystander, hit}})
	n.goOn([]events.Key{bystander, hit}, before, after)
}

func TestCutTailIsNoticed(t *testing.T) {
	n := stoppedWithHistory(t)
	n.spoil(hitText, cut)
	n.wantRefusalToStart()
	wantSame(t, n.verify(), Inspection{Commits: 3, Lost: store.Ranges{{From: 4, To: 6}}, Turns: []events.Key{after, hit}, Complete: true})
	n.goOn([]events.Key{after, hit}, before, bystander)
}

func TestDeletedStreamIsNotTakenForANewLog(t *testing.T) {
	n := stoppedWithHistory(t)
	check(os.RemoveAll(must(filepath.Glob(filepath.Join(n.logDir(), "jetstream", "*", "streams", "turnkeeper_log_0")))[0]))
	n.wantRefusalToStart()
	n.goOn([]events.Key{after, before, bystander, hit})
}

func TestIndexWithoutItsLogIsRefused(t *testing.T) {
	n := stoppedWithHistory(t)
	check(os.RemoveAll(n.logDir()))
	n.wantRefusalToStart()
	n.config.AcceptDamage = true
	n.start()
	wantSame(t, len(allTurns(t, n.Engine)), 0)
}

func TestFlippedBitInTheArchiveStopsOnlyTheTurnsOfItsBlock(t *testing.T) {
	n := stoppedWithHistory(t)
	n.start()
	n.archive()
	late := key("s", "late")
	must(submit(n.Engine, late, started, claim("s1")))
	n.stop()
	path := must(filepath.Glob(filepath.Join(n.logDir(), "jetstream", "*", "streams", "turnkeeper_archive_0_*", "msgs", "*.blk")))[0]
	file := must(os.ReadFile(path))
	check(os.WriteFile(path, flip(file, bytes.Index(file, []byte(".block"))+200), 0o600))
	found := n.verify()
	if !found.Lost.Contains(1) || !slices.Contains(found.Turns, before) || slices.Contains(found.Turns, late) {
		t.Fatalf("got %+v", found)
	}
	n.start()
	n.wantDamaged(before, hit)
	n.config.AcceptDamage = true
	n.restart()
	wantSame(t, must(n.Forget(t.Context(), events.ForgetRequest{Session: "s"})).Turns, 5)
	wantSame(t, n.verify().Lost, store.Ranges{})
}

func TestRecordOfALaterReleaseIsNotDamage(t *testing.T) {
	n := stoppedWithHistory(t)
	n.connect()
	log := must(store.Open(t.Context(), n.conn, store.Config{Subjects: events.DefaultSubjects})).Logs[0]
	check(log.Append(t.Context(), &store.Commit{Seq: 7, Horizon: store.Horizon{Floor: 1}, Entries: []store.Entry{
		{Key: hit, First: 2, Prev: 4, Lines: []byte(body(hit, `"type":"activity","position":3,"colour":"red"`))},
	}}))
	if err := n.tryStart(); !errors.Is(err, store.ErrVersion) {
		t.Fatalf("the start gave %v", err)
	}
	wantSame(t, n.verify(), Inspection{Commits: 7, Complete: true})
}

// Wherever a bit flips, the service refuses to start, or refuses the turn, or
// knows that the reply is taken.
func TestNoFlippedBitGrantsASecondReply(t *testing.T) {
	original := stoppedWithHistory(t)
	for offset, done := 0, false; !done; offset += 131 {
		n := newNode(t, Config{})
		check(os.CopyFS(n.dir, os.DirFS(original.dir)))
		n.spoil(nil, func(file []byte, _ int) []byte {
			done = offset >= len(file)
			return flip(file, min(offset, len(file)-1))
		})
		if err := n.tryStart(); err != nil && !errors.Is(err, partition.ErrDamage) {
			t.Fatalf("at offset %d: %v", offset, err)
		}
		for _, k := range []events.Key{before, hit, after} {
			if n.Engine == nil {
				break
			}
			if answer, err := submit(n.Engine, k, started, claim("second")); len(answer.Granted) > 0 || err != nil && !errors.Is(err, events.ErrDamaged) {
				t.Fatalf("at offset %d, turn %v got %+v, %v", offset, k, answer, err)
			}
		}
		n.stop()
	}
}

func TestAlteredIndexNeverShowsAWrongVerdict(t *testing.T) {
	n := stoppedWithHistory(t)
	file := filepath.Join(n.indexDir(), index.File)
	db := must(sql.Open("sqlite", file))
	must(db.Exec("UPDATE turns SET view = (SELECT view FROM turns WHERE turn = 'hit') WHERE turn = 'before'"))
	check(db.Close())
	n.start()
	_, err := n.Turn(t.Context(), before)
	wantCode(t, err, events.ErrUnavailable)
	wantCode(t, n.Ready(), events.ErrUnavailable)
	n.restart()
	wantSame(t, must(n.Turn(t.Context(), before)).Outcome, events.OutcomeDelivered)
}

func TestBackupAndRestore(t *testing.T) {
	n := stoppedWithHistory(t)
	backup := t.TempDir()
	check(os.CopyFS(backup, os.DirFS(n.dir)))
	n.start()
	turns := allTurns(t, n.Engine)
	must(submit(n.Engine, key("s", "since"), answeredTurn...))
	_, cursor := readStream(t, n.Engine, events.StreamQuery{})
	n.stop()

	// The index that is left knows that the restored log is missing something.
	check(os.RemoveAll(n.logDir()))
	check(os.CopyFS(n.logDir(), os.DirFS(filepath.Join(backup, "log"))))
	n.wantRefusalToStart()
	wantSame(t, n.verify().Turns, []events.Key{key("s", "since")})
	n.stop()

	check(os.RemoveAll(n.dir))
	check(os.CopyFS(n.dir, os.DirFS(backup)))
	n.start()
	wantSame(t, allTurns(t, n.Engine), turns)
	_, err := n.Stream(t.Context(), events.StreamQuery{Paging: events.Paging{Cursor: cursor}})
	wantCode(t, err, events.ErrInvalidQuery)
	wantCodes(t, must(submit(n.Engine, hit, claim("second"))).Decisions, "suppress:delivery_pending")
}
