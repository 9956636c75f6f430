package engine

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/index"
	"github.com/turnkeeper/turnkeeper/store"
)

func TestOneReplyIsGrantedAcrossRestarts(t *testing.T) {
	n, k := startNode(t, Config{}), key("s", "t")
	first := must(submit(n.Engine, k, started, claim("s1")))
	wantSame(t, first.Granted, []string{"s1"})
	n.restart()
	wantSame(t, must(submit(n.Engine, k, started, claim("s1"))), first)
	wantCodes(t, must(submit(n.Engine, k, claim("s2"))).Decisions, "suppress:delivery_pending")
	wantCodes(t, must(submit(n.Engine, k, delivered)).Decisions, "close:delivered/final")
	n.restart()
	wantCodes(t, must(submit(n.Engine, k, started, claim("s3"))).Decisions, "suppress:already_delivered")
	if turn := must(n.Turn(t.Context(), k)); turn.Events != 5 || turn.Outcome != events.OutcomeDelivered {
		t.Fatalf("got %+v", turn)
	}
}

func TestRefusedRequestStoresNothing(t *testing.T) {
	n, good, bad := startNode(t, Config{}), key("s", "good"), key("s", "bad")
	for code, last := range map[events.Code]string{
		events.ErrUnknownTurn:   attempted,
		events.ErrUnknownPolicy: `"type":"turn.started","policy":"nope"`,
	} {
		_, err := submitBody(n.Engine, body(good, started)+body(bad, last))
		if wantCode(t, err, code); events.AsError(err).Event != 2 {
			t.Errorf("%v does not blame event 2", err)
		}
		_, err = n.Turn(t.Context(), good)
		wantCode(t, err, events.ErrNotFound)
	}
	answer := must(submitBody(n.Engine, body(good, started, claim("s1"))+body(bad, started, claim("s2"))+body(good, delivered)))
	wantSame(t, answer.Granted, []string{"s1", "s2"})
	wantCodes(t, answer.Decisions, "close:delivered/final")
}

func TestFullTurnTakesOnlyClaimsEndingsAndRepeats(t *testing.T) {
	n, k := startNode(t, Config{}), key("s", "t")
	must(submit(n.Engine, k, started, attempted))
	for left := events.MaxTurnEvents - 2; left > 0; left -= 5000 {
		must(submit(n.Engine, k, slices.Repeat([]string{activity}, min(left, 5000))...))
	}
	_, err := submit(n.Engine, k, claim("s0"), activity)
	wantCode(t, err, events.ErrTurnFull)
	answer := must(submit(n.Engine, k, started, attempted, claim("s1"), delivered, ended))
	wantSame(t, answer.Granted, []string{"a", "s1"})
	wantCodes(t, answer.Decisions, "close:delivered/final")
}

func TestServiceStampsTimeAndPosition(t *testing.T) {
	n, k := startNode(t, Config{}), key("s", "t")
	must(submit(n.Engine, k, started+`,"at":"2999-01-01T00:00:00Z","position":7`))
	if e := wholeLog(t, n.Engine, k, 0)[0].Event; e.Position != 1 || time.Since(e.At).Abs() > time.Hour {
		t.Fatalf("got position %d at %v", e.Position, e.At)
	}
}

func TestLiveSubjectsCarryEventsAndWholeDecisions(t *testing.T) {
	n, k := startNode(t, Config{}), key("a.b", "t 1")
	live := must(n.conn.SubscribeSync(events.DefaultSubjects.Events(k.Session, k.Turn)))
	decided := must(n.conn.SubscribeSync(events.DefaultSubjects.Decisions(events.DefaultRuntime, k.Session, k.Turn)))
	answer := must(submit(n.Engine, k, `"type":"turn.started"`, stopped+`,"text":"Hello"`, ended))
	for _, r := range wholeLog(t, n.Engine, k, 0) {
		if r.Event != nil {
			wantSame(t, string(must(live.NextMsg(patience)).Data), string(must(events.Marshal(r))))
		}
	}
	var d events.Decision
	check(events.Unmarshal(must(decided.NextMsg(patience)).Data, &d))
	if wantSame(t, []events.Decision{d}, answer.Decisions); d.Text != "Hello" || !d.Pending {
		t.Fatalf("got %+v", d)
	}
	wantSame(t, must(n.Pending(t.Context(), events.PendingQuery{Runtime: "default"})).Decisions, answer.Decisions)
}

func TestLargestRequestsFitInOneMessage(t *testing.T) {
	n := startNode(t, Config{})
	var many strings.Builder
	turns := 0
	for ; many.Len() < events.MaxRequestBytes-100; turns++ {
		many.WriteString(body(key("s", fmt.Sprint(turns)), `"type":"turn.started"`))
	}
	must(submitBody(n.Engine, many.String()))

	noise := make([]byte, 190_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text := base64.StdEncoding.EncodeToString(noise)
	for i := range 3 {
		must(submit(n.Engine, key("s", "0"), fmt.Sprintf(`"type":"response.ended","attempt":"a","response":"r%d","stop":"stop","text":%q`, i, text),
			fmt.Sprintf(`"type":"activity","meta":{"x":%q}`, strings.ToUpper(text))))
	}
	n.restart()
	if got := n.Stats().OpenTurns; got != turns {
		t.Errorf("%d turns are open, want %d", got, turns)
	}
	first := must(n.Log(t.Context(), events.LogQuery{Key: key("s", "0")}))
	if size := len(must(events.Marshal(first))); size > store.MaxMessage || first.Next == "" {
		t.Errorf("the first page has %d bytes and next %q", size, first.Next)
	}
}

func TestTimerWaitsForActLimitOnlyAfterARestart(t *testing.T) {
	const actLimit = 1500 * time.Millisecond
	n := startNode(t, Config{Policies: policies("stall_after = '1s'\nact_limit = '1500ms'\n[policies.slow]\nact_limit = '1h'")})
	stall := func(k events.Key) time.Time {
		eventually(t, "the stall is alerted", func() bool { return len(must(n.Turn(t.Context(), k)).Decisions) > 0 })
		decisions := must(n.Turn(t.Context(), k)).Decisions
		wantCodes(t, decisions, "alert:stalled")
		return decisions[0].Time
	}
	old, fresh := key("s", "old"), key("s", "fresh")
	must(submit(n.Engine, old, started, attempted, progress))
	n.stop()
	stoppedAt := time.Now()
	n.start()
	must(submit(n.Engine, fresh, started+`,"policy":"slow"`, attempted, progress))
	stall(fresh)
	// On a very busy machine the alert may have come before the stop.
	if after := stall(old).Sub(stoppedAt); after > 0 && after < actLimit {
		t.Errorf("the alert came %v after the restart", after)
	}
}

// blocker holds up a commit until it is let go.
type blocker struct{ entered, leave chan struct{} }

func (b blocker) Committed(Commit) {
	nudge(b.entered)
	<-b.leave
}

func TestFullQueueRefusesAndCloseAnswersTheRest(t *testing.T) {
	b := blocker{make(chan struct{}, 1), make(chan struct{})}
	n := startNode(t, Config{Observer: b})
	var (
		answered sync.WaitGroup
		refusal  error
		taken    int
	)
	for ; refusal == nil; taken++ {
		answered.Add(1)
		n.Submit(must(events.ParseRequest([]byte(body(key("s", fmt.Sprint(taken)), started+`,"meta":{"x":"`+strings.Repeat("x", 50_000)+`"}`)))),
			func(_ events.Answer, err error) {
				defer answered.Done()
				if err != nil {
					refusal = err
				}
			})
		if taken == 0 {
			<-b.entered
		}
	}
	wantCode(t, refusal, events.ErrOverloaded)
	close(b.leave)
	check(n.Close(t.Context()))
	answered.Wait()
	_, err := submit(n.Engine, key("s", "late"), started)
	wantCode(t, err, events.ErrUnavailable)
	n.restart()
	if got := n.Stats().OpenTurns; got != taken-1 {
		t.Fatalf("%d turns are stored, want %d", got, taken-1)
	}
}

func TestRequestsAreRefusedWhileTheLogIsAway(t *testing.T) {
	n, k := startNode(t, Config{}), key("s", "t")
	must(submit(n.Engine, k, started))
	n.server.Close()
	_, err := submit(n.Engine, k, claim("s1"))
	wantCode(t, err, events.ErrUnavailable)
	eventually(t, "it is not ready", func() bool { return n.Ready() != nil })
	if turn, err := n.Turn(t.Context(), k); err == nil && turn.Events != 1 {
		t.Fatalf("a read shows the event that was not committed: %+v", turn)
	}
	n.restart()
	wantSame(t, must(submit(n.Engine, k, claim("s2"))).Granted, []string{"s2"})
}

func TestIndexIsRebuilt(t *testing.T) {
	n := startNode(t, Config{Partitions: 2})
	for i := range 20 {
		must(submit(n.Engine, key(fmt.Sprint("s", i), "done"), answeredTurn...))
		must(submit(n.Engine, key(fmt.Sprint("s", i), "owed"), owedTurn...))
	}
	file := filepath.Join(n.indexDir(), index.File)
	if mode := must(os.Stat(file)).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the index has mode %v", mode)
	}
	rewrite := func(change func([]byte) []byte) func() error {
		return func() error { return os.WriteFile(file, change(must(os.ReadFile(file))), 0o600) }
	}
	turns, pending := allTurns(t, n.Engine), must(n.Pending(t.Context(), events.PendingQuery{}))
	for name, spoil := range map[string]func() error{
		"deleted":      func() error { return os.RemoveAll(n.indexDir()) },
		"not SQLite":   rewrite(func(b []byte) []byte { return b[7:] }),
		"cut":          rewrite(func(b []byte) []byte { return b[:len(b)/2] }),
		"other schema": rewrite(func(b []byte) []byte { b[63]++; return b }),
	} {
		t.Log(name)
		n.stop()
		check(spoil())
		n.start()
		wantSame(t, allTurns(t, n.Engine), turns)
		wantSame(t, must(n.Pending(t.Context(), events.PendingQuery{})), pending)
	}
}

func TestPartitionCountCannotChange(t *testing.T) {
	n := startNode(t, Config{Partitions: 3})
	n.stop()
	if n.config.Partitions = 2; !errors.Is(n.tryStart(), store.ErrConfig) {
		t.Fatal("another partition count was taken")
	}
	n.config.Partitions = 0
	if n.start(); n.Stats().Owned != 3 {
		t.Fatalf("got %+v", n.Stats())
	}
}

func TestConsumeRetriesAndResumes(t *testing.T) {
	n := startNode(t, Config{})
	must(submit(n.Engine, key("s", "before"), answeredTurn...))
	history := wholeLog(t, n.Engine, key("s", "before"), 0)
	// follow returns the turns of the next decisions. Its first call fails.
	follow := func(count int) (turns []string) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		failed := false
		check(n.Consume(ctx, "hook", func(_ context.Context, d events.Decision) error {
			if !failed {
				failed = true
				return errors.New("not now")
			}
			if turns = append(turns, d.Turn); len(turns) == count {
				cancel()
			}
			return nil
		}))
		return turns
	}
	n.restart()
	must(submit(n.Engine, key("s", "1"), answeredTurn...))
	must(submit(n.Engine, key("s", "2"), owedTurn...))
	wantSame(t, follow(2), []string{"1", "2"})
	must(n.Import(t.Context(), renamed(history, "imported")))
	must(submit(n.Engine, key("s", "3"), answeredTurn...))
	n.restart()
	wantSame(t, follow(1), []string{"3"})
}

// renamed returns a turn's records under another id.
func renamed(records []events.Record, turn string) []events.Record {
	data := strings.ReplaceAll(string(must(events.Marshal(records))), fmt.Sprintf(`"turn":%q`, records[0].Key().Turn), fmt.Sprintf(`"turn":%q`, turn))
	return must(events.ParseImport([]byte(data)))
}

func TestClockRunsOnWhenTheWallStepsBack(t *testing.T) {
	wall, elapsed := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC), time.Duration(0)
	c := &clock{read: func() (time.Time, time.Duration) { return wall, elapsed }}
	pass := func(d time.Duration) time.Time {
		wall, elapsed = wall.Add(d), elapsed+d
		return c.now()
	}
	before := c.now()
	wall = wall.Add(-time.Hour)
	if passed := pass(time.Minute).Sub(before); passed < 57*time.Second || passed > time.Minute {
		t.Errorf("a minute took %v", passed)
	}
	if now := pass(48 * time.Hour); !now.Equal(wall) {
		t.Errorf("two days on, the clock says %v and the wall %v", now, wall)
	}
}
