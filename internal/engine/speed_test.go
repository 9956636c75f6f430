package engine

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/headroom"
)

var (
	openTurns   = flag.Int("open", 0, "measure memory, timers and a restart with this many open turns, such as 100000")
	closedTurns = flag.Int("closed", 0, "measure throughput, a restart and reads with this many closed turns, such as 1000000")
)

// script is a turn of 12 events of about 300 bytes: a command, progress and an
// empty answer. Its first 10 leave it open with a stall timer.
var script = must(events.ParseRequest([]byte(strings.ReplaceAll(body(key("s", "t"),
	started, attempted,
	`"type":"response.started","attempt":"a","response":"r1"`,
	`"type":"response.ended","attempt":"a","response":"r1","stop":"tool_use","calls":1`,
	`"type":"tool.started","attempt":"a","call":"c1","name":"exec"`,
	`"type":"tool.finished","attempt":"a","call":"c1","status":"ok"`,
	`"type":"response.started","attempt":"a","response":"r2"`,
	`"type":"response.ended","attempt":"a","response":"r2","stop":"tool_use","calls":1`,
	`"type":"send.started","attempt":"a","send":"c2","final":false,"text":"The run has started."`,
	`"type":"send.finished","attempt":"a","send":"c2","status":"delivered"`,
	stopped, ended,
), "}\n", `,"meta":{"note":"`+strings.Repeat("x", 150)+"\"}}\n")))).Events

// load sends turns with random ids from 64 senders, and returns the last id.
func load(e *Engine, turns int, script []events.Event, perRequest int) events.Key {
	var (
		senders sync.WaitGroup
		sent    atomic.Int64
		last    events.Key
	)
	for range 64 {
		senders.Go(func() {
			answered := make(chan error, 1)
			done := func(_ events.Answer, err error) { answered <- err }
			for n := sent.Add(1); n <= int64(turns); n = sent.Add(1) {
				id := strconv.FormatUint(rand.Uint64(), 16)
				turn := slices.Clone(script)
				for i := range turn {
					turn[i].Session, turn[i].Turn = id, id
				}
				for request := range slices.Chunk(turn, perRequest) {
					e.Submit(events.Request{Session: id, Events: request}, done)
					check(<-answered)
				}
				if n == int64(turns) {
					last = key(id, id)
				}
			}
		})
	}
	senders.Wait()
	return last
}

// BenchmarkTurn covers the rules, the log with its server and its syncs, and the index.
func BenchmarkTurn(b *testing.B) {
	for _, perRequest := range []int{1, len(script)} {
		b.Run(fmt.Sprint(perRequest, "-events-a-request"), func(b *testing.B) {
			n := startNode(b, Config{})
			b.ReportAllocs()
			b.ResetTimer()
			load(n.Engine, b.N, script, perRequest)
			check(n.catchUp(b.Context(), "", true, patience))
		})
	}
}

// BenchmarkLongTurn times 50 more events of a turn that has some already.
func BenchmarkLongTurn(b *testing.B) {
	for _, length := range []int{0, 50_000} {
		b.Run(fmt.Sprint("after-", length), func(b *testing.B) {
			n, k, calls := startNode(b, Config{}), key("s", "t"), 0
			work := func() {
				members := make([]string, 50)
				for i := range members {
					calls++
					members[i] = fmt.Sprintf(`"type":"tool.finished","attempt":"a","response":"r%d","call":"c%[1]d","status":"ok"`, calls)
				}
				must(submit(n.Engine, k, members...))
			}
			for must(submit(n.Engine, k, started)); calls < length; {
				work()
			}
			for b.Loop() {
				work()
			}
		})
	}
}

// lateness keeps the worst timer.
type lateness struct{ worst, ticks atomic.Int64 }

func (l *lateness) Committed(c Commit) {
	l.worst.Store(max(l.worst.Load(), int64(c.TimerLate)))
	for _, r := range c.Records {
		if r.Event != nil && r.Event.Type == events.Tick {
			l.ticks.Add(1)
		}
	}
}

func timed(run func()) time.Duration {
	began := time.Now()
	run()
	return time.Since(began)
}

func TestManyOpenTurns(t *testing.T) {
	if *openTurns == 0 {
		t.Skip("needs -open")
	}
	go headroom.Keep(t.Context())
	late := new(lateness)
	n := startNode(t, Config{Observer: late})
	t.Logf("opened in %v", timed(func() { load(n.Engine, *openTurns, script[:10], 10) }))
	for late.ticks.Load() < int64(*openTurns) {
		time.Sleep(time.Second)
	}
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	t.Logf("heap %d MB, %d MB from the system; the latest timer was %v late", m.HeapAlloc>>20, m.Sys>>20, time.Duration(late.worst.Load()))
	n.stop()
	t.Logf("ready %v after a restart", timed(n.start))
}

func TestManyClosedTurns(t *testing.T) {
	if *closedTurns == 0 {
		t.Skip("needs -closed")
	}
	const sample = 20_000
	n := startNode(t, Config{})
	var k events.Key
	rate := func() float64 { return sample / timed(func() { k = load(n.Engine, sample, script, 1) }).Seconds() }
	t.Logf("empty: %.0f turns a second", rate())
	old := k
	load(n.Engine, *closedTurns, script, len(script))
	t.Logf("full: %.0f turns a second", rate())
	n.stop()
	t.Logf("ready %v after a restart", timed(n.start))
	t.Logf("an old turn: %v; its log: %v", timed(func() { must(n.Turn(t.Context(), old)) }), timed(func() { wholeLog(t, n.Engine, old, 0) }))
}
