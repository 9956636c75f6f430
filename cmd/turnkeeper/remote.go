package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go"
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
	return withNATS(cmd, func(conn *nats.Conn) error { return withClient(ctx, cmd, conn, use) })
}

func withClient(ctx context.Context, cmd *cli.Command, conn *nats.Conn, use func(*client.Client) error) error {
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
		return fmt.Errorf("%w; NATS at %s is up, so start turnkeeper serve on it, or check --prefix", err, natsConfig(cmd))
	}
	return err
}

// withHint says where to look when a turn is not found.
func withHint(err error) error {
	if errors.Is(err, events.ErrNotFound) {
		return fmt.Errorf("%w; turnkeeper turns lists the ones there are", err)
	}
	return err
}
