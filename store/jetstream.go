package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnkeeper/turnkeeper/events"
)

const (
	// requestTimeout is short so that a request lost with a NATS leader is soon
	// sent again, to the next.
	requestTimeout = time.Second
	// readTimeout allows for a block that has to come from a cold disk.
	readTimeout = 3 * time.Second
	// retryPause spaces out appends that fail at once.
	retryPause = 100 * time.Millisecond
	scanBytes  = 2 << 20

	// A replicated stream refuses a fenced append with a code of its own.
	codeWrongLastSequenceReplicated jetstream.ErrorCode = 10164
)

// natsStream is a [Stream] in JetStream.
type natsStream struct {
	js            jetstream.JetStream
	stream        jetstream.Stream
	name, subject string
}

// request bounds a request. Without a connection it fails at once: the library
// would hold it back, and send it long after its sender has given up.
func (s *natsStream) request(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc, error) {
	if !s.js.Conn().IsConnected() {
		return ctx, func() {}, nats.ErrDisconnected
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	return ctx, cancel, nil
}

func (s *natsStream) Append(ctx context.Context, seq uint64, data []byte) error {
	try, cancel, err := s.request(ctx, requestTimeout)
	defer cancel()
	if err == nil {
		_, err = s.js.Publish(try, s.subject, data, jetstream.WithExpectLastSequence(seq-1), jetstream.WithRetryAttempts(0))
	}
	if err == nil {
		return nil
	}
	if api, ok := errors.AsType[*jetstream.APIError](err); ok &&
		(api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || api.ErrorCode == codeWrongLastSequenceReplicated) {
		return ErrFenced
	}
	select {
	case <-try.Done():
	case <-time.After(retryPause):
	}
	return err
}

// Get goes to the API by hand, since the library would use a direct get, which
// any replica may answer.
func (s *natsStream) Get(ctx context.Context, seq uint64) ([]byte, error) {
	ctx, cancel, err := s.request(ctx, readTimeout)
	if err != nil {
		return nil, err
	}
	defer cancel()
	var reply struct {
		Error   *jetstream.APIError `json:"error"`
		Message struct {
			Data []byte `json:"data"`
		} `json:"message"`
	}
	msg, err := s.js.Conn().RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+s.name, fmt.Appendf(nil, `{"seq":%d}`, seq))
	if err != nil {
		return nil, err
	}
	switch err := events.Unmarshal(msg.Data, &reply); {
	case err != nil:
		return nil, err
	case reply.Error == nil:
		return reply.Message.Data, nil
	case reply.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound:
		return nil, ErrMissing
	}
	return nil, reply.Error
}

// Scan uses direct gets, which need no consumer and carry the bytes as they are.
func (s *natsStream) Scan(ctx context.Context, from uint64, limit int) ([]Message, error) {
	ctx, cancel, err := s.request(ctx, requestTimeout)
	if err != nil {
		return nil, err
	}
	defer cancel()
	nc, subject := s.js.Conn(), jetstream.DefaultAPIPrefix+"DIRECT.GET."+s.name
	if limit == 1 {
		msg, err := nc.RequestWithContext(ctx, subject, fmt.Appendf(nil, `{"seq":%d}`, from))
		if err != nil {
			return nil, err
		}
		found, _ := appendStored(nil, msg)
		return found, nil
	}

	replies := make(chan *nats.Msg, limit+1)
	sub, err := nc.ChanSubscribe(nc.NewInbox(), replies)
	if err != nil {
		return nil, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.
	request := fmt.Appendf(nil, `{"seq":%d,"batch":%d,"max_bytes":%d}`, from, limit, scanBytes)
	if err := nc.PublishRequest(subject, sub.Subject, request); err != nil {
		return nil, err
	}
	var found []Message
	for more := true; more; {
		select {
		case msg := <-replies:
			found, more = appendStored(found, msg)
		case <-ctx.Done():
			return found, ctx.Err()
		}
	}
	return found, nil
}

// appendStored adds a reply to a direct get, unless it is the status that ends them.
func appendStored(found []Message, reply *nats.Msg) ([]Message, bool) {
	seq, err := strconv.ParseUint(reply.Header.Get(jetstream.SequenceHeader), 10, 64)
	if err != nil {
		return found, false
	}
	return append(found, Message{seq, reply.Data}), true
}

func (s *natsStream) Last(ctx context.Context) (uint64, error) {
	ctx, cancel, err := s.request(ctx, requestTimeout)
	if err != nil {
		return 0, err
	}
	defer cancel()
	// A fresh handle, since refreshing the shared one is not safe for concurrent use.
	stream, err := s.js.Stream(ctx, s.name)
	if err != nil {
		return 0, err
	}
	info := stream.CachedInfo()
	if info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
		return 0, errors.New("the stream has no leader")
	}
	return info.State.LastSeq, nil
}

func (s *natsStream) Purge(ctx context.Context, floor uint64) error {
	return s.stream.Purge(ctx, jetstream.WithPurgeSequence(floor))
}
