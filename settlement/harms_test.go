package settlement_test

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

const harms = "../testdata/harms/"

// Each row of harms.tsv has a turn, and demands that name the result which it
// must have, whatever rule gives it.
func TestNoKnownHarmIsDone(t *testing.T) {
	for _, row := range linesOf(t, harms+"harms.tsv")[1:] {
		cells := strings.Split(string(row), "\t")
		t.Run(cells[0], func(t *testing.T) {
			r := newRun(t, "")
			for _, line := range linesOf(t, harms+cells[0]) {
				record, err := (&events.Decoder{Strict: true}).Record(line)
				if err != nil {
					t.Fatal(err)
				}
				record.Event.At = record.Event.Time
				r.at(*record.Event)
			}
			for demand := range strings.SplitSeq(cells[1], "; ") {
				if !holds(t, r.turn.View(), demand) {
					t.Errorf("%q does not hold after %s\n%s", demand, r.codes(), cells[2])
				}
			}
		})
	}
}

func linesOf(t *testing.T, path string) [][]byte {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Split(bytes.TrimSpace(text), []byte("\n"))
}

func holds(t *testing.T, v events.Turn, demand string) bool {
	verb, rest, _ := strings.Cut(demand, " ")
	some := func(match func(events.Decision) bool) bool { return slices.ContainsFunc(v.Decisions, match) }
	seconds := func(text string) time.Duration {
		n, _ := strconv.Atoi(text)
		return time.Duration(n) * time.Second
	}
	switch verb {
	case "no":
		return !holds(t, v, rest)
	case "refuses":
		return some(func(d events.Decision) bool {
			return d.Kind == events.Suppress && d.Send == rest || d.Kind == events.Cancel && d.Attempt == rest
		})
	case "asks":
		kinds, limit, _ := strings.Cut(rest, " ")
		return some(func(d events.Decision) bool {
			return slices.Contains(strings.Split(kinds, "|"), string(d.Kind)) && (limit == "" || d.Time.Sub(v.Started) <= seconds(limit))
		})
	case "offers":
		return some(func(d events.Decision) bool {
			return d.Kind == events.Deliver && d.Pending && strings.Contains(d.Text, rest)
		})
	case "waits":
		return some(func(d events.Decision) bool {
			return d.Kind == events.Deliver && d.Pending && d.After.Sub(d.Time) >= seconds(rest)
		})
	case "closes":
		return string(v.Outcome) == rest
	case "finds":
		return len(v.Findings) > 0
	default:
		t.Fatalf("unknown demand %q", demand)
		return false
	}
}
