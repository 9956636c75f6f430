package settlement_test

import (
	"bufio"
	"compress/gzip"
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

var format1 = flag.String("format-1", "testdata/format-1.jsonl.gz", "logs that the first release made of generated histories, each with its verdict")

// A stored turn keeps its outcome and findings, and one that was open runs on to a close.
func TestTheLogsOfFormat1FoldAndGoOn(t *testing.T) {
	file, err := os.Open(*format1)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	lines, n := bufio.NewScanner(text), 0
	for lines.Buffer(nil, 1<<20); lines.Scan(); n++ {
		var was struct {
			Log []events.Record `json:"log"`
			events.Turn
		}
		if err := events.Unmarshal(lines.Bytes(), &was); err != nil {
			t.Fatal(err)
		}
		r := newRun(t, "")
		r.turn = projector.New(was.Log[0].Key())
		for _, record := range was.Log {
			if err := r.turn.Apply(record); err != nil {
				t.Fatal(err)
			}
		}
		v := r.turn.View()
		found := slices.DeleteFunc(v.Findings, func(f events.Finding) bool { return f == events.FindingFalseNotice })
		if v.Outcome != was.Outcome || v.Posts != was.Posts || !slices.Equal(found, was.Findings) || v.Outcome == events.OutcomeDelivered && v.Delivery != was.Delivery {
			t.Errorf("%s is %q, %s, %v; it was %q, %s, %v", v.Turn, v.Outcome, v.Delivery, found, was.Outcome, was.Delivery, was.Findings)
		}
		r.now = r.turn.Now
		if r.pass(200 * time.Hour); r.turn.Live() {
			t.Errorf("%s was left %s: %s", v.Turn, v.Phase, r.codes())
		}
	}
	if n == 0 || lines.Err() != nil {
		t.Fatalf("read %d turns, %v", n, lines.Err())
	}
}
