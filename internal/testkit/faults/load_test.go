//go:build faults && linux

package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

var full = flag.Bool("full", false, "run the full counts, and hold recovery to its time limits")

func sized[T any](quick, whole T) T {
	if *full {
		return whole
	}
	return quick
}

const (
	subjects = events.DefaultSubjects
	// tryLimit is short so that a lost request adds little to a measured pause.
	tryLimit = 400 * time.Millisecond
)

// ask repeats a request until it is answered, as a client does.
func ask[T any](conn *nats.Conn, subject string, request any) (result T, err error) {
	body, err := events.Marshal(request)
	if err != nil {
		return result, err
	}
	for deadline := time.Now().Add(proctest.Patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		var msg *nats.Msg
		if msg, err = conn.Request(subject, body, tryLimit); err != nil {
			continue
		}
		if err = refusalOf(msg); err == nil {
			return result, events.Unmarshal(msg.Data, &result)
		}
		if !events.AsError(err).Code.Retryable() {
			break
		}
	}
	return result, fmt.Errorf("%s %s: %w", subject, body, err)
}

func refusalOf(msg *nats.Msg) error {
	if msg.Header.Get(micro.ErrorCodeHeader) == "" {
		return nil
	}
	var body events.ErrorBody
	if err := events.Unmarshal(msg.Data, &body); err != nil {
		return err
	}
	return body.Error
}

func submit(conn *nats.Conn, key events.Key, list ...events.Event) (events.Answer, error) {
	for i := range list {
		list[i].Session, list[i].Turn = key.Session, key.Turn
	}
	return ask[events.Answer](conn, subjects.Submit(key.Session), list)
}

func readTurn(conn *nats.Conn, key events.Key) (events.Turn, error) {
	return ask[events.Turn](conn, subjects.Query(events.QueryTurn), key)
}

// told is what the service has acknowledged of one turn.
type told struct {
	key       events.Key
	events    int
	decisions []events.Decision
	granted   []string
}

// load runs whole turns, a request per event, and remembers every answer.
type load struct {
	t       *testing.T
	conn    *nats.Conn
	stop    context.CancelFunc
	workers sync.WaitGroup
	// finished counts each worker's turns.
	finished []atomic.Int64

	mu      sync.Mutex
	turns   []*told
	longest time.Duration
}

func startLoad(t *testing.T, conn *nats.Conn, workers int) *load {
	ctx, stop := context.WithCancel(t.Context())
	l := &load{t: t, conn: conn, stop: stop, finished: make([]atomic.Int64, workers)}
	t.Cleanup(l.workers.Wait)
	for w := range workers {
		l.workers.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				if err := l.runTurn(events.Key{Session: fmt.Sprint("chat-", w), Turn: fmt.Sprint(n)}); err != nil {
					t.Error(err)
					return
				}
				l.finished[w].Add(1)
			}
		})
	}
	return l
}

// runTurn ends with two workers racing to carry out one deliver.
func (l *load) runTurn(key events.Key) error {
	turn := &told{key: key}
	l.mu.Lock()
	l.turns = append(l.turns, turn)
	l.mu.Unlock()
	const text = "The build is green."
	for _, e := range []events.Event{
		{Type: events.TurnStarted},
		{Type: events.AttemptStarted, Attempt: "a"},
		{Type: events.ResponseEnded, Attempt: "a", Response: "r1", Stop: events.StopToolUse, Calls: new(1)},
		{Type: events.ToolFinished, Attempt: "a", Call: "c", Status: events.StatusOK},
		{Type: events.ResponseEnded, Attempt: "a", Response: "r2", Stop: events.StopStop, Text: text},
		{Type: events.AttemptEnded, Attempt: "a", Status: events.StatusOK},
	} {
		if err := l.report(turn, e); err != nil {
			return err
		}
	}
	claims := make(chan error)
	for _, id := range []string{"s1", "s2"} {
		go func() {
			claims <- l.report(turn, events.Event{Type: events.SendStarted, Send: id, Final: new(true), Text: text})
		}()
	}
	if err := errors.Join(<-claims, <-claims); err != nil {
		return err
	}
	if len(turn.granted) != 1 {
		return fmt.Errorf("%v: granted %v, want one reply", key, turn.granted)
	}
	return l.report(turn, events.Event{Type: events.SendFinished, Send: turn.granted[0], Status: events.StatusDelivered})
}

func (l *load) report(turn *told, e events.Event) error {
	began := time.Now()
	answer, err := submit(l.conn, turn.key, e)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.longest = max(l.longest, time.Since(began))
	turn.events++
	turn.decisions = append(turn.decisions, answer.Decisions...)
	if e.Type == events.SendStarted {
		turn.granted = append(turn.granted, answer.Granted...)
	}
	return nil
}

// progress waits until every worker has run a whole turn from now, and returns
// the longest that a request has waited since the last call.
func (l *load) progress() time.Duration {
	l.t.Helper()
	from := make([]int64, len(l.finished))
	for w := range from {
		from[w] = l.finished[w].Load()
	}
	for w := range from {
		proctest.Eventually(l.t, func() error {
			if l.t.Failed() {
				l.t.FailNow()
			}
			if l.finished[w].Load() < from[w]+2 {
				return fmt.Errorf("worker %d is stuck", w)
			}
			return nil
		})
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	longest := l.longest
	l.longest = 0
	return longest
}

// verify stops the load, and checks that the service holds exactly what it
// acknowledged: every event once, and the same decisions.
func (l *load) verify() {
	l.t.Helper()
	l.stop()
	l.workers.Wait()
	acknowledged := 0
	for _, turn := range l.turns {
		stored, err := readTurn(l.conn, turn.key)
		if err != nil {
			l.t.Fatal(err)
		}
		slices.SortFunc(turn.decisions, func(a, b events.Decision) int { return a.Number - b.Number })
		if stored.Events != turn.events || stored.Outcome != events.OutcomeDelivered ||
			stored.Reply.Send != turn.granted[0] || !slices.EqualFunc(stored.Decisions, turn.decisions, sameDecision) {
			l.t.Fatalf("the service acknowledged\n%+v\nand holds\n%+v", *turn, stored)
		}
		acknowledged += turn.events
	}
	l.t.Logf("%d acknowledged events of %d turns are all there, with the same decisions", acknowledged, len(l.turns))
}

func sameDecision(a, b events.Decision) bool {
	return a.ID == b.ID && a.Code() == b.Code() && a.Cause == b.Cause && a.Time.Equal(b.Time) && a.Send == b.Send && a.Text == b.Text
}
