package index

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

var storedTurns = flag.Int("turns", 0, "time queries over this many turns, such as 1000000")

// TestQuerySpeed only reports. Its turns span 30 days.
func TestQuerySpeed(t *testing.T) {
	if *storedTurns == 0 {
		t.Skip("needs -turns")
	}
	r, x := rand.New(rand.NewPCG(1, 2)), openIndex(t, t.TempDir())
	const batch, month = 1000, 30 * 24 * time.Hour
	began := time.Now()
	for n := 0; n < *storedTurns; {
		b := &Batch{Checkpoint: Checkpoint{Log: "log", Seq: uint64(n/batch + 1)}}
		for ; len(b.Rows) < batch; n++ {
			v := likelyTurn(r, n)
			v.Started = epoch.Add(month / time.Duration(*storedTurns) * time.Duration(n))
			b.Rows = append(b.Rows, Row{Ref{ID: NewID(0, b.Seq, len(b.Rows)), Key: v.Key(), Commits: []uint64{b.Seq}}, v})
		}
		write(t, x, b)
	}
	t.Logf("indexed in %v a turn", time.Since(began)/time.Duration(*storedTurns))

	first := likelyTurn(rand.New(rand.NewPCG(1, 2)), 0)
	t.Logf("one turn: %v", median(func() { _, _, _ = must(x.Find(first.Key())).View() }))
	t.Logf("pending: %v", median(func() { must(x.Pending(t.Context(), events.PendingQuery{Runtime: "codex"})) }))
	for _, f := range []events.Filter{
		{},
		{Session: "session-7"},
		{Session: "main"},
		{Open: new(true)},
		{Runtime: "rare", Finding: events.FindingStalled},
		{Outcome: events.OutcomeDelivered, Delivery: events.DeliveryMissing},
		{Label: []string{"channel"}},
		{Label: []string{"user=77"}},
		{Label: []string{"channel=telegram"}},
		{Label: []string{"channel=telegram", "user=77"}},
		{Label: []string{"channel=telegram"}, Finding: events.FindingDuplicateReply, Runtime: "codex"},
		{Label: []string{"channel=telegram", "region=us"}},
		{Label: []string{"channel=telegram", "region=eu"}},
		{Since: epoch.Add(month/3 + time.Second), Until: epoch.Add(month/2 + time.Second)},
	} {
		var counts events.Counts
		t.Logf("%s: page %v, counts %v, by hour %v, of %d", must(events.Marshal(f)),
			median(func() { must(x.Turns(t.Context(), events.TurnsQuery{Filter: f})) }),
			median(func() { counts = must(x.Counts(t.Context(), events.CountsQuery{Filter: f})) }),
			median(func() {
				must(x.Counts(t.Context(), events.CountsQuery{Filter: f, Interval: events.Duration(time.Hour)}))
			}),
			counts.Turns)
	}
}

// likelyTurn has common and rare values. One session holds a twentieth of all
// turns, and two common labels never meet: telegram and eu.
func likelyTurn(r *rand.Rand, n int) events.Turn {
	v := events.Turn{
		Session: fmt.Sprint("session-", r.IntN(10_000)), Turn: fmt.Sprint("turn-", n), Runtime: pick(r, "codex", "openclaw"),
		Delivery: events.DeliveryDelivered, Outcome: events.OutcomeDelivered, Attempts: []events.Attempt{{Model: pick(r, "small", "large")}},
		Labels: map[string]string{"channel": pick(r, "telegram", "slack"), "region": "us", "user": fmt.Sprint(r.IntN(50_000))},
	}
	if v.Labels["channel"] == "slack" {
		v.Labels["region"] = pick(r, "us", "eu")
	}
	if r.IntN(20) == 0 {
		v.Session = "main"
	}
	if r.IntN(10_000) == 0 {
		v.Runtime = "rare"
	}
	if r.IntN(50) == 0 {
		v.Findings = []events.Finding{pick(r, events.Finding("").Values()...)}
	}
	if r.IntN(50) == 0 {
		v.Delivery, v.Outcome = events.DeliveryMissing, pick(r, "", events.OutcomeSilent, events.OutcomeNotified, events.OutcomeUnanswered)
	}
	for number := 1; number <= 2; number++ {
		v.Decisions = append(v.Decisions, events.Decision{
			Session: v.Session, Turn: v.Turn, Number: number, ID: events.DecisionID(v.Key(), number), Time: epoch, Pending: v.Open(),
			Kind: events.Release, Reason: events.ReasonFinal, Explanation: "The reply is out, and the model has nothing left to learn.",
		})
	}
	return v
}

func median(run func()) time.Duration {
	times := make([]time.Duration, 5)
	for i := range times {
		began := time.Now()
		run()
		times[i] = time.Since(began)
	}
	slices.Sort(times)
	return times[len(times)/2].Round(10 * time.Microsecond)
}
