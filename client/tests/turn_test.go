package tests_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

var key = events.Key{Session: "s", Turn: "t"}

type chat struct{ list[string] }

func (c *chat) post(_ context.Context, text string) (string, error) {
	c.add(text)
	return "receipt", nil
}

func serve(t *testing.T) *servertest.Service { return servertest.Start(t, servertest.Options{}) }

func (c *tested) begin(t *testing.T, turn string) (*client.Turn, *client.Attempt) {
	handle := c.StartTurn(events.Event{Session: key.Session, Turn: turn})
	return handle, handle.StartAttempt(patient(t), "")
}

// answer plays a turn up to the deliver of its closing text.
func (c *tested) answer(t *testing.T, turn, text string) {
	_, attempt := c.begin(t, turn)
	attempt.Next()
	attempt.Responded(client.Response{Text: text})
	attempt.End(nil)
}

// decided returns the codes of a turn's decisions.
func (c *tested) decided(t *testing.T, turn string) string {
	t.Helper()
	must(t, c.Flush(patient(t)))
	view, err := c.Get(patient(t), events.Key{Session: key.Session, Turn: turn})
	must(t, err)
	var codes []string
	for _, d := range view.Decisions {
		codes = append(codes, d.Code())
	}
	return strings.Join(codes, " ")
}

func (c *tested) awaitDecided(t *testing.T, turn, want string) {
	t.Helper()
	proctest.Eventually(t, func() error {
		if got := c.decided(t, turn); got != want {
			return fmt.Errorf("decided %q, want %q", got, want)
		}
		return nil
	})
}

func TestAFinalStopsTheAttemptAndASecondIsNotPosted(t *testing.T) {
	c := newClient(t, serve(t).Connect(), client.Options{})
	var chat chat
	turn, attempt := c.begin(t, key.Turn)
	for _, final := range []bool{false, true} {
		equal(t, "the model is called", attempt.Next(), true)
		attempt.Responded(client.Response{Calls: 1})
		_, err := attempt.Send(client.Message{Text: fmt.Sprint(final), Final: &final}, chat.post)
		must(t, err)
	}
	equal(t, "the model is called after the final", attempt.Next(), false)
	stopped, _ := errors.AsType[*client.StoppedError](context.Cause(attempt.Context()))
	equal(t, "the cause", stopped.Decision.Code(), "release:final")
	attempt.End(attempt.Context().Err())

	sent, err := turn.Send(patient(t), client.Message{Text: "again", Final: new(true)}, chat.post)
	must(t, err)
	equal(t, "the second final is sent", sent, false)
	equal(t, "posts", fmt.Sprint(chat.all()), "[false true]")
	equal(t, "decisions", c.decided(t, key.Turn), "release:final close:delivered/final suppress:already_delivered")
	equal(t, "errors", len(c.errors.all()), 0)
}

func TestAPostsErrorSaysWhetherItMayHaveArrived(t *testing.T) {
	c := newClient(t, serve(t).Connect(), client.Options{})
	failure := errors.New("the chat said no")
	for want, returned := range map[string]error{
		"reconcile:send_unknown": failure,
		"deliver:resend":         client.NotSent(failure, true),
		"fallback:undeliverable": client.NotSent(failure, false),
	} {
		turn := c.StartTurn(events.Event{Session: key.Session, Turn: want})
		sent, err := turn.Send(patient(t), client.Message{Text: "hi", Final: new(true)}, func(context.Context, string) (string, error) {
			return "", returned
		})
		equal(t, "Send returns the failure", !sent && errors.Is(err, failure), true)
		equal(t, "decisions", c.decided(t, want), want)
	}
}

func TestAnAttemptsErrorSaysWhetherToRetry(t *testing.T) {
	c := newClient(t, serve(t).Connect(), client.Options{})
	for name, test := range map[string]struct {
		err  error
		want string
	}{
		"plain":     {errors.New("bad key"), "fallback:failed"},
		"retryable": {client.Retryable(errors.New("rate limit")), "retry:failed"},
		"timeout":   {context.DeadlineExceeded, "retry:failed"},
		"aborted":   {context.Canceled, "fallback:failed"},
	} {
		_, attempt := c.begin(t, name)
		attempt.End(test.err)
		equal(t, name, c.decided(t, name), test.want)
	}
}

func TestOnlyOneWorkerResumes(t *testing.T) {
	c := newClient(t, serve(t).Connect(), client.Options{})
	c.answer(t, key.Turn, "")
	equal(t, "decisions", c.decided(t, key.Turn), "retry:empty")
	retry := events.Decision{Kind: events.Retry, Number: 1}
	first, err := c.Turn(key).Resume(patient(t), retry, "")
	must(t, err)
	_, err = c.Turn(key).Resume(patient(t), retry, "")
	equal(t, "the second is stale", errors.Is(err, client.ErrStale), true)
	equal(t, "the first goes on", first.Next(), true)
}
