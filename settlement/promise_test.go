package settlement_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/internal/testkit/explore"
	"github.com/turnkeeper/turnkeeper/settlement"
)

var (
	deviations = flag.Int("deviations", 2, "play every history with up to this many deviations")
	histories  = flag.Uint64("histories", 5000, "then play this many at random")
	firstSeed  = flag.Uint64("first", 0, "the seed of the first random history")
)

func TestThePromiseHoldsInEveryShortHistory(t *testing.T) {
	t.Parallel()
	played, harm := explore.All(settlement.RulesWithout(), *deviations)
	if t.Logf("%d histories", played); harm != nil {
		t.Fatal(harm)
	}
}

func TestThePromiseHoldsInRandomHistories(t *testing.T) {
	t.Parallel()
	rules := settlement.RulesWithout()
	for seed := range *histories {
		if harm := explore.Random(rules, *firstSeed+seed); harm != nil {
			t.Fatal(harm)
		}
	}
}

// A judge that finds nothing proves nothing, unless it can be made to find something.
func TestTheExplorerFindsTheHarmThatARulePrevents(t *testing.T) {
	for rule, want := range map[string]string{
		"stale_send":                     "doubled answer",
		"next_part":                      "halved answer",
		"reply_lost":                     "halved answer|lost answer",
		"rerun_after_write":              "repeated write",
		"stale_send notice_after_answer": "false apology",
		"unseen_steer":                   "hang",
		"work_ended":                     "lost answer",
		"stranded_draft":                 "stranded draft",
	} {
		t.Run(rule, func(t *testing.T) {
			t.Parallel()
			rules := settlement.RulesWithout(strings.Fields(rule)...)
			for seed := range uint64(30_000) {
				if harm := explore.Random(rules, seed); harm != nil {
					if kind, _, _ := strings.Cut(harm.What, ":"); strings.Contains(want, strings.Split(kind, " (")[0]) {
						return
					}
				}
			}
			t.Errorf("found no %s", want)
		})
	}
}
