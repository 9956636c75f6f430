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

// request asks the service what the client has no call for, and decodes the answer.
// While the advice is to try again it does so, for as long as limit.
func request(ctx context.Context, conn *nats.Conn, subject string, question, answer any, limit time.Duration) error {
	body, err := events.Marshal(question)
	if err != nil {
		return err
	}
	var failure error
	_, err = backoff.Retry(ctx, func() (any, error) {
		if failure = requestOnce(ctx, conn, subject, body, answer); failure != nil && events.AsError(failure).Code.Retryable() {
			return nil, failure
		}
		return nil, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(250*time.Millisecond)), backoff.WithMaxElapsedTime(limit))
	return cmp.Or(failure, err)
}

func requestOnce(ctx context.Context, conn *nats.Conn, subject string, body []byte, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, outageLimit/2)
	defer cancel()
	reply, err := conn.RequestWithContext(ctx, subject, body)
	switch {
	case errors.Is(err, nats.ErrNoResponders), errors.Is(err, context.DeadlineExceeded):
		return events.Errorf(events.ErrUnavailable, "no answer on %s", subject)
	case err != nil:
		return err
	case reply.Header.Get(micro.ErrorCodeHeader) == "":
		return events.Unmarshal(reply.Data, answer)
	}
	var refusal events.ErrorBody
	if err := events.Unmarshal(reply.Data, &refusal); err != nil || refusal.Error == nil {
		return errors.New(reply.Header.Get(micro.ErrorHeader))
	}
	return refusal.Error
}
