package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/turnkeeper/turnkeeper/events"
)

const (
	submitTimeout = 5 * time.Second
	queryTimeout  = 30 * time.Second
	firstPause    = 10 * time.Millisecond
	longestPause  = time.Second
)

// link makes requests, and turns every way in which one fails into a coded error.
type link struct {
	conn *nats.Conn
	ctx  context.Context // the client's
	// epoch ends at the next reconnect, and with it the requests in flight,
	// whose answers went to a connection that is gone.
	epoch atomic.Pointer[context.Context]
	// warned is true from the first failure of an outage to the next answer.
	warned atomic.Bool
}

// unreachableError is a request that had no way to the service, as against one
// that was refused or is slow.
type unreachableError struct{ error }

func (e *unreachableError) Unwrap() error { return e.error }

func unreachable(format string, args ...any) error {
	return &unreachableError{events.Errorf(events.ErrUnavailable, format, args...)}
}

func newLink(ctx context.Context, conn *nats.Conn, tasks *sync.WaitGroup) *link {
	l := &link{conn: conn, ctx: ctx}
	connected := conn.StatusChanged(nats.CONNECTED)
	end := l.beginEpoch(ctx)
	tasks.Go(func() {
		defer conn.RemoveStatusListener(connected)
		for {
			select {
			case <-connected:
				previous := end
				end = l.beginEpoch(ctx)
				previous()
			case <-ctx.Done():
				return
			}
		}
	})
	return l
}

func (l *link) beginEpoch(ctx context.Context) context.CancelFunc {
	epoch, end := context.WithCancel(ctx)
	l.epoch.Store(&epoch)
	return end
}

// reconnected is closed at the next reconnect, or when the client closes.
func (l *link) reconnected() <-chan struct{} { return (*l.epoch.Load()).Done() }

// maxRequest is the most that one request may carry.
func (l *link) maxRequest() int {
	if limit := int(l.conn.MaxPayload()); limit > 0 {
		return min(limit, events.MaxRequestBytes)
	}
	return events.MaxRequestBytes
}

// request sends body once and decodes the reply into answer.
func (l *link) request(ctx context.Context, subject string, body []byte, timeout time.Duration, answer any) error {
	if l.conn.IsReconnecting() {
		return unreachable("the connection to NATS is down")
	}
	epoch, parent := *l.epoch.Load(), ctx
	if ctx == l.ctx {
		parent = epoch // It ends with ctx too, so a submit needs only the one context.
	}
	try, cancel := context.WithTimeout(parent, timeout)
	defer cancel()
	if parent != epoch {
		defer context.AfterFunc(epoch, cancel)()
	}

	reply, err := l.conn.RequestWithContext(try, subject, body)
	switch {
	case err == nil:
		return decodeReply(reply, answer)
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, nats.ErrNoResponders):
		return unreachable("no Turnkeeper service listens on %s", subject)
	case errors.Is(err, nats.ErrMaxPayload):
		return events.Errorf(events.ErrTooLarge, "the request has %d bytes, more than the NATS server takes", len(body))
	case errors.Is(err, nats.ErrConnectionClosed):
		return fmt.Errorf("request %s: %w", subject, err)
	default:
		return events.Errorf(events.ErrUnavailable, "no answer on %s: %v", subject, err)
	}
}

func decodeReply(reply *nats.Msg, answer any) error {
	failure := reply.Header.Get(micro.ErrorHeader)
	if failure == "" {
		if submitted, ok := answer.(*events.Answer); ok && readPlainAnswer(reply.Data, submitted) {
			return nil
		}
		if err := events.Unmarshal(reply.Data, answer); err != nil {
			return fmt.Errorf("read the service's answer: %w", err)
		}
		return nil
	}
	var body events.ErrorBody
	if events.Unmarshal(reply.Data, &body) != nil || body.Error == nil {
		return events.Errorf(events.ErrInternal, "%s", failure)
	}
	return body.Error
}

// readPlainAnswer reads the answer to most submits, which has no decision and at
// most one grant, for a fraction of what the decoder takes.
func readPlainAnswer(data []byte, answer *events.Answer) bool {
	granted, starts := bytes.CutPrefix(data, []byte(`{"decisions":[],"granted":[`))
	granted, ends := bytes.CutSuffix(granted, []byte(`]}`))
	if !starts || !ends {
		return false
	}
	if len(granted) == 0 {
		return true
	}
	id := bytes.Trim(granted, `"`)
	if len(id) != len(granted)-2 || bytes.ContainsAny(id, `"\`) {
		return false
	}
	answer.Granted = []string{string(id)}
	return true
}

// persist calls try until it succeeds, fails for good, or ctx ends. The first
// failure of an outage goes to OnError.
func (c *Client) persist(ctx context.Context, try func() error) error {
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, MaxInterval: longestPause, Multiplier: 2, RandomizationFactor: 0.3}
	for {
		reconnected := c.link.reconnected()
		err := try()
		if code, _ := errors.AsType[events.Code](err); !code.Retryable() {
			if err == nil {
				c.link.warned.Store(false)
			}
			return err
		}
		if c.ctx.Err() != nil {
			return ErrClosed
		}
		if errors.Is(err, events.ErrUnavailable) && !c.link.warned.Swap(true) {
			c.opts.OnError(fmt.Errorf("%w; trying again", err))
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-reconnected:
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}
