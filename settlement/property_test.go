package settlement_test

import (
	"flag"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/history"
	"github.com/turnkeeper/turnkeeper/projector"
	"github.com/turnkeeper/turnkeeper/settlement"
)

var seeds = flag.Uint64("seeds", 2000, "how many generated histories each property is checked on")

// forAll checks a property on each generated history, run until no timer is left.
func forAll(t *testing.T, property func(r *run, seed uint64)) {
	t.Parallel()
	for seed := range *seeds {
		r := newRun(t, "")
		for _, e := range history.Turn(seed) {
			r.at(e)
		}
		r.pass(100 * time.Hour)
		if property(r, seed); t.Failed() {
			t.Fatalf("seed %d decided %s", seed, r.codes())
		}
	}
}

func count(decisions []events.Decision, match func(events.Decision) bool) (n int) {
	for _, d := range decisions {
		if match(d) {
			n++
		}
	}
	return n
}

func TestEveryTurnClosesOnce(t *testing.T) {
	forAll(t, func(r *run, _ uint64) {
		v := r.turn.View()
		if n := count(v.Decisions, func(d events.Decision) bool { return d.Kind == events.Close }); n != 1 {
			t.Errorf("%d closes", n)
		}
		if n := count(v.Decisions, func(d events.Decision) bool { return d.Pending && d.Kind != events.Requeue }); n > 0 || r.turn.Live() || r.turn.Open() {
			t.Errorf("%d decisions are pending for good", n)
		}
	})
}

func TestSomeRuleAlwaysSettlesATurn(t *testing.T) {
	forAll(t, func(r *run, _ uint64) {
		turn := projector.New(r.turn.Key)
		for _, record := range r.log {
			if record.Event != nil && turn.Phase == events.PhaseSettling {
				t.Errorf("the turn was left settling at event %d", turn.Len())
			}
			if err := turn.Apply(record); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestBudgetsHold(t *testing.T) {
	p := settlement.DefaultPolicy()
	budgets := map[events.DecisionKind]int{events.Finalize: p.MaxFinalizers, events.Continue: p.MaxContinues, events.Retry: p.MaxRetries}
	free := []events.Reason{events.ReasonResumed, events.ReasonSteered, events.ReasonWorkerLost, events.ReasonRestarted, events.ReasonWouldRepeat}
	forAll(t, func(r *run, _ uint64) {
		decisions, rounds := r.turn.View().Decisions, 1
		for _, record := range r.log {
			if record.Mark != nil && record.Mark.Kind == events.MarkRevive || record.Event != nil && record.Event.Type == events.InputConsumed {
				rounds++
			}
		}
		for kind, budget := range budgets {
			if n := count(decisions, func(d events.Decision) bool { return d.Kind == kind && !slices.Contains(free, d.Reason) }); n > budget*rounds {
				t.Errorf("%d of %s", n, kind)
			}
		}
		stops := map[string]bool{}
		for _, d := range decisions {
			if d.Kind == events.Release || d.Kind == events.Cancel && r.turn.Attempt(d.Attempt).Start != d.Cause {
				if stops[string(d.Kind)+d.Attempt] || stops[string(events.Cancel)+d.Attempt] {
					t.Errorf("attempt %s got %s after it was stopped", d.Attempt, d.Kind)
				}
				stops[string(d.Kind)+d.Attempt] = true
			}
		}
	})
}

func TestProgressNeverReleases(t *testing.T) {
	forAll(t, func(_ *run, seed uint64) {
		r := newRun(t, "")
		for _, e := range history.Turn(seed) {
			if e.Terminal = false; e.Attempt != "" && e.Final != nil && *e.Final {
				e.Final = []*bool{nil, new(false)}[seed%2]
			}
			r.at(e)
		}
		if strings.Contains(r.codes(), "release:") {
			t.Errorf("with no final and no terminal tool: %s", r.codes())
		}
	})
}

func TestRepeatsChangeNothing(t *testing.T) {
	forAll(t, func(want *run, seed uint64) {
		r, rng := newRun(t, ""), rand.New(rand.NewPCG(seed, 1))
		var said []events.Event
		var answers []events.Answer
		for _, e := range history.Turn(seed) {
			logged := len(r.log)
			if answer := r.at(e); slices.ContainsFunc(r.log[logged:], func(r events.Record) bool { return r.Event != nil && r.Event.Type == e.Type }) {
				said, answers = append(said, e), append(answers, answer)
			}
			i := rng.IntN(len(said))
			again := said[i]
			if again.At = e.At; again.Type.ByService() || again.Status == events.StatusRetracted { // These can happen twice.
				continue
			}
			if answer := r.at(again); again.Type != events.Activity && !sameAnswer(answer, answers[i]) {
				t.Errorf("%+v was answered %+v, and at first %+v", again, answer, answers[i])
			}
		}
		if r.pass(100 * time.Hour); !reflect.DeepEqual(r.log, want.log) {
			t.Errorf("with repeats: %s", r.codes())
		}
	})
}

// sameAnswer leaves out the cancel that every event of a cancelled attempt is reminded of.
func sameAnswer(a, b events.Answer) bool {
	isCancel := func(d events.Decision) bool { return d.Kind == events.Cancel }
	a.Decisions, b.Decisions = slices.DeleteFunc(slices.Clone(a.Decisions), isCancel), slices.DeleteFunc(slices.Clone(b.Decisions), isCancel)
	return slices.Equal(a.Granted, b.Granted) &&
		slices.EqualFunc(a.Decisions, b.Decisions, func(a, b events.Decision) bool { return a.ID == b.ID })
}

// The whole state is compared, not only its view, and after a trip through JSON.
func TestFoldingTheLogGivesTheLiveState(t *testing.T) {
	forAll(t, func(_ *run, seed uint64) {
		live, all := newRun(t, ""), history.Turn(seed)
		for _, e := range all[:1+int(seed)%len(all)] {
			live.at(e)
		}
		recovered, decoder := projector.New(live.turn.Key), new(events.Decoder)
		for _, record := range live.log {
			line, err := record.AppendJSON(nil)
			if err == nil {
				record, err = decoder.Record(line)
			}
			if err == nil {
				err = recovered.Apply(record)
			}
			if err != nil {
				t.Errorf("%s: %v", line, err)
				return
			}
		}
		if !reflect.DeepEqual(recovered, live.turn) {
			t.Errorf("recovered %+v\nlive %+v", recovered.View(), live.turn.View())
		}
	})
}

// A final is granted beside a reply only as a further part of it, or once the
// turn has reopened. A second notice is granted only once the first has failed.
func TestOneReplyAndOneNoticeAreGranted(t *testing.T) {
	forAll(t, func(r *run, _ uint64) {
		turn := projector.New(r.turn.Key)
		for _, record := range r.log {
			if m := record.Mark; m != nil && m.Kind == events.MarkAllow {
				send := turn.Send(m.Attempt, m.Send)
				further := turn.HasSibling(send) || turn.FillsPart(send) || turn.Outdated(send) || m.Reason == events.ReasonPiece || turn.Resendable()
				if send.IsFinal() && turn.Delivery() != events.DeliveryMissing && !further {
					t.Errorf("final %s was granted with delivery %s", send.ID, turn.Delivery())
				}
				if send.IsNotice() && (turn.NoticeStands() || turn.Reply != nil) {
					t.Errorf("notice %s was granted beside a notice or a reply", send.ID)
				}
			}
			if err := turn.Apply(record); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestEveryDecisionExplainsItself(t *testing.T) {
	reached := map[events.Reason]bool{}
	forAll(t, func(r *run, _ uint64) {
		for _, d := range r.turn.View().Decisions {
			reached[d.Reason] = true
			words := d.Explanation + d.WhyNot
			if !strings.HasSuffix(d.Explanation, ".") || strings.Contains(d.Explanation, ". ") || strings.Contains(words, "%!") ||
				strings.Contains(words, "event 0") || strings.Contains(words, "rows") || strings.HasSuffix(d.WhyNot, ": ") {
				t.Errorf("%s: %q, %q", d.Code(), d.Explanation, d.WhyNot)
			}
			if !slices.IsSorted(d.Evidence) || d.Evidence[0] < 1 || d.Evidence[len(d.Evidence)-1] != d.Cause {
				t.Errorf("%s at event %d rests on %v", d.Code(), d.Cause, d.Evidence)
			}
		}
	})
	// The properties say little about a rule that no history reaches.
	for _, reason := range events.Reason("").Values() {
		// Only log format 1 has superseded, only a mark has piece, and rest takes a careful runtime.
		if !reached[reason] && !slices.Contains([]events.Reason{events.ReasonSuperseded, events.ReasonPiece, events.ReasonRest}, reason) {
			t.Errorf("no generated history gave the reason %s", reason)
		}
	}
}

// An import may hold anything. Folding it may fail, but neither that nor what is
// stepped afterwards may panic.
func TestADamagedLogNeverPanics(t *testing.T) {
	forAll(t, func(r *run, seed uint64) {
		rng, log := rand.New(rand.NewPCG(seed, 2)), slices.Clone(r.log)
		i := rng.IntN(len(log))
		log = slices.Insert(slices.Delete(log, i, i+1), rng.IntN(len(log)), r.log[rng.IntN(len(log))])
		turn := projector.New(r.turn.Key)
		for _, record := range log[:1+rng.IntN(len(log))] {
			if turn.Apply(record) != nil {
				return
			}
		}
		turn.View()
		for _, e := range history.Turn(seed + 1) {
			if due, armed := settlement.Deadline(turn); armed && seed%2 == 0 {
				e = events.Event{Type: events.Tick, At: due}
			}
			if _, err := settlement.Step(turn, &e, r.policies, nil); err != nil {
				return
			}
		}
	})
}
