package tests_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

// The conformance suite has what every client's Bot does. These are the Go one's own.

var hello = client.Input{Session: key.Session, ID: key.Turn, Text: "hello"}

type testedBot struct {
	*client.Bot
	chat   chat
	errors list[error]
}

func newBot(t *testing.T, conn *nats.Conn, agent client.Agent, adjust ...func(*client.BotOptions)) *testedBot {
	b := new(testedBot)
	options := client.BotOptions{
		Agent: agent, Notice: "sorry", Client: client.Options{ClaimTimeout: proctest.Patience, OnError: b.errors.add},
		Chat: client.Chat{Post: func(ctx context.Context, to client.Place, text string) (string, error) {
			return b.chat.post(ctx, to.Address+text)
		}},
	}
	for _, f := range adjust {
		f(&options)
	}
	var err error
	b.Bot, err = client.NewBot(conn, options)
	must(t, err)
	t.Cleanup(func() { _ = b.Close(t.Context()) })
	return b
}

func (b *testedBot) awaitPosts(t *testing.T, want string) {
	t.Helper()
	proctest.Eventually(t, func() error {
		if got := fmt.Sprint(b.chat.all()); got != want {
			return fmt.Errorf("the posts are %s, want %s", got, want)
		}
		return nil
	})
}

func echo(_ context.Context, run *client.Run) error {
	if run.Next() {
		run.Responded(client.Response{Text: "re:" + run.Input.Text})
	}
	return nil
}

// waiting is echo, once it has said that it started and has been let go.
func waiting(started chan<- bool, proceed <-chan bool) client.Agent {
	return func(ctx context.Context, run *client.Run) error {
		started <- true
		select {
		case <-proceed:
		case <-ctx.Done():
		}
		return echo(ctx, run)
	}
}

func TestABotRefusesBadInputAndTakesItOnceItIsMended(t *testing.T) {
	b := newBot(t, serve(t).Connect(), echo)
	for in, want := range map[*client.Input]error{
		{Session: "s"}: events.ErrInvalidEvent,
		{Session: "s", ID: strings.Repeat("x", 1000)}: events.ErrInvalidEvent,
		{Session: "s", ID: "t", Mode: "loud"}:         events.ErrInvalidEvent,
		{Session: "s", ID: "t", Policy: "none"}:       events.ErrUnknownPolicy,
	} {
		if _, err := b.Handle(patient(t), *in); !errors.Is(err, want) {
			t.Errorf("%+v: got %v, want %v", in, err, want)
		}
	}
	result, err := b.Handle(patient(t), hello)
	must(t, errors.Join(err, b.Close(patient(t))))
	equal(t, "the result", result, client.Handled)
	b.awaitPosts(t, "[re:hello]")

	_, err = b.Handle(patient(t), client.Input{Session: "s", ID: "late"})
	equal(t, "a closed bot says so", errors.Is(err, client.ErrClosed), true)
}

func TestATurnOutlivesTheWebhookThatStartedIt(t *testing.T) {
	started, proceed := make(chan bool, 1), make(chan bool)
	b := newBot(t, serve(t).Connect(), waiting(started, proceed))
	request, hangUp := context.WithCancel(t.Context())
	go func() { <-started; hangUp() }()
	_, err := b.Handle(request, hello)
	equal(t, "Handle gave up", errors.Is(err, context.Canceled), true)
	close(proceed)
	b.awaitPosts(t, "[re:hello]")
}

func TestAPanicOfTheAgentEndsInANotice(t *testing.T) {
	b := newBot(t, serve(t).Connect(), func(context.Context, *client.Run) error { panic("oops") })
	_, err := b.Handle(patient(t), hello)
	must(t, err)
	b.awaitPosts(t, "[sorry]")
	equal(t, "it is reported", strings.Contains(fmt.Sprint(b.errors.all()), "oops"), true)
}

func TestAWorkerThatClosesMidTurnHandsItOverWithItsAddress(t *testing.T) {
	service, started := serve(t), make(chan bool, 1)
	leaving := newBot(t, service.Connect(), waiting(started, nil))
	in := hello
	in.Address = "topic/"
	go leaving.Handle(t.Context(), in) //nolint:errcheck // It is cut short.
	receive(t, started)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, "Close says that work was left", leaving.Close(impatient) != nil, true)

	newBot(t, service.Connect(), echo).awaitPosts(t, "[topic/re:]")
	equal(t, "the first worker's posts", len(leaving.chat.all()), 0)
}

func TestASteerJoinsOnlyATurnInItsThread(t *testing.T) {
	started, proceed := make(chan bool, 2), make(chan bool)
	b := newBot(t, serve(t).Connect(), func(ctx context.Context, run *client.Run) error {
		if run.Input.Address == "" {
			started <- true
			<-proceed
		}
		for _, in := range run.Inputs() {
			run.Input.Text += "+" + in.Text
		}
		return echo(ctx, run)
	})
	go b.Handle(t.Context(), hello) //nolint:errcheck // Its posts are checked.
	receive(t, started)
	for address, want := range map[string]client.Result{"": client.Steered, "other/": client.Handled} {
		result, err := b.Steer(patient(t), client.Input{Session: hello.Session, ID: "in " + address, Text: "more", Address: address})
		must(t, err)
		equal(t, "a steer from "+address, result, want)
	}
	b.awaitPosts(t, "[other/re:more]")
	close(proceed)
	b.awaitPosts(t, "[other/re:more re:hello+more]")
}

func TestATurnThatTheBufferCannotHoldIsStillAnswered(t *testing.T) {
	b := newBot(t, serve(t).Connect(), echo, func(o *client.BotOptions) { o.Client.MaxBuffered = 1 })
	_, err := b.Handle(patient(t), hello)
	must(t, err)
	b.awaitPosts(t, "[re:hello]")
}

func TestOnlyTheFirstCallerWaitsForAServiceThatHangs(t *testing.T) {
	w := newWire(t)
	next, c := w.submits(), newClient(t, w.conn, client.Options{ClaimTimeout: 200 * time.Millisecond})
	claim := func(session string) client.Verdict {
		return c.Claim(patient(t), events.Event{Type: events.SendStarted, Session: session, Turn: "t", Send: "s"})
	}
	// Were each to wait, they would outlast the test's patience.
	limit := patient(t)
	for i := range 1000 {
		equal(t, "unjudged in time", claim(fmt.Sprint(i%5)).Unjudged && limit.Err() == nil, true)
	}

	sub, err := w.conn.Subscribe(events.DefaultSubjects.Submit(""), func(m *nats.Msg) { _ = m.Respond([]byte(`{"granted":["s"]}`)) })
	must(t, err)
	defer sub.Unsubscribe() //nolint:errcheck // The connection closes next.
	next().accept()
	proctest.Eventually(t, func() error {
		if claim("new").Unjudged {
			return errors.New("claims are not judged again")
		}
		return nil
	})
}
