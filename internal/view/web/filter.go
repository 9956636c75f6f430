package web

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/params"
)

// listQuery is the list's address. Its parameters are those of GET /v1/turns.
type listQuery struct{ url.Values }

var (
	filterNames = []string{"search", "attention", "fault", "session", "runtime", "outcome", "finding", "delivery", "open", "unfinished", "label", "since", "until"}
	timeNames   = []string{"since", "until"}
)

// listAt returns the query in one of our own addresses.
func listAt(address string) listQuery {
	values, _ := url.ParseQuery(strings.TrimPrefix(address, "/?"))
	return listQuery{values}
}

// tidy makes what a form sent into an address worth sharing, and reports whether
// that changed it. Empty fields go, and so do the spaces around a pasted search.
func (q listQuery) tidy() (changed bool) {
	if search := strings.TrimSpace(q.Get("search")); search != q.Get("search") {
		q.Set("search", search)
		changed = true
	}
	for name, values := range q.Values {
		q.Values[name] = slices.DeleteFunc(values, func(v string) bool { return v == "" })
		changed = changed || len(q.Values[name]) < len(values)
	}
	return changed
}

// decode reads the address. Its times may also be dates or ages, as on the
// command line. The page's script adds the viewer's zone to one that has none.
func (q listQuery) decode(now time.Time) (query events.TurnsQuery, err error) {
	exact := maps.Clone(q.Values)
	for _, name := range timeNames {
		if len(exact[name]) != 1 {
			continue
		}
		at, err := params.Moment(q.Get(name), now)
		if err != nil {
			return query, params.Invalid(name, "%v", err)
		}
		exact.Set(name, at.Format(time.RFC3339Nano))
	}
	err = params.Decode(exact, &query)
	return query, err
}

func (q listQuery) url() string {
	return strings.TrimSuffix("/?"+q.Encode(), "?")
}

// with returns the address of the list's first page with these names set to
// these values.
func (q listQuery) with(pairs ...string) string {
	next := listQuery{maps.Clone(q.Values)}
	next.Del("cursor")
	for pair := range slices.Chunk(pairs, 2) {
		next.Set(pair[0], pair[1])
	}
	return next.url()
}

// without returns the address of the list's first page with one filter lifted.
func (q listQuery) without(name, value string) string {
	next := listQuery{maps.Clone(q.Values)}
	next.Values[name] = slices.DeleteFunc(slices.Clone(q.Values[name]), func(v string) bool { return v == value })
	return next.with()
}

// A chip is a filter in force, with the address that lifts it.
type chip struct {
	Name, Value, URL string
	// At is set if the value is a timestamp.
	At time.Time
}

func (q listQuery) chips() (chips []chip) {
	for _, name := range filterNames {
		for _, value := range q.Values[name] {
			c := chip{Name: name, Value: value, URL: q.without(name, value)}
			if slices.Contains(timeNames, name) {
				c.At, _ = events.ParseTime(value) // An age shows as it was typed.
			}
			chips = append(chips, c)
		}
	}
	return chips
}

// A choice is a filter with listed values.
type choice struct {
	Name, Label, Selected string
	Values                []string
}

func (q listQuery) choices() []choice {
	selected := func(name string) string { return strings.ToLower(q.Get(name)) }
	either := []string{"true", "false"}
	return []choice{
		{"fault", "Fault", selected("fault"), names(events.Fault("").Values())},
		{"outcome", "Outcome", selected("outcome"), names(events.Outcome("").Values())},
		{"finding", "Finding", selected("finding"), names(events.Finding("").Values())},
		{"delivery", "Delivery", selected("delivery"), names(events.Delivery("").Values())},
		{"attention", "Needs attention", selected("attention"), either},
		{"open", "Open now", selected("open"), either},
		{"unfinished", "Unfinished history", selected("unfinished"), either},
	}
}

func names[T ~string](values []T) []string {
	out := make([]string, len(values))
	for i, v := range values {
		out[i] = string(v)
	}
	return out
}
