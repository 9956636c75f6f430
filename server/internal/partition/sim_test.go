package partition_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/index"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
	"github.com/turnkeeper/turnkeeper/settlement"
	"github.com/turnkeeper/turnkeeper/store"
)

var (
	seeds     = flag.Uint64("seeds", 60, "how many seeds to simulate")
	firstSeed = flag.Uint64("seed", 1, "the first of them")
)

// What a simulation can find.
var (
	errLost         = errors.New("something acknowledged is not in the log")
	errGrantedTwice = errors.New("one thing was granted twice")
	errDiverged     = errors.New("a node's state is not what its log gives")
	errStuck        = errors.New("work was left undone after the faults stopped")
	errRefused      = errors.New("a request or a start was refused")
)

func TestSimulation(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		if err := newSim(seed).run(); err != nil {
			t.Fatalf("with -seed %d: %v", seed, err)
		}
	}
}

func TestSimulationRepeatsItself(t *testing.T) {
	a, b := newSim(7), newSim(7)
	if err := errors.Join(a.run(), b.run()); err != nil || !reflect.DeepEqual(a.stream.messages, b.stream.messages) {
		t.Fatalf("one seed gave two logs, or the error %v", err)
	}
}

func TestSimulationFailsWithoutTheFence(t *testing.T) {
	wantFound(t, errGrantedTwice, func(s *fakeStream) { s.unfenced = true })
}

func TestSimulationFailsIfAnswersComeBeforeTheCommit(t *testing.T) {
	wantFound(t, errLost, func(s *fakeStream) { s.answersEarly = true })
}

func TestSimulationFailsWithoutTheArchivesFence(t *testing.T) {
	wantFound(t, errLost, func(s *fakeStream) { s.shelf.unfenced = true })
}

func wantFound(t *testing.T, want error, sabotage func(*fakeStream)) {
	for seed := range uint64(2000) {
		s := newSim(seed)
		s.deletes = false // A fault then shows as itself, and not first as a log that cannot be read.
		sabotage(s.stream)
		if err := s.run(); errors.Is(err, want) {
			t.Logf("seed %d: %v", seed, err)
			return
		}
	}
	t.Fatalf("no seed found that %v", want)
}

// sim runs real partitions on a fake clock, stream and index. Any node may
// decide at any time that it leads, so nothing rests on leases.
type sim struct {
	*dice
	ctx    context.Context
	now    time.Time
	stream *fakeStream
	nodes  []*node

	keys     []events.Key
	told     map[events.Key]*witness
	workers  []*worker
	inFlight []request
	err      error
	// steps counts those that are left.
	steps int

	// deletes is true if turns are forgotten and expire.
	deletes   bool
	forgotten map[events.Key]bool
	// pausable is true while a keeper runs, and no partition is in the midst of a call.
	pausable bool
	// commits holds the stream's messages, decoded, and graves their tombstones.
	commits []*store.Commit
	graves  store.Deleted
	decoder events.Decoder
}

// node is one instance. Its partition is nil after a crash.
type node struct {
	*sim
	p *partition.Partition
	// synced is the index as a power cut would leave it.
	index, synced *fakeIndex
	batch         *index.Batch
	// keeping is the keeper while that is in the midst of a task.
	keeper, keeping *partition.Keeper
	// loading holds jobs whose turns were read some steps ago.
	loading  []partition.Job
	ahead    *partition.Job
	drafting bool
	skew     time.Duration
}

func newSim(seed uint64) *sim {
	d := &dice{Rand: rand.New(rand.NewPCG(seed, 0))}
	d.faults = 1 + d.IntN(12)
	s := &sim{
		dice: d, ctx: context.Background(), now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC),
		stream: &fakeStream{dice: d, shelf: &fakeShelf{dice: d, volumes: map[store.VolumeID]*fakeVolume{}}},
		told:   map[events.Key]*witness{}, steps: 700, deletes: d.percent(60), forgotten: map[events.Key]bool{}, graves: store.Deleted{},
	}
	s.stream.shelf.pause = s.pause
	for range 1 + d.IntN(3) {
		s.nodes = append(s.nodes, &node{sim: s, index: newFakeIndex(d), synced: newFakeIndex(d)})
	}
	return s
}

func (s *sim) fail(kind error, format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
	}
}

func (s *sim) run() error {
	for s.steps > 0 && s.err == nil {
		s.step()
	}
	if s.err == nil {
		s.heal()
	}
	if s.err == nil {
		s.audit()
	}
	return s.err
}

func (s *sim) step() {
	s.steps--
	s.now = s.now.Add(time.Duration(s.IntN(200)) * time.Millisecond)
	switch n, roll := pick(s, s.nodes...), s.IntN(100); {
	case roll < 3 && len(s.keys) < 10 || len(s.keys) == 0:
		s.startTurn()
	case roll < 25:
		if s.workers = slices.DeleteFunc(s.workers, func(w *worker) bool { return w.sent == len(w.script) }); len(s.workers) > 0 {
			s.send(pick(s, s.workers...))
		}
	case roll < 28:
		s.stream.landDelayed()
	case roll < 29:
		s.now = s.now.Add(pick(s, time.Minute, 3*time.Minute, 40*time.Minute))
	case roll < 30:
		n.skew = time.Duration(s.IntN(120)-60) * time.Second
	case roll < 32:
		n.crash()
	default:
		n.step()
	}
}

func (s *sim) send(w *worker) {
	if w.sent < len(w.script) {
		s.inFlight = append(s.inFlight, request{w, w.sent, len(s.told[w.key].acknowledged) > 0})
	}
}

func (n *node) clock() time.Time { return n.now.Add(n.skew) }

func (n *node) crash() {
	n.p, n.batch, n.loading, n.drafting = nil, nil, nil, false
	switch n.IntN(4) {
	case 0:
		n.index = n.synced.clone()
	case 1:
		n.index = newFakeIndex(n.dice)
	}
}

func (n *node) open() {
	log := store.NewLog("sim", 0, n.stream, n.stream.shelf)
	log.Sizes = store.Sizes{Block: 3000, Volume: 2000, Step: 10_000}
	p, err := partition.Open(n.ctx, partition.Config{
		Log: log, Index: n.index, Sink: n, Policies: settlement.DefaultPolicies(),
		Logger: zap.NewNop(), Shared: len(n.nodes) > 1, Cached: n.IntN(3), Resident: n.IntN(4),
	})
	if n.check(err); err == nil {
		n.p = p
		n.keeper = n.newKeeper(log)
	}
}

func (n *node) check(err error) {
	if errors.Is(err, partition.ErrDamage) {
		n.fail(errRefused, "%v", err)
	}
}

func (n *node) step() {
	switch roll := n.IntN(100); {
	case n.p == nil:
		n.open()
	case n.p.Leading() && n.percent(12):
		n.keep()
	case n.drafting && roll < 60:
		n.commit()
	case n.p.Leading() && (n.drafting || roll < 65):
		n.deliver()
		n.p.Fire(n.ctx, n.clock())
		n.drafting = true
	case roll < 65:
		n.follow(n.percent(40))
	case roll < 67:
		n.p.StepDown()
	case roll < 71:
		n.readAhead()
	case roll < 90:
		n.flush()
	default:
		// A node learns of an erasure before it reaches the tombstone.
		if key := pick(n.sim, n.keys...); !n.deleted(key) {
			n.compare(n.recover(n.p.Seq(), key)[key])
		}
	}
}

// deliver hands over requests in any order. Some stay on their way, to arrive again.
func (n *node) deliver() {
	for len(n.loading) > 0 && n.percent(50) {
		n.p.Do(n.ctx, n.clock(), n.loading[0])
		n.loading = n.loading[1:]
	}
	for range min(len(n.inFlight), 1+n.IntN(3)) {
		i := n.IntN(len(n.inFlight))
		r := n.inFlight[i]
		if !n.fault() {
			n.inFlight = slices.Delete(n.inFlight, i, i+1)
		}
		job := partition.Job{
			Events: slices.Clone(r.script[r.number]),
			Done:   func(result partition.Result, err error) { n.takeAnswer(r, result.Answer, err) },
		}
		if refs := n.p.Needs(&job); len(refs) == 0 || n.faults == 0 {
			n.p.Do(n.ctx, n.clock(), job)
		} else if job.Load(n.ctx, n.keeper.Log.Fetch, refs) == nil {
			n.loading = append(n.loading, job)
		}
	}
}

func (n *node) commit() {
	_ = n.p.Commit(n.ctx, n.clock()) // The jobs hear of a failure.
	if n.drafting = false; n.stream.powerCut {
		n.stream.powerCut = false
		n.crash()
	}
}

func (n *node) follow(lead bool) (atEnd bool) {
	atEnd, err := n.p.Follow(n.ctx)
	if n.check(err); atEnd && lead {
		_ = n.p.Lead(n.ctx, n.clock()) // If it fails, the node still follows.
	}
	return atEnd
}

// readAhead reads the turns whose timers are near, or adopts those read some steps ago.
func (n *node) readAhead() {
	if n.ahead != nil {
		n.p.Adopt(n.ahead)
		n.ahead = nil
	} else if job := new(partition.Job); job.Load(n.ctx, n.keeper.Log.Fetch, n.p.Upcoming(n.clock().Add(time.Hour), 3)) == nil {
		n.ahead = job
	}
}

// flush starts a batch, or finishes the one that was started some steps ago.
func (n *node) flush() {
	if n.batch == nil {
		n.batch, _ = n.p.Flush(n.ctx)
		return
	}
	n.p.Flushed(n.index.write(n.batch))
	if n.batch = nil; n.percent(30) {
		n.synced = n.index.clone()
	}
}

func (n *node) Folded(*store.Commit) {}

func (n *node) Committed(partition.Report) {}
func (n *node) Event(events.Key, []byte)   {}

func (n *node) Decision(d *events.Decision) {
	n.told[d.Key()].decisions = append(n.told[d.Key()].decisions, *d)
}

// heal stops the faults, and lets one node finish the work and run out the timers.
func (s *sim) heal() {
	s.faults, s.stream.outage = 0, 0
	for len(s.stream.delayed) > 0 {
		s.stream.landDelayed()
	}
	for _, n := range s.nodes {
		if n.p == nil {
			n.open()
		} else if n.drafting {
			n.commit()
		}
	}
	n := s.nodes[0]
	if s.err != nil {
		return
	}
	n.p.StepDown()
	for i := 0; i < 10 && !n.follow(true); i++ {
		continue
	}
	for round := 0; s.err == nil; round++ {
		for _, w := range s.workers {
			s.send(w)
		}
		due, timers := n.p.NextTimer()
		switch {
		case round > 1000 || !n.p.Leading():
			s.fail(errStuck, "%d requests and %d live turns remain", len(s.inFlight), n.p.Live())
			return
		case len(s.inFlight) == 0 && !timers:
			n.finishErasing()
			return
		case len(s.inFlight) == 0:
			s.now = due.Add(-n.skew)
		}
		for len(s.inFlight) > 0 {
			n.deliver()
		}
		n.p.Fire(s.ctx, n.clock())
		n.commit()
	}
}
