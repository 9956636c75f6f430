package web

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// listView is what list.html shows.
type listView struct {
	Query           listQuery
	Chips           []chip
	Choices         []choice
	Total           int
	Attention, Open facetCount
	// Leads come before the list when no filter is set.
	Leads  []table
	Facets []facet
	Chart  *chart
	Turns  table
	// Newest and Older are the addresses of other pages, where there are any.
	Newest, Older string
}

// A table is some turns. MoreURL lists all of their kind, if some are left out.
type table struct {
	ID, Title, MoreURL string
	Turns              []events.Turn
}

func (s site) list(r *http.Request) (page, error) {
	ctx, q, now := r.Context(), listQuery{r.URL.Query()}, time.Now().UTC()
	if q.tidy() {
		return page{status: http.StatusSeeOther, location: q.url()}, nil
	}
	query, err := q.decode(now)
	if err != nil {
		return page{}, err
	}
	version, err := s.listVersion(ctx, shown(r), now)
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
		Query: q, Chips: q.chips(), Choices: q.choices(), Total: counts.Turns,
		Attention: q.toggle("attention", counts.Attention), Open: q.toggle("open", counts.Open),
		Facets: facets(q, &counts), Chart: newChart(q, filter, counts.Buckets, interval), Turns: table{ID: "turns", Turns: turns.Turns},
	}
	if query.Cursor != "" {
		view.Newest = q.with()
	}
	if turns.Next != "" {
		view.Older = q.with("cursor", turns.Next)
	}
	if len(view.Chips) == 0 && query.Cursor == "" {
		view.Leads, err = s.leads(ctx, now)
	}
	return page{Title: "Turns", Version: version, Body: view, template: "list.html"}, err
}

const (
	// slowAfter is how long a turn is open before the front page shows it.
	slowAfter = time.Minute
	leadRows  = 5
)

// leads returns what the front page opens on: the turns that are stuck, those
// that went wrong, and those that are taking long.
func (s site) leads(ctx context.Context, now time.Time) (leads []table, err error) {
	for _, lead := range []table{
		{ID: "stuck", Title: "Stuck now", MoreURL: "/?attention=true&open=true"},
		{ID: "wronged", Title: "Went wrong", MoreURL: "/?attention=true&open=false"},
		{ID: "slow", Title: "Open for over a minute", MoreURL: "/?attention=false&open=true&until=" + duration(slowAfter)},
	} {
		query, err := listAt(lead.MoreURL).decode(now)
		if err != nil {
			return nil, err
		}
		query.Limit = leadRows
		listed, err := s.source.Turns(ctx, query)
		if err != nil {
			return nil, err
		}
		if listed.Next == "" {
			lead.MoreURL = ""
		}
		if len(listed.Turns) > 0 {
			lead.Turns = listed.Turns
			leads = append(leads, lead)
		}
	}
	return leads, nil
}

// redrawEvery keeps up with what time alone changes: slow turns, and since=24h.
const redrawEvery = 15 * time.Second

// listVersion names the list after the end of the log. Lists lag the log, so
// the first one drawn at an end may lack its last events. The script waits out
// the lag between requests, so the second is whole, and stands until the log
// grows.
func (s site) listVersion(ctx context.Context, shown string, now time.Time) (string, error) {
	end, err := s.source.Stream(ctx, events.StreamQuery{Paging: events.Paging{Cursor: events.CursorNow, Limit: 1}})
	name := fmt.Sprint(end.Next, " ", now.Truncate(redrawEvery).Unix())
	first, second := strconv.QuoteToASCII(name), strconv.QuoteToASCII(name+" again")
	if shown == first || shown == second {
		return second, err
	}
	return first, err
}

// newest returns the last turn that f selects, or nil.
func (s site) newest(ctx context.Context, f events.Filter) (*events.Turn, error) {
	listed, err := s.source.Turns(ctx, events.TurnsQuery{Filter: f, Paging: events.Paging{Limit: 1}})
	if len(listed.Turns) == 0 {
		return nil, err
	}
	return &listed.Turns[0], err
}
