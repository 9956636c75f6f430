package events_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

func TestJudge(t *testing.T) {
	ended := []events.Attempt{{State: events.StateEnded}}
	deliver := events.Decision{Kind: events.Deliver, Reason: events.ReasonClosingText, Cause: 4, Pending: true}
	overdue := events.Decision{Kind: events.Alert, Reason: events.ReasonDecisionIgnored}
	owed := func(attempts []events.Attempt, decisions ...events.Decision) events.Turn {
		return events.Turn{Expect: events.ExpectRequired, Delivery: events.DeliveryMissing, Attempts: attempts, Decisions: decisions}
	}
	closed := func(outcome events.Outcome, more ...events.Decision) events.Turn {
		turn := owed(ended, append(more, events.Decision{Kind: events.Close, Outcome: outcome, Explanation: "Closed."})...)
		turn.Outcome = outcome
		return turn
	}
	with := func(turn events.Turn, change func(*events.Turn)) events.Turn {
		change(&turn)
		return turn
	}
	const fine, stuck, missing = "[] false", "[] true", "[missing_reply] true"
	for name, c := range map[string]struct {
		turn                  events.Turn
		live, recorded, cause string
	}{
		"not begun":                 {owed(nil), fine, missing, "No attempt ever started."},
		"between two steps":         {owed(ended, deliver), fine, missing, "The model wrote an answer, and the log shows no post of it after event 4."},
		"overdue":                   {owed(ended, deliver, overdue), missing, missing, "The model wrote an answer, and the log shows no post of it after event 4."},
		"running":                   {with(owed(nil), func(t *events.Turn) { t.Phase = events.PhaseRunning }), fine, fine, ""},
		"yielded":                   {with(owed(ended), func(t *events.Turn) { t.Phase = events.PhaseYielded }), fine, fine, ""},
		"optional":                  {with(owed(ended), func(t *events.Turn) { t.Expect = events.ExpectOptional }), fine, fine, ""},
		"unanswered":                {closed(events.OutcomeUnanswered), missing, missing, "Closed."},
		"failed, with nothing owed": {with(closed(events.OutcomeUnanswered), func(t *events.Turn) { t.Expect = events.ExpectOptional }), stuck, fine, ""},
		"unknown":                   {closed(events.OutcomeUnknown), "[unconfirmed_reply] true", "[unconfirmed_reply] true", "Closed."},
		"nothing owed":              {closed(events.OutcomeSilent), fine, fine, ""},
		"stopped":                   {closed(events.OutcomeCancelled, overdue), fine, fine, ""},
		"notice":                    {closed(events.OutcomeNotified), fine, fine, ""},
		"notice and alert":          {closed(events.OutcomeNotified, overdue), stuck, fine, ""},
		"message left over":         {closed(events.OutcomeDelivered, events.Decision{Kind: events.Requeue, Pending: true}), stuck, fine, ""},
		"report lost": {
			with(closed(events.OutcomeDelivered), func(t *events.Turn) {
				t.Decisions = append(t.Decisions, events.Decision{Kind: events.Alert, Number: 2})
			}),
			stuck, fine, "",
		},
		"late but answered": {closed(events.OutcomeDelivered, overdue), fine, fine, ""},
		"the worst explains": {
			with(closed(events.OutcomeUnanswered), func(t *events.Turn) {
				t.Findings = []events.Finding{events.FindingEarlyRelease, events.FindingNeedlessAttempt}
			}),
			"[missing_reply early_release] true", "[missing_reply early_release] true", "Closed.",
		},
	} {
		turn := c.turn
		verdict := func() string { return fmt.Sprint(turn.Faults, turn.Attention) }
		turn.Judge()
		if verdict() != c.live {
			t.Errorf("%s, live: got %s, want %s", name, verdict(), c.live)
		}
		turn.JudgeRecording()
		if verdict() != c.recorded || turn.Cause != c.cause {
			t.Errorf("%s, recorded: got %s %q, want %s %q", name, verdict(), turn.Cause, c.recorded, c.cause)
		}
		turn.Imported = true
		turn.Judge()
		if verdict() != c.recorded || turn.Live() {
			t.Errorf("%s, imported: got %s, live %t, want %s", name, verdict(), turn.Live(), c.recorded)
		}
	}
}

func TestEveryFaultHasACause(t *testing.T) {
	for _, f := range events.Fault("").Values() {
		if cause := new(events.Turn).Explain(f); !strings.HasSuffix(cause, ".") {
			t.Errorf("%s: %q", f, cause)
		}
	}
}

func TestSearchFindsWholeWords(t *testing.T) {
	turn := events.Turn{
		Session: "3CF09289-aedd", Turn: "---", Address: "Тема/7",
		Labels: map[string]string{"session_key": "agent:main:telegram:direct:7014", "team": "ops"},
	}
	for search, want := range map[string]bool{
		"7014": true, " 7014\u00a0\u200e\n": true, "direct:7014": true, "3cf09289": true, "---": true, "тема": true, "team=ops": true, "  ": true,
		"701": false, "17014": false, "7014 team": false, "team=7014": false, "%": false,
	} {
		if got := strings.Contains(turn.SearchText(), events.SearchPhrase(search)); got != want {
			t.Errorf("%q: got %t", search, got)
		}
	}
}
