package web

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// listQuery is the list's address. Its parameters are those of GET /v1/turns.
type listQuery struct{ url.Values }

var filterNames = []string{"session", "runtime", "outcome", "finding", "delivery", "open", "label", "since", "until"}

// fieldTime is how a browser's date field spells a time.
const fieldTime = "2006-01-02T15:04:05"

// dropBlanks removes the fields that a form sent empty, and reports whether
// there were any.
func (q listQuery) dropBlanks() (dropped bool) {
	for name, values := range q.Values {
		kept := slices.DeleteFunc(values, func(v string) bool { return v == "" })
		dropped = dropped || len(kept) < len(values)
		q.Values[name] = kept
	}
	return dropped
}

func (q listQuery) filter() (f events.Filter, err error) {
	f = events.Filter{
		Session:  q.Get("session"),
		Runtime:  q.Get("runtime"),
		Delivery: events.Delivery(q.Get("delivery")),
		Outcome:  events.Outcome(q.Get("outcome")),
		Finding:  events.Finding(q.Get("finding")),
		Label:    q.Values["label"],
	}
	if text := q.Get("open"); text != "" {
		open, err := strconv.ParseBool(text)
		if err != nil {
			return f, events.Errorf(events.ErrInvalidQuery, "open is %q; use true or false", text)
		}
		f.Open = &open
	}
	if f.Since, err = q.time("since"); err != nil {
		return f, err
	}
	f.Until, err = q.time("until")
	return f, err
}

// time reads a bound. One without a zone is UTC, as every time on the page is.
func (q listQuery) time(name string) (time.Time, error) {
	text := q.Get(name)
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{fieldTime, "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	t, err := events.ParseTime(text)
	if err != nil {
		return t, events.Errorf(events.ErrInvalidQuery, "%s: %v", name, err)
	}
	return t, nil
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
	return []choice{
		{"outcome", "Outcome", q.Get("outcome"), names(events.Outcome("").Values())},
		{"finding", "Finding", q.Get("finding"), names(events.Finding("").Values())},
		{"delivery", "Delivery", q.Get("delivery"), names(events.Delivery("").Values())},
		{"open", "Still open", q.Get("open"), []string{"true", "false"}},
	}
}

func names[T ~string](values []T) []string {
	out := make([]string, len(values))
	for i, v := range values {
		out[i] = string(v)
	}
	return out
}
