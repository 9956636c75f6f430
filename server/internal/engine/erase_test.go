package engine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/disktest"
)

func onDisk(text string, dirs ...string) bool { return len(disktest.Holding(text, dirs...)) > 0 }

// saying is a turn whose answer is a text that the service asks to deliver.
func saying(text string) []string {
	return []string{
		fmt.Sprintf(`"type":"turn.started","labels":{"about":%.60q}`, text), attempted,
		fmt.Sprintf(`"type":"response.ended","attempt":"a","response":"r","stop":"stop","text":%q`, text), ended,
	}
}

const deliveredAnswer = `"type":"send.finished","send":"s1","final":true,"status":"delivered"`

// archive adds turns until all that came before is in the archive.
func (n *node) archive() {
	n.t.Helper()
	r := n.runners[0]
	last := r.status.Load().seq
	for filled := 0; filled < archiveBytes+1<<20; filled += 200_000 {
		insist(n.t, n.Engine, key("filler", rand.Text()), started, fmt.Sprintf(`"type":"turn.cancelled","meta":{"pad":"%0200000d"}`, 0))
	}
	eventually(n.t, "the turns are archived", func() bool {
		_, _ = r.log.Get(n.t.Context(), last) // A follower learns of the archive as it reads.
		return r.log.Archived() > last
	})
}

func TestArchivedTurnsAreTheSameTurns(t *testing.T) {
	n := startNode(t, Config{})
	closed, open := key("s", "closed"), key("s", "open")
	must(submit(n.Engine, closed, append(saying("An answer"), deliveredAnswer)...))
	must(submit(n.Engine, open, started, claim("s1")))
	turns := must(n.Turns(t.Context(), events.TurnsQuery{Filter: events.Filter{Session: "s"}}))
	records, _ := readStream(t, n.Engine, events.StreamQuery{Session: "s"})
	middle := must(n.Stream(t.Context(), events.StreamQuery{Paging: events.Paging{Limit: 3}})).Next
	n.archive()
	for range 2 {
		n.restart()
		wantSame(t, must(n.Turns(t.Context(), events.TurnsQuery{Filter: events.Filter{Session: "s"}})), turns)
		wantSame(t, must(n.Turn(t.Context(), closed)).Decisions[0].Text, "An answer")
		rest, _ := readStream(t, n.Engine, events.StreamQuery{Session: "s", Paging: events.Paging{Cursor: middle}})
		wantSame(t, rest, records[3:])
		wantSame(t, len(n.verify().Lost), 0)
		check(os.RemoveAll(n.indexDir()))
	}
	n.restart()
	wantCodes(t, must(submit(n.Engine, closed, claim("again"))).Decisions, "suppress:already_delivered")
	wantCodes(t, must(submit(n.Engine, open, claim("again"))).Decisions, "suppress:delivery_pending")
}

func TestForgetLeavesNothingOnDisk(t *testing.T) {
	n := startNode(t, Config{})
	const person = "person-4711"
	kept := key("other", "1")
	must(submit(n.Engine, key(person, "archived"), append(saying("my secret, long ago"), deliveredAnswer)...))
	must(submit(n.Engine, kept, saying("what another said")...))
	_, cursor := readStream(t, n.Engine, events.StreamQuery{})
	n.archive()
	first := must(submit(n.Engine, key(person, "open"), saying("my secret, just now")...))
	allTurns(t, n.Engine)
	if !onDisk("my secret, long ago", n.logDir()) || !onDisk("my secret, just now", n.indexDir()) {
		t.Fatal("the search finds nothing even now")
	}
	wantSame(t, must(n.Forget(t.Context(), events.ForgetRequest{Session: person})).Turns, 2)
	if onDisk("my secret", n.dir) || onDisk(person, n.dir) {
		t.Error("the conversation is still on disk")
	}
	for range 2 {
		records, _ := readStream(t, n.Engine, events.StreamQuery{Paging: events.Paging{Cursor: cursor}})
		if slices.ContainsFunc(records, func(r events.Record) bool { return r.Key().Session == person }) {
			t.Error("the stream still has the conversation")
		}
		wantSame(t, must(n.Counts(t.Context(), events.CountsQuery{Filter: events.Filter{Session: person}})).Turns, 0)
		wantSame(t, n.Stats().OpenTurns, 1)
		wantSame(t, must(n.Pending(t.Context(), events.PendingQuery{})).Decisions[0].Text, "what another said")
		wantSame(t, must(n.Forget(t.Context(), events.ForgetRequest{Session: person})).Turns, 0)
		wantSame(t, len(n.verify().Lost), 0)
		check(os.RemoveAll(n.indexDir()))
		n.restart()
	}
	again := must(submit(n.Engine, key(person, "open"), saying("hello again")...))
	if wantCodes(t, again.Decisions, codes(first.Decisions)...); again.Decisions[0].ID == first.Decisions[0].ID {
		t.Error("a turn of the same name got the same decision id, which a runtime drops as a repeat")
	}
}

func TestForgetReachesEveryInstance(t *testing.T) {
	n := startNode(t, Config{Shared: true})
	follower, absent := n.peer(), n.peer()
	insist(t, n.Engine, key("person", "1"), saying("my secret")...)
	allTurns(t, follower)
	allTurns(t, absent)
	check(absent.Close(t.Context()))
	wantSame(t, must(follower.Forget(t.Context(), events.ForgetRequest{Session: "person"})).Turns, 1)
	back := must(Start(t.Context(), absent.c))
	defer func() { check(back.Close(t.Context())) }()
	eventually(t, "no instance has the text", func() bool { return !onDisk("my secret", n.dir, follower.c.Dir, back.c.Dir) })
	for _, e := range []*Engine{n.Engine, follower, back} {
		records, _ := readStream(t, e, events.StreamQuery{})
		wantSame(t, len(records)+len(allTurns(t, e))+e.Stats().OpenTurns, 0)
	}
}

func TestRetentionErasesAroundTheTurnsThatStay(t *testing.T) {
	n := startNode(t, Config{})
	open := key("s", "open")
	_, cursor := readStream(t, n.Engine, events.StreamQuery{})
	must(submit(n.Engine, key("s", "before"), append(saying("my secret, first"), deliveredAnswer)...))
	must(submit(n.Engine, open, started, claim("s1")))
	must(submit(n.Engine, key("s", "behind"), append(saying("my secret, later"), deliveredAnswer)...))
	export := must(n.Stream(t.Context(), events.StreamQuery{Paging: events.Paging{Limit: 1}})).Next
	n.config.Retain = time.Hour
	n.restart()
	wantSame(t, len(allTurns(t, n.Engine)), 3)

	n.config.Retain = time.Millisecond
	n.restart()
	eventually(t, "the closed turns are erased", func() bool {
		return len(allTurns(t, n.Engine)) == 1 && len(n.runners[0].status.Load().horizon.Erasing) == 0 && !onDisk("my secret", n.dir)
	})
	for range 2 {
		// An export that retention overtakes goes on. A follower that it overtakes is told.
		for _, from := range []string{"", export} {
			records, _ := readStream(t, n.Engine, events.StreamQuery{Paging: events.Paging{Cursor: from}})
			wantSame(t, records, wholeLog(t, n.Engine, open, 0))
		}
		_, err := n.Stream(t.Context(), events.StreamQuery{Paging: events.Paging{Cursor: cursor}})
		wantCode(t, err, events.ErrInvalidQuery)
		wantSame(t, len(n.verify().Lost), 0)
		check(os.RemoveAll(n.indexDir()))
		n.restart()
	}

	wantCodes(t, must(submit(n.Engine, open, delivered)).Decisions, "close:delivered/final")
	eventually(t, "the last turn is deleted", func() bool {
		_, err := n.Turn(t.Context(), open)
		return errors.Is(err, events.ErrNotFound)
	})
	must(submit(n.Engine, open, started))
	n.restart()
	if turns := allTurns(t, n.Engine); len(turns) != 1 || turns[0].Events != 1 {
		t.Fatalf("got %+v", turns)
	}
}

func TestReadersFindNoDamageWhileRetentionRuns(t *testing.T) {
	n := startNode(t, Config{Shared: true, Retain: time.Millisecond})
	for round := 0; n.runners[0].status.Load().horizon.Floor < 200; round++ {
		for i := range 20 {
			insist(t, n.Engine, key("s", fmt.Sprint(round, "-", i)), answeredTurn...)
		}
		readStream(t, n.Engine, events.StreamQuery{Paging: events.Paging{Limit: 7}})
		if verdict := must(Verify(t.Context(), n.conn, events.DefaultSubjects, "", "")); verdict.Damaged() {
			t.Fatalf("got %+v", verdict)
		}
		if round%8 == 0 {
			check(n.peer().Close(t.Context()))
		}
	}
}
