package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/params"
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
	length, ok := params.Length(text)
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
	at, err := params.Moment(text, time.Now())
	if err != nil {
		return at, fmt.Errorf("--%s %w", name, err)
	}
	return at, nil
}
