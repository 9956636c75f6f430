package web

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/params"
)

// listView is what list.html shows.
type listView struct {
	Filter  events.Filter
	Chips   []chip
	Choices []choice
	Total   int
	Facets  []facet
	Chart   *chart
	Turns   []events.Turn
	// Newest and Older are the addresses of other pages, where there are any.
	Newest, Older string
}

func (s site) list(r *http.Request) (page, error) {
	ctx, q := r.Context(), listQuery{r.URL.Query()}
	if q.tidy() {
		return page{status: http.StatusSeeOther, location: q.url()}, nil
	}
	var query events.TurnsQuery
	if err := params.Decode(q.Values, &query); err != nil {
		return page{}, err
	}
	version, err := s.listVersion(ctx, shown(r))
	if err != nil || version == shown(r) {
		return unchanged, err
	}

	filter := query.Filter
	turns, err := s.source.Turns(ctx, query)
	if err != nil {
		return page{}, err
	}
	interval, err := s.chartInterval(ctx, filter)
	if err != nil {
		return page{}, err
	}
	counts, err := s.source.Counts(ctx, events.CountsQuery{Filter: filter, Interval: events.Duration(interval)})
	if err != nil {
		return page{}, err
	}

	view := listView{
		Filter: filter, Chips: q.chips(), Choices: q.choices(), Total: counts.Turns,
		Facets: facets(q, &counts), Chart: newChart(q, counts.Buckets, interval), Turns: turns.Turns,
	}
	if query.Cursor != "" {
		view.Newest = q.with()
	}
	if turns.Next != "" {
		view.Older = q.with("cursor", turns.Next)
	}
	return page{Title: "Turns", Version: version, Body: view, template: "list.html"}, nil
}

// listVersion names the list after the end of the log. Lists lag the log, so
// the first one drawn at an end may lack its last events. The script waits out
// the lag between requests, so the second is settled, and stands until the log
// grows.
func (s site) listVersion(ctx context.Context, shown string) (string, error) {
	end, err := s.source.Stream(ctx, events.StreamQuery{Paging: events.Paging{Cursor: events.CursorNow, Limit: 1}})
	fresh, settled := strconv.QuoteToASCII(end.Next), strconv.QuoteToASCII(end.Next+" settled")
	if shown == fresh || shown == settled {
		return settled, err
	}
	return fresh, err
}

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
	if c.Open > 0 {
		open := q.count("open", "true", c.Open)
		open.Value = stillOpen
		outcomes.Counts = append(outcomes.Counts, open)
	}
	return []facet{
		outcomes,
		newFacet(q, "Finding", "finding", c.Findings),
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

// newest returns when the last turn that f selects started, if there is one.
func (s site) newest(ctx context.Context, f events.Filter) (started time.Time, found bool, err error) {
	page, err := s.source.Turns(ctx, events.TurnsQuery{Filter: f, Paging: events.Paging{Limit: 1}})
	if len(page.Turns) == 0 {
		return time.Time{}, false, err
	}
	return page.Turns[0].Started, true, err
}
