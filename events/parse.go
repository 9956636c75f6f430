package events

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Parse returns the listed value that text spells, in any letter case.
func Parse[T ~string](text string, values []T) (T, error) {
	for _, v := range values {
		if strings.EqualFold(string(v), strings.TrimSpace(text)) {
			return v, nil
		}
	}
	return "", errors.New(strconv.Quote(Clip(text, maxQuoted)) + " is not " + oneOf(values))
}

func oneOf[T ~string](values []T) string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = string(v)
	}
	return "one of " + strings.Join(names, ", ")
}

const timeForm = "an RFC 3339 time with its zone, such as 2027-01-04T09:00:00Z"

// ParseTime reads an RFC 3339 time as UTC. Like the RFC it takes a space for
// the T, and either letter case. It also takes an offset written +0100 or +01.
// It never guesses a zone.
func ParseTime(text string) (time.Time, error) {
	plain := strings.ReplaceAll(strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1), " ", "")
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"} {
		if t, err := time.Parse(layout, plain); err == nil && inRange(t) {
			return t.UTC(), nil
		}
	}
	return time.Time{}, errors.New(strconv.Quote(Clip(text, maxQuoted)) + " is not " + timeForm)
}

// inRange leaves room to add any deadline and still write the result as JSON.
func inRange(t time.Time) bool {
	const earliest, latest = -62135596800, 221845392000 // years 1 and 9000
	return t.Unix() >= earliest && t.Unix() < latest
}
