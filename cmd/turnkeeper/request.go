package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/turnkeeper/turnkeeper/events"
)

// request asks the service what the client has no call for, and returns the body of
// the answer. While the advice is to try again it does so, for as long as limit.
func request(ctx context.Context, conn *nats.Conn, subject string, question any, limit time.Duration) ([]byte, error) {
	body, err := events.Marshal(question)
	if err != nil {
		return nil, err
	}
	var failure error
	answer, err := backoff.Retry(ctx, func() (answer []byte, _ error) {
		answer, failure = requestOnce(ctx, conn, subject, body)
		if failure != nil && events.AsError(failure).Code.Retryable() {
			return nil, failure
		}
		return answer, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(250*time.Millisecond)), backoff.WithMaxElapsedTime(limit))
	return answer, cmp.Or(failure, err)
}

func requestOnce(ctx context.Context, conn *nats.Conn, subject string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, outageLimit/2)
	defer cancel()
	reply, err := conn.RequestWithContext(ctx, subject, body)
	switch {
	case err != nil && errors.Is(conn.LastError(), nats.ErrPermissionViolation):
		return nil, events.Errorf(events.ErrForbidden, "NATS does not let this user publish on %s; run this as an operator", subject)
	case errors.Is(err, nats.ErrNoResponders), errors.Is(err, context.DeadlineExceeded):
		return nil, events.Errorf(events.ErrUnavailable, "no answer on %s", subject)
	case err != nil:
		return nil, err
	case reply.Header.Get(micro.ErrorCodeHeader) == "":
		return reply.Data, nil
	}
	var refusal events.ErrorBody
	if err := events.Unmarshal(reply.Data, &refusal); err != nil || refusal.Error == nil {
		return nil, errors.New(reply.Header.Get(micro.ErrorHeader))
	}
	return nil, refusal.Error
}
