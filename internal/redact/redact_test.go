package redact_test

import (
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/redact"
	"github.com/turnkeeper/turnkeeper/internal/testkit/history"
	"github.com/turnkeeper/turnkeeper/replay"
)

func replayed(t *testing.T, log []events.Record) *replay.Result {
	t.Helper()
	r := replay.New(replay.Options{})
	for _, record := range log {
		if err := r.Add(record); err != nil {
			t.Fatal(err)
		}
	}
	turns, err := r.Results()
	if err != nil {
		t.Fatal(err)
	}
	return turns[0]
}

func TestARedactedLogHasTheSameVerdictsAndNoSecrets(t *testing.T) {
	for seed := range uint64(500) {
		var log []events.Record
		for _, e := range history.Turn(seed) {
			e.Meta, e.Error, e.Receipt, e.Labels = []byte(`{"caveat":"secret"}`), "secret", "secret", map[string]string{"secret": "secret"}
			log = append(log, events.Record{Event: &e})
		}
		original, x := replayed(t, log), redact.New()
		var redacted []events.Record
		for _, r := range original.Log {
			redacted = append(redacted, x.Record(r))
		}
		text, err := events.Marshal(redacted)
		if err != nil {
			t.Fatal(err)
		}
		for _, secret := range []string{"secret", "rows", "Started the", `"chat"` + `,`, "turn-", "thread-", `"w1"`} {
			if strings.Contains(string(text), secret) {
				t.Fatalf("seed %d leaks %q: %s", seed, secret, text)
			}
		}
		again := replayed(t, redacted)
		if d := again.Drift(); d != nil || !again.Exported {
			t.Fatalf("seed %d: %+v", seed, d)
		}
		if a, b := original.View(), again.View(); a.Delivery != b.Delivery || len(a.Findings) != len(b.Findings) || len(a.Decisions) != len(b.Decisions) {
			t.Fatalf("seed %d: %+v became %+v", seed, a, b)
		}
	}
}
