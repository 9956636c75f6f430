package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

const (
	// checkLimit is how long a command waits for a first sign of the service.
	checkLimit = 10 * time.Second
	// outageLimit is how long a command that writes waits for one answer.
	outageLimit = time.Minute
	// sessionsAtOnce lets the service commit many sessions' requests together.
	sessionsAtOnce = 64
)

// withService runs use with a client of the service that the connection flags name.
func withService(ctx context.Context, cmd *cli.Command, use func(*client.Client) error) error {
	conn, err := connect(cmd)
	if err != nil {
		return err
	}
	defer conn.Close()
	c := client.New(conn, client.Options{
		Subjects:    subjects(cmd),
		MaxBuffered: math.MaxInt, // A command waits for what it sends.
		OnError:     func(err error) { warn(cmd, err.Error()) },
	})
	stopped, stop := context.WithCancel(ctx)
	stop()
	defer func() { _ = c.Close(stopped) }() // What use left unanswered, it has reported.

	if err := checkService(ctx, cmd, c); err != nil {
		return err
	}
	return use(c)
}

// checkService fails where the client would wait: a person would rather know.
func checkService(ctx context.Context, cmd *cli.Command, c *client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	_, err := c.Stream(ctx, events.StreamQuery{Paging: events.Paging{Cursor: events.CursorNow, Limit: 1}})
	if errors.Is(err, context.DeadlineExceeded) {
		err = events.Errorf(events.ErrUnavailable, "no answer on %s", subjects(cmd).Query(events.QueryStream))
	}
	if errors.Is(err, events.ErrUnavailable) {
		return fmt.Errorf("%w; NATS at %s is up, so start turnkeeper serve on it, or check --prefix and this user's permissions", err, natsConfig(cmd))
	}
	return err
}

// printJSON writes a value as one line.
func printJSON(w io.Writer, v any) error {
	line, err := events.Marshal(v)
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

func noArguments(cmd *cli.Command) error {
	if cmd.Args().Present() {
		return fmt.Errorf("%s takes flags only, not %q; see %s --help", cmd.Name, cmd.Args().First(), cmd.FullName())
	}
	return nil
}

// groupBy splits items by key. Groups, and the items in each, keep their order.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		i, seen := index[key(item)]
		if !seen {
			i, index[key(item)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}
