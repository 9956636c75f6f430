package settlement_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
	"github.com/turnkeeper/turnkeeper/settlement"
)

func TestANamedPolicyOverridesTheFilesDefault(t *testing.T) {
	policies, err := settlement.ParsePolicies([]byte("Max_Sends = 3\r\n\r\n[policies.cron]\r\non_stall = \"Resume\"\r\nstall_after = \"1M\"\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	want := settlement.DefaultPolicy()
	want.MaxSends = 3
	if got, err := policies.For(""); err != nil || got != want {
		t.Errorf("the default is %+v, %v", got, err)
	}
	want.OnStall, want.StallAfter = events.OnStallResume, events.Duration(time.Minute)
	if got, err := policies.For("cron"); err != nil || got != want {
		t.Errorf("cron is %+v, %v", got, err)
	}
}

func TestABadPolicyNamesItsKey(t *testing.T) {
	for text, want := range map[string]string{
		"max_finalisers = 1":              `unknown key "max_finalisers"`,
		"[policies.a]\nstal_after = '1s'": `unknown key "policies.a.stal_after"`,
		"[policies.a]\nmax_sends = -1":    `policy "a": max_sends`,
		"act_limit = 45":                  "act_limit",
		"act_limit = '0s'":                "act_limit",
		"on_stall = 'panic'":              "on_stall",
		"honor_silence = 'yes'":           "honor_silence",
		"policies = 3":                    "policies",
	} {
		if _, err := settlement.ParsePolicies([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want it to name %s", text, err, want)
		}
	}
}

func TestARefusalChangesNothing(t *testing.T) {
	for code, e := range map[events.Code]events.Event{
		events.ErrUnknownTurn:   {Type: events.AttemptStarted, Attempt: "a1"},
		events.ErrUnknownPolicy: {Type: events.TurnStarted, Policy: "nightly"},
	} {
		turn := projector.New(events.Key{Session: "s", Turn: "t"})
		if log, err := settlement.Step(turn, &e, settlement.DefaultPolicies(), nil); !errors.Is(err, code) || len(log)+turn.Len() > 0 {
			t.Errorf("want %s and nothing logged, got %v and %d records", code, err, len(log))
		}
	}
}
