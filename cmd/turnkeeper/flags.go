package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/events"
)

func noArguments(cmd *cli.Command) error {
	if cmd.Args().Present() {
		return fmt.Errorf("%s takes flags only, not %q; see %s --help", cmd.Name, cmd.Args().First(), cmd.FullName())
	}
	return nil
}

// variableFor is the environment variable that stands in for a flag.
func variableFor(flag string) cli.ValueSourceChain {
	return cli.EnvVars("TURNKEEPER_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_")))
}

// listedFlag returns the listed value that a flag spells, or "" if it is not set.
func listedFlag[T ~string](cmd *cli.Command, name string, values []T) (T, error) {
	if cmd.String(name) == "" {
		return "", nil
	}
	value, err := events.Parse(cmd.String(name), values)
	if err != nil {
		return "", fmt.Errorf("--%s: %w", name, err)
	}
	return value, nil
}

func listOf[T ~string](values []T) string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = string(v)
	}
	return strings.Join(names, ", ")
}

// lengthFlag returns the length of time that a flag gives, or 0 if it is not set.
func lengthFlag(cmd *cli.Command, name string) (time.Duration, error) {
	text := cmd.String(name)
	length, ok := parseLength(text)
	if !ok && text != "" {
		return 0, fmt.Errorf("--%s takes a length of time such as 30d or 12h, not %q", name, text)
	}
	return length, nil
}

// timeFlag returns the moment that a flag gives, or the zero time if it is not set.
func timeFlag(cmd *cli.Command, name string) (time.Time, error) {
	text := cmd.String(name)
	if text == "" {
		return time.Time{}, nil
	}
	if age, ok := parseLength(text); ok {
		return time.Now().Add(-age).UTC(), nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return day.UTC(), nil
	}
	at, err := events.ParseTime(text)
	if err != nil {
		return at, fmt.Errorf("--%s takes a time such as 2027-01-04T09:00:00Z, a date, or an age such as 2h or 7d, not %q", name, text)
	}
	return at, nil
}

// parseLength reads a positive Go duration, or a whole number of days.
func parseLength(text string) (length time.Duration, ok bool) {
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
