package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func openIndex(t testing.TB, dir string) *Index {
	x := must(Open(dir))
	t.Cleanup(func() { _ = x.Close() })
	return x
}

func write(t testing.TB, x *Index, b *Batch) {
	t.Helper()
	if err := x.Write(b); err != nil {
		t.Fatal(err)
	}
}

func wantSame(t *testing.T, about, got, want any) {
	t.Helper()
	if got, want := must(events.Marshal(got)), must(events.Marshal(want)); string(got) != string(want) {
		t.Fatalf("for %s\n got %.1500s\nwant %.1500s", must(events.Marshal(about)), got, want)
	}
}

// progress gives a turn another state, leaving what its start fixed.
func progress(r *rand.Rand, v *events.Turn) {
	v.Delivery, v.Outcome = pick(r, v.Delivery.Values()...), pick(r, "", events.OutcomeDelivered, events.OutcomeSilent)
	v.Findings = pick(r, nil, []events.Finding{events.FindingStalled}, []events.Finding{events.FindingEarlyRelease, events.FindingStalled})
	v.Attempts = []events.Attempt{{Model: pick(r, "", "small")}, {Model: pick(r, "small", "large")}}
	v.Decisions = nil
	for n := range r.IntN(4) {
		v.Decisions = append(v.Decisions, events.Decision{Session: v.Session, Turn: v.Turn, Number: n + 1, Pending: r.IntN(3) == 0})
	}
}

// fill writes batches that add, change and purge turns, and returns those left.
func fill(t *testing.T, r *rand.Rand, dir string) []Row {
	rows := map[ID]Row{}
	x := must(Open(dir))
	defer x.Close()
	for seq := uint64(1); seq <= 12; seq++ {
		b := &Batch{Checkpoint: Checkpoint{Log: "log", Seq: seq, Floor: seq / 4}}
		maps.DeleteFunc(rows, func(id ID, _ Row) bool { return id.First() < b.Floor })
		for _, id := range slices.Sorted(maps.Keys(rows)) {
			if row := rows[id]; r.IntN(5) == 0 {
				progress(r, &row.View)
				row.Damaged = row.Damaged || r.IntN(20) == 0
				b.Rows = append(b.Rows, row)
			}
		}
		for n := range 30 {
			v := events.Turn{
				Session: pick(r, "a", "b", "'; --"), Turn: fmt.Sprint(seq, "-", n), Runtime: pick(r, "", "default", "codex"),
				Started: moment(r), Labels: pick(r, nil, map[string]string{"env": pick(r, "dev", "prod"), "team": pick(r, "x", "y=z", "")}),
			}
			progress(r, &v)
			b.Rows = append(b.Rows, Row{Ref{ID: NewID(0, seq, n), Key: v.Key(), Commits: []uint64{seq}}, v})
		}
		write(t, x, b)
		for _, row := range b.Rows {
			rows[row.ID] = row
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(rows)), func(row Row) bool { return row.Damaged })
}

// moment often gives the same time twice, and often one at the edge of a span.
func moment(r *rand.Rand) time.Time {
	return epoch.Add(time.Duration(r.IntN(100)-20) * pick(r, 20*time.Second, time.Hour, 61*time.Minute+time.Microsecond))
}

func randomFilter(r *rand.Rand) events.Filter {
	return events.Filter{
		Session: pick(r, "", "", "", "a", "'; --"), Runtime: pick(r, "", "", "", "default", "codex", "none"),
		Delivery: pick(r, "", "", "", events.DeliveryMissing), Outcome: pick(r, "", "", "", events.OutcomeSilent, "Delivered"),
		Finding: pick(r, "", "", "", events.FindingStalled), Open: pick(r, nil, nil, nil, new(true), new(false)),
		Label: pick(r, nil, nil, nil, []string{"env"}, []string{"team="}, []string{"env=dev", "team=y=z"}, []string{"nobody"}),
		Since: pick(r, time.Time{}, moment(r), moment(r).Add(1)), Until: pick(r, time.Time{}, time.Time{}, moment(r), moment(r).Add(1)),
	}
}

func passes(f *events.Filter, v *events.Turn) bool {
	is := func(want, got string) bool { return want == "" || strings.EqualFold(want, got) }
	for _, label := range f.Label {
		key, want, paired := strings.Cut(label, "=")
		if got, ok := v.Labels[key]; !ok || paired && got != want {
			return false
		}
	}
	return is(f.Session, v.Session) && is(f.Runtime, cmp.Or(v.Runtime, "default")) && is(string(f.Delivery), string(v.Delivery)) &&
		is(string(f.Outcome), string(v.Outcome)) && (f.Finding == "" || slices.Contains(v.Findings, f.Finding)) &&
		(f.Open == nil || *f.Open == v.Open()) && !v.Started.Before(f.Since) && (f.Until.IsZero() || v.Started.Before(f.Until))
}

func countPlainly(turns []events.Turn, interval time.Duration) events.Counts {
	c := new(counter).counts()
	for _, v := range slices.Backward(turns) {
		c.Turns++
		c.Runtimes[cmp.Or(v.Runtime, "default")]++
		for _, f := range v.Findings {
			c.Findings[f]++
		}
		for _, model := range slices.Compact([]string{cmp.Or(v.Attempts[0].Model, v.Attempts[1].Model), v.Attempts[1].Model}) {
			c.Models[model]++
		}
		bucket := &events.Bucket{Outcomes: map[events.Outcome]int{}}
		if interval > 0 {
			start := v.Started.Add(-time.Duration(v.Started.UnixNano()) % interval)
			if len(c.Buckets) == 0 || !c.Buckets[len(c.Buckets)-1].Start.Equal(start) {
				c.Buckets = append(c.Buckets, events.Bucket{Start: start, Outcomes: bucket.Outcomes})
			}
			bucket = &c.Buckets[len(c.Buckets)-1]
		}
		if bucket.Turns++; v.Open() {
			bucket.Open++
			c.Open++
		} else {
			c.Outcomes[v.Outcome]++
			bucket.Outcomes[v.Outcome]++
		}
	}
	return c
}

func TestQueriesAgreeWithAPlainScan(t *testing.T) {
	r, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()+"/odd ?#% name"
	if runtime.GOOS == "windows" {
		dir = t.TempDir()
	}
	rows := fill(t, r, dir)
	slices.SortFunc(rows, func(a, b Row) int { return cmp.Or(b.View.Started.Compare(a.View.Started), cmp.Compare(b.ID, a.ID)) })
	x := openIndex(t, dir)
	for range 300 {
		q := events.TurnsQuery{Filter: randomFilter(r), Paging: events.Paging{Limit: 1 + r.IntN(40)}}
		var got, want []events.Turn
		for _, row := range rows {
			if passes(&q.Filter, &row.View) {
				want = append(want, row.View)
			}
		}
		for more := true; more; more = q.Cursor != "" {
			p := must(x.Turns(t.Context(), q))
			got, q.Cursor = append(got, p.Turns...), p.Next
		}
		wantSame(t, q, got, want)
		interval := pick(r, 0, 45*time.Second, 5*time.Minute, 3*time.Hour, 24*time.Hour)
		counts := events.CountsQuery{Filter: q.Filter, Interval: events.Duration(interval)}
		wantSame(t, counts, must(x.Counts(t.Context(), counts)), countPlainly(want, interval))
	}

	slices.SortFunc(rows, func(a, b Row) int { return cmp.Compare(a.ID, b.ID) })
	for _, q := range []events.PendingQuery{{}, {Session: "a"}, {Runtime: "default"}, {Session: "b", Runtime: "codex"}} {
		var got, want []events.Decision
		for _, row := range rows {
			for _, d := range row.View.Decisions {
				if d.Pending && passes(&events.Filter{Session: q.Session, Runtime: q.Runtime}, &row.View) {
					want = append(want, d)
				}
			}
		}
		for q.Limit = 3; len(got) == 0 || q.Cursor != ""; {
			p := must(x.Pending(t.Context(), q))
			got, q.Cursor = append(got, p.Decisions...), p.Next
		}
		wantSame(t, q, got, want)
	}
}

func TestEveryTurnIsFoundBeforeAndAfterTheFilterIsWhole(t *testing.T) {
	dir := t.TempDir()
	rows, x := fill(t, rand.New(rand.NewPCG(1, 2)), dir), openIndex(t, dir)
	for seq := uint64(20); seq < 22; seq++ {
		added := Row{Ref: Ref{ID: NewID(0, seq, 0), Key: events.Key{Session: "new", Turn: fmt.Sprint(seq)}, Commits: []uint64{seq, 300}, Live: true}}
		write(t, x, &Batch{Checkpoint: Checkpoint{Seq: seq}, Rows: []Row{added}})
		rows = append(rows, added)
		for _, row := range rows {
			wantSame(t, row.Key, must(x.Find(row.Key)).Ref, row.Ref)
		}
		if found := must(x.Find(events.Key{Session: "new", Turn: "never"})); found != nil {
			t.Fatalf("found %+v", found)
		}
		x.filling.Wait()
	}
}

func TestCancelledQueriesDoNoHarm(t *testing.T) {
	r, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	rows, x := fill(t, r, dir), openIndex(t, dir)
	for i := range 200 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*5*time.Microsecond)
		_, err := x.Turns(ctx, events.TurnsQuery{})
		if cancel(); errors.Is(err, ErrCorrupt) {
			t.Fatal(err)
		}
		wantSame(t, i, must(x.Counts(t.Context(), events.CountsQuery{})).Turns, len(rows))
	}
}

func TestPagesAreBoundedInBytes(t *testing.T) {
	x := openIndex(t, t.TempDir())
	var turns []events.Turn
	for i := range 5 {
		turns = append(turns, events.Turn{Session: "s", Turn: fmt.Sprint(i), Decisions: []events.Decision{
			{Number: 1, Pending: true, Text: strings.Repeat("x", events.MaxTextBytes)},
		}})
	}
	if err := x.Put(t.Context(), turns); err != nil {
		t.Fatal(err)
	}
	listed, pending := must(x.Turns(t.Context(), events.TurnsQuery{})), must(x.Pending(t.Context(), events.PendingQuery{}))
	if len(listed.Turns) != 2 || listed.Next == "" || len(pending.Decisions) != 2 || pending.Next == "" {
		t.Fatalf("got %d turns and %d decisions", len(listed.Turns), len(pending.Decisions))
	}
}

func TestTurnLargerThanAPageIsListedWithItsLatestDecisions(t *testing.T) {
	x := openIndex(t, t.TempDir())
	turn := events.Turn{Session: "s", Turn: "t", Attempts: []events.Attempt{{ID: "a"}}}
	for n := range 8 {
		turn.Decisions = append(turn.Decisions, events.Decision{Session: "s", Turn: "t", Number: n + 1, Pending: true, Text: strings.Repeat("x", events.MaxTextBytes)})
	}
	if err := x.Put(t.Context(), []events.Turn{turn}); err != nil {
		t.Fatal(err)
	}
	whole, _, _ := must(x.Find(turn.Key())).View()
	wantSame(t, "the whole turn", whole, turn)
	turn.Decisions = turn.Decisions[6:]
	wantSame(t, "the list", must(x.Turns(t.Context(), events.TurnsQuery{})).Turns, []events.Turn{turn})
}
