package openclaw_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
	"github.com/turnkeeper/turnkeeper/internal/logfile/openclaw"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

// BenchmarkTranscript reads one long session of small rows, which is the dearest shape for its size.
func BenchmarkTranscript(b *testing.B) {
	header, rows, _ := strings.Cut(fixture(b, "multi-turn/transcript.jsonl"), "\n")
	text := []string{header + "\n"}
	for i := range 200 {
		n := strconv.Itoa(i)
		text = append(text, strings.NewReplacer(`"id":"`, `"id":"`+n, `Id":"`, `Id":"`+n, `"timestamp":1`, `"timestamp":1`+n).Replace(rows))
	}
	all := strings.Join(text, "")
	b.SetBytes(int64(len(all)))
	b.ReportAllocs()
	for b.Loop() {
		for _, err := range openclaw.ReadLines(jsonl.Values(strings.NewReader(all)), "", source.Options{Warn: func(string) {}}) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
