package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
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
	// adminTimeout is for making, purging and deleting streams.
	adminTimeout = 10 * time.Second
	// retryPause spaces out appends that fail at once.
	retryPause = 100 * time.Millisecond
	scanBytes  = 2 << 20

	// A replicated stream refuses a fenced append with a code of its own.
	codeWrongLastSequenceReplicated jetstream.ErrorCode = 10164
	codeMaxBytesRequired            jetstream.ErrorCode = 10113
)

// natsStream is a [Stream] in JetStream.
type natsStream struct {
	*account
	name, subject string
}

// account is the JetStream that a store is in.
type account struct {
	js jetstream.JetStream
	// api is the prefix of its requests, which names its domain.
	api string
}

func newAccount(nc *nats.Conn, domain string) (*account, error) {
	api := jetstream.DefaultAPIPrefix
	if domain != "" {
		api = "$JS." + domain + ".API."
	}
	js, err := jetstream.NewWithAPIPrefix(nc, api)
	return &account{js, api}, err
}

// create makes a stream, unless the same one is there. It has no limit, unless
// the account insists on one.
func (a *account) create(ctx context.Context, c jetstream.StreamConfig, limit int64) (jetstream.Stream, error) {
	c.Storage, c.Discard, c.AllowDirect, c.DenyDelete = jetstream.FileStorage, jetstream.DiscardNew, true, true
	// The fence stops repeats. At each start NATS reads all that was written
	// within this window, so it is the shortest allowed.
	c.Duplicates = 100 * time.Millisecond
	stream, err := a.js.CreateStream(ctx, c)
	if hasCode(err, codeMaxBytesRequired) {
		c.MaxBytes = limit
		return a.js.CreateStream(ctx, c)
	}
	return stream, err
}

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode)
}

// request bounds a request. Without a connection it fails at once: the library
// would hold it back, and send it long after its sender has given up.
func (a *account) request(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc, error) {
	if !a.js.Conn().IsConnected() {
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
	if hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, codeWrongLastSequenceReplicated) {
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
	msg, err := s.js.Conn().RequestWithContext(ctx, s.api+"STREAM.MSG.GET."+s.name, fmt.Appendf(nil, `{"seq":%d}`, seq))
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
	nc, subject := s.js.Conn(), s.api+"DIRECT.GET."+s.name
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
	info, err := s.info(ctx, requestTimeout, "{}")
	if err != nil {
		return 0, err
	}
	return info.State.LastSeq, nil
}

// info is the leader's description of the stream.
func (s *natsStream) info(ctx context.Context, timeout time.Duration, request string) (*jetstream.StreamInfo, error) {
	var info jetstream.StreamInfo
	if err := s.call(ctx, timeout, "STREAM.INFO.", request, &info); err != nil {
		return nil, err
	}
	if info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
		return nil, errors.New("the stream has no leader")
	}
	return &info, nil
}

// call makes one request of the API, where the library would first make another
// for a handle on the stream.
func (s *natsStream) call(ctx context.Context, timeout time.Duration, verb, request string, reply any) error {
	ctx, cancel, err := s.request(ctx, timeout)
	defer cancel()
	if err != nil {
		return err
	}
	msg, err := s.js.Conn().RequestWithContext(ctx, s.api+verb+s.name, []byte(request))
	if err != nil {
		return err
	}
	var refusal struct {
		Error *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(msg.Data, &refusal); err != nil {
		return err
	}
	if refusal.Error != nil {
		return refusal.Error
	}
	return json.Unmarshal(msg.Data, reply)
}

func (s *natsStream) Purge(ctx context.Context, floor uint64) error {
	if floor < 2 {
		return nil // To NATS, no floor means everything.
	}
	return s.call(ctx, adminTimeout, "STREAM.PURGE.", fmt.Sprintf(`{"seq":%d}`, floor), new(struct{}))
}

func (s *natsStream) Restart(ctx context.Context, first uint64) error {
	info, err := s.info(ctx, adminTimeout, "{}")
	if err != nil {
		return err
	}
	if err := s.js.DeleteStream(ctx, s.name); err != nil {
		return err
	}
	info.Config.FirstSeq = first
	_, err = s.js.CreateStream(ctx, info.Config)
	return err
}
