package web

import (
	"cmp"
	"maps"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

// A facet counts the listed turns by one of their properties.
type facet struct {
	Title  string
	Counts []facetCount
	// More is how many rarer values are left out.
	More int
}

type facetCount struct {
	Value string
	Count int
	// URL sets the filter for this value, or lifts it if it is Active.
	URL    string
	Active bool
}

const maxFacetCounts = 8

func facets(q listQuery, c *events.Counts) []facet {
	outcomes := newFacet(q, "Outcome", "outcome", c.Outcomes)
	for _, without := range []facetCount{q.toggle(terminal.StatusOpen, c.Open), q.toggle(terminal.StatusUnfinished, c.Unfinished)} {
		if without.Count > 0 {
			outcomes.Counts = append(outcomes.Counts, without)
		}
	}
	others := maps.Clone(c.Findings)
	for fault := range c.Faults {
		delete(others, events.Finding(fault))
	}
	return []facet{
		newFacet(q, "Fault", "fault", c.Faults),
		outcomes,
		newFacet(q, "Finding", "finding", others),
		newFacet(q, "Runtime", "runtime", c.Runtimes),
		newFacet(q, "Model", "", c.Models),
	}
}

// newFacet lists counts from the largest down, each linked to the named filter
// if there is one.
func newFacet[T ~string](q listQuery, title, filter string, counts map[T]int) facet {
	f := facet{Title: title}
	for _, value := range slices.SortedFunc(maps.Keys(counts), func(a, b T) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	}) {
		switch {
		case value == "" || counts[value] == 0:
		case len(f.Counts) == maxFacetCounts:
			f.More++
		default:
			f.Counts = append(f.Counts, q.count(filter, string(value), counts[value]))
		}
	}
	return f
}

func (q listQuery) count(filter, value string, n int) facetCount {
	c := facetCount{Value: value, Count: n, Active: q.Get(filter) == value}
	if c.Active {
		c.URL = q.without(filter, value)
	} else if filter != "" {
		c.URL = q.with(filter, value)
	}
	return c
}

// toggle is the count of a filter that is true or false, under its own name.
func (q listQuery) toggle(filter string, n int) facetCount {
	c := q.count(filter, "true", n)
	c.Value = filter
	return c
}
