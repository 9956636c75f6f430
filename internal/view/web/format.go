package web

import (
	"cmp"
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

// formats are the functions that templates may call. Ids go through safe, which
// shows the characters that would be invisible or reorder their line.
var formats = template.FuncMap{
	"safe":            terminal.Safe,
	"number":          number,
	"count":           terminal.Count,
	"duration":        duration,
	"indented":        indented,
	"stamp":           stamp,
	"turnURL":         TurnURL,
	"conversationURL": conversationURL,
	"flaws":           flaws,
	"status":          terminal.Status,
	"standing":        terminal.Standing,
	"awaited":         terminal.Awaited,
	"instant":         func(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") },
	"now":             time.Now,
	"listURL":         func(name, value string) string { return listQuery{url.Values{name: {value}}}.url() },
	"positions":       func(at []int) string { return strings.Trim(fmt.Sprint(at), "[]") },
	"took":            took,
	// anchor makes an element id from any texts.
	"anchor": func(texts ...string) string {
		return events.DecisionID(events.Key{Session: fmt.Sprintf("%q", texts)}, 0)
	},
}

// took is how long the user waited, or has waited so far.
func took(t *events.Turn) time.Duration {
	if t.Live() {
		return max(0, time.Since(t.Started))
	}
	return cmp.Or(t.Closed, t.Updated).Sub(t.Started)
}

// TurnURL returns the address of a turn's page. It keeps ids out of the path,
// where a browser would resolve "..".
func TurnURL(key events.Key) string { return "/turn?" + keyQuery(key) }

func keyQuery(key events.Key) string {
	return url.Values{"session": {key.Session}, "turn": {key.Turn}}.Encode()
}

func number(n int) string { return humanize.Comma(int64(n)) }

// stamp is what shows until the script has put a time in the viewer's zone.
func stamp(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

// duration keeps to two units or three digits.
func duration(d time.Duration) string {
	two := func(big, small time.Duration, bigName, smallName string) string {
		if d%big < small {
			return fmt.Sprintf("%d%s", d/big, bigName)
		}
		return fmt.Sprintf("%d%s %d%s", d/big, bigName, d%big/small, smallName)
	}
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return d.Truncate(100 * time.Millisecond).String()
	case d < time.Hour:
		return two(time.Minute, time.Second, "m", "s")
	case d < day:
		return two(time.Hour, time.Minute, "h", "m")
	default:
		return two(day, time.Hour, "d", "h")
	}
}

// indented returns a value of package events as JSON.
func indented(v any) string {
	raw, err := events.Marshal(v)
	if err == nil {
		err = (*jsontext.Value)(&raw).Indent(jsontext.WithIndent("  "))
	}
	if err != nil {
		return err.Error()
	}
	return terminal.SafeLines(string(raw))
}

// percent is an SVG length. Drawings stretch to their page, but not their text.
type percent float64

func share(part, whole float64) percent { return percent(100 * part / whole) }

func (p percent) String() string { return strconv.FormatFloat(float64(p), 'f', 3, 64) + "%" }
