package params

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// Moment reads a time as people type it: a timestamp, a date or a time of day in
// now's zone, or an age such as 24h.
func Moment(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if age, ok := Length(text); ok {
		return now.Add(-age).UTC(), nil
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04"} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, "T", " ", 1), now.Location()); err == nil {
			return at.UTC(), nil
		}
	}
	at, err := events.ParseTime(text)
	if err != nil {
		return at, fmt.Errorf("takes a time such as 2027-01-04T09:00:00Z, a date, or an age such as 2h or 7d, not %q", events.Clip(text, events.MaxIDBytes))
	}
	return at, nil
}

// Length reads a positive Go duration, or a whole number of days.
func Length(text string) (length time.Duration, ok bool) {
	const day = 24 * time.Hour
	text = strings.ToLower(text)
	length, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		length = time.Duration(days) * day
	}
	return length, err == nil && length > 0
}
