//go:build faults && linux

package faults

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

// maxResident is far above what the bounded queues hold, and far below what an
// unbounded one would take from this flood.
const maxResident = 600 << 20

// wholeTurn is one request that opens and closes a turn. Its id replaces the #.
var wholeTurn = []byte(strings.NewReplacer("\n", `,"session":"s","turn":"#"}`+"\n").Replace(`{"type":"turn.started"
{"type":"response.ended","attempt":"a","response":"r1","stop":"tool_use","calls":1
{"type":"tool.finished","attempt":"a","call":"c","status":"ok"
{"type":"response.ended","attempt":"a","response":"r2","stop":"tool_use","calls":1
{"type":"send.finished","attempt":"a","send":"s","final":true,"status":"delivered"
{"type":"attempt.ended","attempt":"a","status":"ok"
`))

var turnsMade atomic.Int64

func newTurn() []byte {
	return bytes.ReplaceAll(wholeTurn, []byte("#"), strconv.AppendInt(nil, turnsMade.Add(1), 10))
}

func TestTenTimesTheLoadIsRefusedInFlatMemory(t *testing.T) {
	service := proctest.Serve(t)
	conn := service.Connect()
	sustainable := closedLoopRate(t, conn)

	var mu sync.Mutex
	var taken int
	var refusals []time.Duration
	began := time.Now()
	// A reply subject carries the time that its request was sent.
	answers, err := conn.Subscribe("_INBOX.flood.*", func(msg *nats.Msg) {
		sent, _ := strconv.ParseInt(msg.Subject[len("_INBOX.flood."):], 10, 64)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case len(msg.Header) == 0:
			taken++
		case bytes.Contains(msg.Data, []byte(events.ErrOverloaded)):
			refusals = append(refusals, time.Since(began)-time.Duration(sent))
		default:
			t.Errorf("refused with %s", msg.Data)
		}
	})
	if err = errors.Join(err, answers.SetPendingLimits(-1, -1)); err != nil {
		t.Fatal(err)
	}
	offered, seconds := 0, sized(4, 30)
	var resident []int
	for len(resident) < seconds {
		elapsed := time.Since(began)
		if int(elapsed.Seconds()) > len(resident) {
			resident = append(resident, residentBytes(t, service.PID())>>20)
		}
		if float64(offered) > 10*sustainable*elapsed.Seconds() {
			time.Sleep(time.Millisecond)
			continue
		}
		offered++
		if err := conn.PublishRequest(subjects.Submit("s"), "_INBOX.flood."+strconv.FormatInt(int64(elapsed), 10), newTurn()); err != nil {
			t.Fatal(err)
		}
	}
	ended := time.Now()
	if _, err := submit(conn, events.Key{Session: "s", Turn: "after"}, events.Event{Type: events.TurnStarted}); err != nil {
		t.Fatalf("the service did not recover: %v", err)
	}
	recovered := time.Since(ended)
	if err := answers.Drain(); err != nil {
		t.Fatal(err)
	}
	<-answers.StatusChanged(nats.SubscriptionClosed)

	mu.Lock()
	defer mu.Unlock()
	if len(refusals) == 0 || taken == 0 {
		t.Fatalf("of %d requests, %d were taken and %d refused", offered, taken, len(refusals))
	}
	slices.Sort(refusals)
	t.Logf("sustainable %.0f/s, offered %d/s: %d taken, %d overloaded (median %v, p99 %v), %d unanswered; recovered in %v",
		sustainable, offered/seconds, taken, len(refusals), refusals[len(refusals)/2], refusals[len(refusals)*99/100],
		offered-taken-len(refusals), recovered)
	t.Logf("resident MiB each second: %v", resident)
	if peak := slices.Max(resident); peak > maxResident>>20 || *full && peak > slices.Max(resident[:seconds/2])*5/4 {
		t.Errorf("memory grew to %d MiB", peak)
	}
}

// closedLoopRate returns the requests a second that 64 callers get through.
func closedLoopRate(t *testing.T, conn *nats.Conn) float64 {
	var answered atomic.Int64
	var callers sync.WaitGroup
	began := time.Now()
	for range 64 {
		callers.Go(func() {
			for time.Since(began) < sized(time.Second, 5*time.Second) {
				msg, err := conn.Request(subjects.Submit("s"), newTurn(), proctest.Patience)
				if err == nil && refusalOf(msg) == nil {
					answered.Add(1)
				}
			}
		})
	}
	if callers.Wait(); answered.Load() == 0 {
		t.Fatal("no request was taken")
	}
	return float64(answered.Load()) / time.Since(began).Seconds()
}

func residentBytes(t *testing.T, pid int) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		t.Fatal(err)
	}
	kib, _ := strconv.Atoi(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]))
	return kib << 10
}

func TestStuckListenersHoldUpNoCommit(t *testing.T) {
	// The webhook's receiver takes connections, and reads none.
	receiver, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer receiver.Close()
	service := proctest.Serve(t, "--webhook", "http://"+receiver.Addr().String())
	conn := service.Connect()
	// Each round publishes more than a NATS subscriber may fall behind by.
	const turns = 500
	text := strings.Repeat("x", 160<<10)
	round := func(name string) {
		var waits []time.Duration
		for n := range turns {
			began := time.Now()
			if _, err := submit(conn, events.Key{Session: name, Turn: fmt.Sprint(n)},
				events.Event{Type: events.TurnStarted, Expect: events.ExpectOptional},
				events.Event{Type: events.AttemptEnded, Attempt: "a", Status: events.StatusError, Error: text},
			); err != nil {
				t.Fatal(err)
			}
			waits = append(waits, time.Since(began))
		}
		slices.Sort(waits)
		t.Logf("%s: median %v, longest %v", name, waits[turns/2], waits[turns-1])
		if *full && waits[turns-1] > tryLimit {
			t.Errorf("%s held a commit up", name)
		}
	}
	round("a stuck webhook")
	for url, hello := range map[string]string{
		service.NATSURL(): "CONNECT {\"verbose\":false}\r\nSUB turnkeeper.events.> 1\r\n",
		service.HTTPURL(): "GET /v1/stream?cursor=now HTTP/1.1\r\nHost: localhost\r\n\r\n",
	} {
		_, addr, _ := strings.Cut(url, "://")
		stuck, err := net.Dial("tcp", addr)
		if err != nil {
			t.Fatal(err)
		}
		defer stuck.Close()
		fmt.Fprint(stuck, hello)
	}
	round("a stuck webhook, subscriber and stream")
	if delivered := service.Metric(`turnkeeper_webhook_posts_total{result="delivered"}`); delivered != 0 {
		t.Errorf("the webhook was not stuck: %v posts were delivered", delivered)
	}
	service.Stop()
}
