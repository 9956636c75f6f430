package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

// Instances that write format 1 publish a heartbeat on this subject four times a
// second, and count as gone after this long without one.
const (
	format1Heartbeats = ".peer.all.beat"
	format1Silence    = 3 * time.Second
)

// ErrOlderInstance means that the log is in an earlier format, and cannot be
// upgraded yet. [Open] succeeds once the instances that write it have stopped.
var ErrOlderInstance = errors.New("an instance of an older release is using the log; stop every older instance, and this one upgrades the log")

// upgrade raises the layout's version, from when on older releases refuse the
// store. It rewrites no commit: each one names its own format.
//
// Waiting for older instances spares them a log that they cannot read. Safety does
// not rest on it: one that was only paused stops at the first commit of the new
// format, and the fence keeps it from writing past that.
func (s *Store) upgrade(ctx context.Context, nc *nats.Conn, c *Config, l layout) (layout, error) {
	if !c.Alone {
		if err := awaitSilence(ctx, nc, string(c.Subjects)+format1Heartbeats); err != nil {
			return l, err
		}
	}
	l.Version = Version
	if _, err := s.State.PutString(ctx, layoutKey, l.String()); err != nil {
		return l, fmt.Errorf("upgrade the log to format %d: %w", Version, err)
	}
	return l, nil
}

func awaitSilence(ctx context.Context, nc *nats.Conn, subject string) error {
	heartbeats := make(chan *nats.Msg, 64)
	sub, err := nc.ChanSubscribe(subject, heartbeats)
	if err != nil {
		return fmt.Errorf("listen for older instances: %w", err)
	}
	defer sub.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.
	select {
	case <-heartbeats:
		return ErrOlderInstance
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(format1Silence):
		// Silence on a connection that is down says nothing.
		return nc.FlushTimeout(requestTimeout)
	}
}
