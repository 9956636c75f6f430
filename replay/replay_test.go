package replay_test

import (
	"slices"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/replay"
	"github.com/turnkeeper/turnkeeper/settlement"
)

func scenario(t *testing.T, name string) *replay.Result {
	t.Helper()
	turns, err := replay.Files([]string{"../testdata/scenarios/" + name + ".jsonl"}, replay.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return turns[0]
}

func TestAnExportKeepsItsOwnTicksOnlyUnderItsOwnPolicy(t *testing.T) {
	// A service that was down wrote no tick, and so raised no alert.
	log := scenario(t, "progress-then-empty").Log
	for _, r := range log {
		if e := r.Event; e != nil && e.Position > 6 {
			e.At = e.At.Add(time.Minute)
		}
	}
	same := replay.Options{Policies: settlement.DefaultPolicies()}
	for _, o := range []replay.Options{{}, same} {
		if turn := replayLog(t, log, o); turn.Drift() != nil || !turn.AsRecorded {
			t.Errorf("under its own policy: %+v", turn.Drift())
		}
	}

	other := settlement.DefaultPolicy()
	other.MaxSends++
	d := replayLog(t, log, replay.Options{Policies: settlement.Only(other)}).Drift()
	if d == nil || d.Number != 1 || d.Was.Kind != events.Close || d.Would.Code() != "alert:stalled" {
		t.Errorf("under another: %+v", d)
	}
}

func TestAnExportGivenTwiceIsTheSameTurn(t *testing.T) {
	log := scenario(t, "runtime-dies").Log
	if turn := replayLog(t, slices.Concat(log, log), replay.Options{}); turn.Drift() != nil || len(turn.Log) != len(log) {
		t.Errorf("%d records became %d: %+v", len(log), len(turn.Log), turn.Drift())
	}
}

func TestEventsBeforeTheFirstTimeDoNotExpireTheTurn(t *testing.T) {
	var log []events.Record
	for _, r := range scenario(t, "progress-then-empty").Log {
		if e := r.Event; e != nil {
			if e.At = (time.Time{}); e.Position < 4 {
				e.Time = time.Time{}
			}
			log = append(log, r)
		}
	}
	if got := verdicts([]*replay.Result{replayLog(t, log, replay.Options{})}); got != "close:delivered/progress_last ; delivered ; -" {
		t.Errorf("got %s", got)
	}
}

func TestStepsAreShownOnceWhereverTheTimesBegin(t *testing.T) {
	whole := scenario(t, "progress-then-empty").Log
	for firstTimed := 1; firstTimed <= len(whole); firstTimed++ {
		var shown []events.Record
		r := replay.New(replay.Options{NoLog: true, Logged: func(steps []events.Record) { shown = append(shown, steps...) }})
		for _, record := range whole {
			if record.Event == nil {
				continue
			}
			e := *record.Event
			if e.At = (time.Time{}); e.Position < firstTimed {
				e.Time = time.Time{}
			}
			if err := r.Add(events.Record{Event: &e}); err != nil {
				t.Fatal(err)
			}
		}
		// The turn has closed, so nothing may wait for the end of the file.
		if len(shown) != len(whole) {
			t.Fatalf("times from event %d: %d of %d records were shown", firstTimed, len(shown), len(whole))
		}
		if first, last := shown[0].Event, shown[len(shown)-1].Decision; first.At.IsZero() != last.Time.IsZero() || last.Reason != events.ReasonProgressLast {
			t.Errorf("times from event %d: began at %v and ended with %+v", firstTimed, first.At, last)
		}
	}
}
