package replay_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile"
	"github.com/turnkeeper/turnkeeper/replay"
)

// Each row of an expected.tsv has a file, its flags, and then the decisions,
// delivery and findings of its turns.
func TestEveryFixtureGetsItsExpectedVerdict(t *testing.T) {
	tables, err := filepath.Glob("../testdata/*/expected.tsv")
	if err != nil || len(tables) == 0 {
		t.Fatalf("no tables: %v", err)
	}
	for _, table := range tables {
		text, err := os.ReadFile(table)
		if err != nil {
			t.Fatal(err)
		}
		folder := filepath.Dir(table)
		for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
			row := strings.Split(strings.TrimSpace(line), "\t")
			t.Run(filepath.Base(folder)+"/"+row[0], func(t *testing.T) {
				read, options := flagsOf(t, folder, row[1])
				options.Read = read
				turns, err := replay.Files([]string{filepath.Join(folder, row[0])}, options)
				if err != nil {
					t.Fatal(err)
				}
				if got, want := verdicts(turns), strings.Join(row[2:5], " ; "); got != want {
					t.Errorf("got  %s\nwant %s", got, want)
				}
				for _, turn := range turns {
					if again := replayLog(t, turn.Log, replay.Options{}); again.Drift() != nil || len(again.Log) != len(turn.Log) {
						t.Errorf("its export replays otherwise: %+v", again.Drift())
					}
				}
			})
		}
	}
}

func flagsOf(t *testing.T, folder, flags string) (read replay.ReadOptions, options replay.Options) {
	t.Helper()
	for words := strings.Fields(flags); len(words) > 1; words = words[2:] {
		var err error
		switch words[0] {
		case "--mode":
			read.Mode = events.Mode(words[1])
		case "--chat":
			read.Chat = events.Chat(words[1])
		case "--policy":
			options.Policies, err = logfile.ReadPolicies(filepath.Join(folder, words[1]))
		default:
			t.Fatalf("unknown flag %s", words[0])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return read, options
}

func verdicts(turns []*replay.Result) string {
	var decisions, delivery, findings []string
	for _, t := range turns {
		v := t.View()
		var codes, found []string
		for _, d := range v.Decisions {
			codes = append(codes, d.Code())
		}
		for _, f := range v.Findings {
			found = append(found, string(f))
		}
		decisions = append(decisions, cmp.Or(strings.Join(codes, " "), "-"))
		delivery = append(delivery, string(v.Delivery))
		findings = append(findings, cmp.Or(strings.Join(found, " "), "-"))
	}
	return strings.Join(decisions, " | ") + " ; " + strings.Join(delivery, " | ") + " ; " + strings.Join(findings, " | ")
}

// replayLog replays one turn's records after a trip through JSON, as a file would hold them.
func replayLog(t *testing.T, log []events.Record, o replay.Options) *replay.Result {
	t.Helper()
	r := replay.New(o)
	for _, record := range log {
		line, err := record.MarshalJSON()
		if err == nil {
			err = record.UnmarshalJSON(line)
		}
		if err == nil {
			err = r.Add(record)
		}
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
	turns, err := r.Results()
	if err != nil || len(turns) != 1 {
		t.Fatalf("%d turns, %v", len(turns), err)
	}
	return turns[0]
}
