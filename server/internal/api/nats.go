package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/page"
	"github.com/turnkeeper/turnkeeper/internal/query/params"
)

// queueGroup lets any one instance take each request.
const queueGroup = "turnkeeper"

// Bounds on the requests that wait in one subscription. A burst is served. A
// backlog that stands for shedAfter, or that holds shedBytes, is refused unread,
// which is quick enough to keep it from the last pair of bounds: there the NATS
// client drops requests unanswered.
const (
	backlogMessages         = 1024
	shedAfter               = 100 * time.Millisecond
	shedBytes               = 16 << 20
	dropMessages, dropBytes = 131072, 48 << 20
)

// NATS serves the API on NATS.
type NATS struct {
	api      *API
	subjects events.Subjects
	// own begins every subject of the service.
	own       string
	endpoints []*endpoint
	subs      []*nats.Subscription
	// working counts the subscriptions that still deliver, and the requests that
	// they have passed on and that are not yet answered.
	working sync.WaitGroup
}

type endpoint struct {
	name, subject string
	conn          *nats.Conn
	meter         *meter
	// handle runs on the subscription's goroutine, and must call [request.finish] once.
	handle func(request)
	// backlogSince belongs to that goroutine too. It is zero while few requests wait.
	backlogSince time.Time
}

// request is a message that is owed an answer.
type request struct {
	*nats.Msg
	server *NATS
	*endpoint
	began time.Time
}

// ServeNATS subscribes, and the caller checks that the server accepted that. Pages
// and imports go on bulk, so that no claim waits behind one.
func (a *API) ServeNATS(conn, bulk *nats.Conn, subjects events.Subjects) (*NATS, error) {
	n := &NATS{api: a, subjects: subjects, own: string(subjects) + "."}
	add := func(on *nats.Conn, name, subject string, handle func(request)) {
		n.endpoints = append(n.endpoints, &endpoint{name: name, subject: subject, conn: on, meter: a.metrics.meter("nats", name), handle: handle})
	}
	answer := func(bound *allowance, run answerer) func(request) {
		return func(r request) {
			r.spawn(bound, func() (any, error) {
				return run(context.Background(), func(input any) error { return params.DecodeJSON(r.Data, input) })
			})
		}
	}
	addQuery := func(on *nats.Conn, name events.Query, bound *allowance, run answerer) {
		add(on, string(name), subjects.Query(name), answer(bound, run))
	}
	add(conn, "submit", subjects.Submit(""), n.submit)
	add(bulk, "import", subjects.Import(""), n.importRecords)
	add(conn, "heartbeat", subjects.Heartbeat(), n.heartbeat)
	add(bulk, "forget", subjects.Forget(), answer(&a.queries, queryOf(a.engine.Forget)))
	addQuery(bulk, events.QueryTurn, &a.queries, queryOf(a.engine.Turn))
	addQuery(bulk, events.QueryLog, &a.queries, queryOf(a.engine.Log))
	addQuery(bulk, events.QueryTurns, &a.queries, queryOf(a.engine.Turns))
	addQuery(bulk, events.QueryCounts, &a.queries, queryOf(a.engine.Counts))
	addQuery(conn, events.QueryPending, &a.pending, queryOf(a.engine.Pending))
	addQuery(bulk, events.QueryStream, &a.followers, queryOf(a.stream(page.MaxBytes)))
	addQuery(conn, events.QueryFeed, &a.feeds, queryOf(untilDrain(a, a.engine.Feed)))

	for _, e := range n.endpoints {
		if err := n.subscribe(e.conn, e.subject, queueGroup, func(msg *nats.Msg) { n.take(e, msg) }); err != nil {
			return nil, err
		}
	}
	if err := n.announce(conn); err != nil {
		return nil, err
	}
	return n, nil
}

func (n *NATS) subscribe(conn *nats.Conn, subject, queue string, handle nats.MsgHandler) error {
	sub, err := conn.QueueSubscribe(subject, queue, handle)
	if err != nil {
		return fmt.Errorf("subscribe to %s: %w", subject, err)
	}
	n.subs = append(n.subs, sub)
	n.working.Add(1)
	sub.SetClosedHandler(func(string) { n.working.Done() })
	return sub.SetPendingLimits(dropMessages, dropBytes)
}

// Drain stops taking requests, and waits until those taken are answered.
func (n *NATS) Drain(ctx context.Context) error {
	stop := (*nats.Subscription).Drain
	if slices.ContainsFunc(n.endpoints, func(e *endpoint) bool { return !e.conn.IsConnected() }) {
		stop = (*nats.Subscription).Unsubscribe // A drain would wait for the server.
	}
	for _, sub := range n.subs {
		_ = stop(sub) // It fails only if the subscription has already ended.
	}
	answered := make(chan struct{})
	go func() {
		n.working.Wait()
		close(answered)
	}()
	select {
	case <-answered:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("answer the last NATS requests: %w", ctx.Err())
	}
}

func (n *NATS) take(e *endpoint, msg *nats.Msg) {
	n.working.Add(1)
	r := request{msg, n, e, time.Now()}
	// A plain publish is never shed: its sender would not know to repeat it.
	if e.swamped(msg.Sub, r.began) && msg.Reply != "" {
		r.finish(nil, errOverloaded)
		return
	}
	e.handle(r)
}

func (e *endpoint) swamped(sub *nats.Subscription, now time.Time) bool {
	waiting, size, _ := sub.Pending() // A closed subscription has no backlog.
	if waiting < backlogMessages {
		e.backlogSince = time.Time{}
		return size > shedBytes
	}
	if e.backlogSince.IsZero() {
		e.backlogSince = now
	}
	return size > shedBytes || now.Sub(e.backlogSince) > shedAfter
}

func (n *NATS) submit(r request) {
	req, err := events.ParseRequest(r.Data)
	if err == nil {
		err = checkSession(r.Subject, req.Session, n.subjects.Submit)
	}
	if err != nil {
		r.finish(nil, err)
		return
	}
	r.Data = nil // The engine's queue need not keep the bytes as well.
	n.api.engine.Submit(req, func(answer events.Answer, err error) {
		var body []byte
		if err == nil && r.Reply != "" {
			body, err = encodeAnswer(&answer)
		}
		r.finish(body, err)
	})
}

func (n *NATS) importRecords(r request) {
	size := int64(len(r.Data))
	r.spawn(&n.api.queries, func() (any, error) {
		if !n.api.bodyBytes.take(size) {
			return nil, errOverloaded
		}
		defer n.api.bodyBytes.give(size)
		records, err := events.ParseImport(r.Data)
		if err != nil {
			return nil, err
		}
		if err := checkSession(r.Subject, records[0].Key().Session, n.subjects.Import); err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(context.Background(), queryLimit)
		defer cancel()
		return n.api.engine.Import(ctx, records)
	})
}

// checkSession holds a body to its subject, on which NATS permissions rest.
func checkSession(subject, session string, subjectOf func(string) string) error {
	named, err := events.UnescapeToken(subject[strings.LastIndexByte(subject, '.')+1:])
	if err == nil && named == session {
		return nil
	}
	mixed := events.Errorf(events.ErrMixedSessions, "the session %q belongs on the subject %s", session, subjectOf(session))
	mixed.Field = "session"
	return mixed
}

// spawn answers from a goroutine of its own, if the bound leaves room for one.
func (r request) spawn(bound *allowance, run func() (any, error)) {
	if !bound.take(1) {
		r.finish(nil, errOverloaded)
		return
	}
	go func() {
		var body []byte
		result, err := run()
		if err == nil {
			body, err = encodeResult(result)
		}
		bound.give(1)
		r.finish(body, err)
	}()
}

// finish sends the body or the error. An answer that cannot be sent is lost like
// any other: the caller asks again.
func (r request) finish(body []byte, err error) {
	n := r.server
	defer n.working.Done()
	answerable := n.mayAnswer(r.Reply)
	if err == nil && answerable && errors.Is(r.conn.Publish(r.Reply, body), nats.ErrMaxPayload) {
		err = events.Errorf(events.ErrTooLarge,
			"the request was carried out, but its answer has %d bytes and this NATS server carries %d; ask again over HTTP", len(body), r.conn.MaxPayload())
	}
	refusal := n.api.refusal(err)
	if refusal != nil && answerable {
		body, _ = events.Marshal(events.ErrorBody{Error: refusal}) // Strings and a number always encode.
		_ = r.conn.PublishMsg(&nats.Msg{Subject: r.Reply, Data: body, Header: nats.Header{
			micro.ErrorHeader:     {oneLine.Replace(refusal.Message)},
			micro.ErrorCodeHeader: {strconv.Itoa(refusal.Code.Status())},
		}})
	}
	if refusal != nil && r.Reply == "" {
		n.api.log.Warn("refused a publish that had no reply subject", zap.String("subject", r.Subject), zap.Error(refusal))
	}
	r.meter.observe(r.began, refusal)
}

var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

// mayAnswer reports whether the service may publish on a reply subject. The
// caller chooses that subject, and must not borrow the service's right to
// publish decisions, write the log or call the server's own APIs.
func (n *NATS) mayAnswer(reply string) bool {
	return reply != "" && reply[0] != '$' && !strings.HasPrefix(reply, n.own)
}
