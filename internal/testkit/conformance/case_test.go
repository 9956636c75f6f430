//go:build unix

package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

type testCase struct {
	Name, Why     string
	Bot           json.RawMessage
	Policy        map[string]any
	WorkerTimeout string `json:"worker_timeout"`
	Model         []response
	Faults        map[string]fault
	Steps         []step
	Expect        expectation
}

type botConfig struct {
	Runtime      string      `json:"runtime"`
	Mode         events.Mode `json:"mode"`
	Limit        int         `json:"limit"`
	Stream       bool        `json:"stream"`
	Find         bool        `json:"find"`
	Notice       string      `json:"notice"`
	Status       string      `json:"status"`
	ClaimTimeout int         `json:"claim_timeout_ms"`
	EditEvery    int         `json:"edit_every_ms"`
}

var defaultBot = botConfig{
	Runtime: "conformance", Mode: events.ModeAutomatic, Limit: 4096,
	Notice: "Sorry.", Status: "Still working.", ClaimTimeout: 20000, EditEvery: 50,
}

type response struct {
	Text, Rest string
	Calls      []struct {
		Tool, Text string
		Final      *bool
	}
	Status   int
	Hold     bool
	NoTools  bool `json:"no_tools"`
	Mentions []string
}

type fault struct {
	Status     int
	RetryAfter int `json:"retry_after"`
	Hold, Kept bool
}

type step struct {
	Do, Worker, ID, Text string
	Optional             bool
	MS                   int
	Events               []map[string]any
	Until                *expectation
}

// expectation leaves unchecked whatever is nil or empty.
type expectation struct {
	Chat, Results, Findings   *[]string
	Posts, Deletes, Abandoned *int
	MaxEdits                  *int `json:"max_edits"`
	ToolRuns                  *int `json:"tool_runs"`
	ModelRequests             *int `json:"model_requests"`
	Alerts, Logged, Decisions []string
	MayFind                   []events.Finding `json:"may_find"`
	Outcome                   events.Outcome
}

// observation is what a case has come to so far.
type observation struct {
	chat, results, alerts []string
	taken                 map[string]int // requests by kind, and "abandoned"
	turn                  events.Turn
	logged                []string
}

func (e *expectation) needsService() bool {
	return e.Findings != nil || e.Logged != nil || e.Decisions != nil || e.Outcome != ""
}

func (e *expectation) check(o *observation) error {
	var errs []error
	want := func(holds bool, name string, got, want any) {
		if !holds {
			errs = append(errs, fmt.Errorf("%s: got %#v, want %#v", name, got, want))
		}
	}
	var findings, codes []string
	for _, f := range o.turn.Findings {
		if !slices.Contains(e.MayFind, f) {
			findings = append(findings, string(f))
		}
	}
	for _, d := range o.turn.Decisions {
		codes = append(codes, d.Code())
	}
	list := func(name string, got []string, wanted *[]string) {
		if wanted != nil {
			want(slices.Equal(got, *wanted), name, got, *wanted)
		}
	}
	list("chat", o.chat, e.Chat)
	list("results", slices.Sorted(slices.Values(o.results)), e.Results)
	list("findings", findings, e.Findings)
	for kind, wanted := range map[string]*int{"post": e.Posts, "delete": e.Deletes, "tool": e.ToolRuns, "model": e.ModelRequests, "abandoned": e.Abandoned} {
		if wanted != nil {
			want(o.taken[kind] == *wanted, kind+" requests", o.taken[kind], *wanted)
		}
	}
	if e.MaxEdits != nil {
		want(o.taken["edit"] <= *e.MaxEdits, "the most edits", o.taken["edit"], *e.MaxEdits)
	}
	want(inOrder(o.alerts, e.Alerts), "alerts", o.alerts, e.Alerts)
	want(inOrder(o.logged, e.Logged), "logged", o.logged, e.Logged)
	want(inOrder(codes, e.Decisions), "decisions", codes, e.Decisions)
	want(e.Outcome == "" || e.Outcome == o.turn.Outcome, "outcome", o.turn.Outcome, e.Outcome)
	return errors.Join(errs...)
}

// inOrder reports whether got has the wanted items, or codes of their kinds, among others.
func inOrder(got, wanted []string) bool {
	for _, item := range got {
		if len(wanted) > 0 && (item == wanted[0] || strings.HasPrefix(item, wanted[0]+":")) {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0
}

func readCases(t *testing.T) (all []testCase) {
	paths, _ := filepath.Glob("../../../testdata/conformance/cases/*.json")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var cases []testCase
		decodeStrictly(t, path, data, &cases)
		all = append(all, cases...)
	}
	if len(all) == 0 {
		t.Fatal("no cases")
	}
	return all
}

func decodeStrictly(t *testing.T, name string, data []byte, into any) {
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
}
