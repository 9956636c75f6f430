package settlement_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/settlement"
)

// The first rule that applies wins, so the order is part of the definition.
func TestTheDocsListEveryRuleInOrder(t *testing.T) {
	page, err := os.ReadFile("../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	var tables [][]string
	for _, table := range regexp.MustCompile(`(?m)^\| (?:Rule|Timer) \|.*\n(?:\|.*\n)+`).FindAllString(strings.ReplaceAll(string(page), "\r", ""), -1) {
		var names []string
		for _, row := range regexp.MustCompile("(?m)^\\| `([a-z_]+)` \\|").FindAllStringSubmatch(table, -1) {
			names = append(names, row[1])
		}
		tables = append(tables, names)
	}
	for _, list := range settlement.RulesWithout().Names() {
		if !slices.ContainsFunc(tables, func(names []string) bool { return slices.Equal(names, list) }) {
			t.Errorf("docs/rules.md should have a table of %s", strings.Join(list, ", "))
		}
	}
	if want := len(settlement.RulesWithout().Names()); len(tables) != want {
		t.Errorf("docs/rules.md has %d tables of rules, want %d", len(tables), want)
	}
}
