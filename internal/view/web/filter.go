package web

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// listQuery is the list's address. Its parameters are those of GET /v1/turns.
type listQuery struct{ url.Values }

var filterNames = []string{"session", "runtime", "outcome", "finding", "delivery", "open", "label", "since", "until"}

// fieldTime is how a browser's date field spells a time.
const fieldTime = "2006-01-02T15:04:05"

// tidy makes what a form sent into an address worth sharing, and reports whether
// that changed it. Empty fields go, and a time without a zone is UTC, as every
// time on the page is.
func (q listQuery) tidy() (changed bool) {
	for name, values := range q.Values {
		q.Values[name] = slices.DeleteFunc(values, func(v string) bool { return v == "" })
		changed = changed || len(q.Values[name]) < len(values)
	}
	for _, name := range []string{"since", "until"} {
		for _, layout := range []string{fieldTime, "2006-01-02T15:04", time.DateOnly} {
			if t, err := time.Parse(layout, q.Get(name)); err == nil {
				q.Set(name, t.Format(time.RFC3339Nano))
				changed = true
			}
		}
	}
	return changed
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
type chip struct{ Name, Value, URL string }

func (q listQuery) chips() (chips []chip) {
	for _, name := range filterNames {
		for _, value := range q.Values[name] {
			chips = append(chips, chip{name, value, q.without(name, value)})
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
	return []choice{
		{"outcome", "Outcome", selected("outcome"), names(events.Outcome("").Values())},
		{"finding", "Finding", selected("finding"), names(events.Finding("").Values())},
		{"delivery", "Delivery", selected("delivery"), names(events.Delivery("").Values())},
		{"open", "Still open", selected("open"), []string{"true", "false"}},
	}
}

func names[T ~string](values []T) []string {
	out := make([]string, len(values))
	for i, v := range values {
		out[i] = string(v)
	}
	return out
}
