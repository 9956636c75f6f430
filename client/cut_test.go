package client

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestCutFollowsTheConformanceTable(t *testing.T) {
	var table struct {
		Cases []struct {
			Name, Text string
			Limit      int
			Parts      []string
		}
	}
	data, err := os.ReadFile("../testdata/conformance/cut.json")
	if err == nil {
		err = json.Unmarshal(data, &table)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range table.Cases {
		if got := Cut(row.Text, row.Limit); !slices.Equal(got, row.Parts) {
			t.Errorf("%s: got %q, want %q", row.Name, got, row.Parts)
		}
	}
}

func TestPartsFitAndLoseNothing(t *testing.T) {
	pieces := []string{"word", " ", "\n", "\n\n", "\r\n", ". ", "。", "😀", "🇯🇵", "e\u0301", "\u200d", "\n```\n", "\n```\n", "\n````\n", "\n~~~\n"}
	content := strings.NewReplacer(" ", "", "\n", "", "\r", "", "`", "", "~", "").Replace
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		for range random.IntN(120) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		limit := 2 + random.IntN(60)
		parts := Cut(text.String(), limit)
		for _, part := range parts {
			if units(part) > limit || !utf8.ValidString(part) {
				t.Fatalf("seed %d: %q is no part for the limit %d", seed, part, limit)
			}
		}
		if content(strings.Join(parts, "")) != content(text.String()) {
			t.Fatalf("seed %d: %q became %q", seed, text.String(), parts)
		}
	}
}
