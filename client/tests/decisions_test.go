package tests_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

const (
	delivered = "deliver:closing_text close:delivered/final"
	often     = 5 * time.Millisecond
)

func (c *chat) deliver(ctx context.Context, turn *client.Turn, d events.Decision) error {
	return turn.Deliver(ctx, d, c.post)
}

func passTo(to chan<- events.Decision) client.Handler {
	return func(_ context.Context, _ *client.Turn, d events.Decision) error {
		to <- d
		return nil
	}
}

func TestADecisionThatIsBothAnsweredAndPublishedIsHandledOnceAndInOrder(t *testing.T) {
	c := newClient(t, serve(t).Connect(), client.Options{SweepEvery: often})
	seen := make(chan events.Decision, 100)
	must(t, c.Handle(client.Handlers{events.Deliver: passTo(seen), events.Close: passTo(seen)}))
	c.answer(t, key.Turn, "hello")
	deliver := receive(t, seen)
	equal(t, "its text", deliver.Text, "hello")

	must(t, c.Turn(key).Deliver(patient(t), deliver, new(chat).post))
	must(t, c.Close(patient(t)))
	equal(t, "then", receive(t, seen).Kind, events.Close)
	equal(t, "further decisions", len(seen), 0)
}

func TestAWorkerThatStartsLateFindsItsOwnRuntimesPendingDecisions(t *testing.T) {
	service := serve(t)
	for _, runtime := range []string{"other", ""} {
		crashed := newClient(t, service.Connect(), client.Options{Runtime: runtime})
		crashed.answer(t, "of "+runtime, "for "+runtime)
		must(t, crashed.Close(patient(t)))
	}
	var chat chat
	c := newClient(t, service.Connect(), client.Options{SweepEvery: time.Hour})
	must(t, c.Handle(client.Handlers{events.Deliver: chat.deliver}))
	c.awaitDecided(t, "of ", delivered)
	must(t, c.Close(patient(t)))
	equal(t, "posts", fmt.Sprint(chat.all()), "[for ]")
}

func TestAFailedHandlerIsTriedAgainAfterAReconnect(t *testing.T) {
	service := serve(t)
	var chat chat
	var tries atomic.Int32
	failed := make(chan bool, 1)
	c := newClient(t, service.Connect(), client.Options{SweepEvery: time.Hour})
	must(t, c.Handle(client.Handlers{events.Deliver: func(ctx context.Context, turn *client.Turn, d events.Decision) error {
		if tries.Add(1) > 1 {
			return chat.deliver(ctx, turn, d)
		}
		failed <- true
		return errors.New("not yet")
	}}))
	c.answer(t, key.Turn, "hello")
	receive(t, failed)
	service.Restart()
	newClient(t, service.Connect(), client.Options{}).awaitDecided(t, key.Turn, delivered)
	equal(t, "posts", len(chat.all()), 1)
}

func TestAWithdrawnDecisionIsNeverHandled(t *testing.T) {
	c := newClient(t, serve(t).Connect(), client.Options{})
	seen, proceed := make(chan events.Decision, 10), make(chan bool)
	must(t, c.Handle(client.Handlers{
		events.Deliver: passTo(seen),
		events.Suppress: func(context.Context, *client.Turn, events.Decision) error {
			<-proceed
			return nil
		},
	}))
	// The suppress holds up the turn's lane, with the deliver behind it.
	turn, attempt := c.begin(t, key.Turn)
	_, err := turn.Send(patient(t), client.Message{Text: "NO_REPLY", Final: new(true)}, new(chat).post)
	must(t, err)
	attempt.Next()
	attempt.Responded(client.Response{Text: "hello"})
	attempt.End(nil)
	equal(t, "decisions", c.decided(t, key.Turn), "suppress:stay_silent deliver:closing_text")

	turn.Report(events.Event{Type: events.TurnCancelled})
	close(proceed)
	must(t, c.Close(patient(t)))
	equal(t, "delivers handled", len(seen), 0)
}

func TestAResendWaitsForItsTime(t *testing.T) {
	t.Parallel()
	c := newClient(t, serve(t).Connect(), client.Options{})
	early := make(chan bool, 1)
	must(t, c.Handle(client.Handlers{events.Deliver: func(ctx context.Context, turn *client.Turn, d events.Decision) error {
		return turn.Deliver(ctx, d, func(context.Context, string) (string, error) {
			if d.Reason != events.ReasonResend {
				return "", client.NotSent(errors.New("the chat is down"), true)
			}
			early <- d.After.IsZero() || time.Now().Before(d.After)
			return "", nil
		})
	}}))
	c.answer(t, key.Turn, "hello")
	equal(t, "resent early", receive(t, early), false)
	c.awaitDecided(t, key.Turn, "deliver:closing_text deliver:resend close:delivered/final")
}

func TestWorkersThatShareARuntimePostEachReplyOnce(t *testing.T) {
	const turns = 30
	service := serve(t)
	var chat chat
	var workers []*tested
	for range 3 {
		c := newClient(t, service.Connect(), client.Options{Runtime: "my bot.v2", SweepEvery: often})
		must(t, c.Handle(client.Handlers{events.Deliver: chat.deliver}))
		workers = append(workers, c)
	}
	for i := range turns {
		workers[i%3].answer(t, fmt.Sprint(i), "hello")
	}
	for _, c := range workers {
		must(t, c.Close(patient(t)))
		must(t, errors.Join(c.errors.all()...))
	}
	equal(t, "posts", len(chat.all()), turns)
}

func TestACancelReachesTheWorkerThatRunsTheAttempt(t *testing.T) {
	const turns = 12
	service := serve(t)
	own, others := make(chan events.Decision, turns), make(chan events.Decision, turns)
	owner := newClient(t, service.Connect(), client.Options{SweepEvery: time.Hour})
	must(t, owner.Handle(client.Handlers{events.Cancel: passTo(own)}))
	other := newClient(t, service.Connect(), client.Options{SweepEvery: often})
	must(t, other.Handle(client.Handlers{events.Cancel: passTo(others)}))

	for i := range turns { // A queue group alone would misplace about half of them.
		turn, attempt := owner.begin(t, fmt.Sprint(i))
		must(t, owner.Flush(patient(t)))
		other.Turn(turn.Key).Report(events.Event{Type: events.TurnCancelled})
		equal(t, "the cancelled attempt", receive(t, own).Attempt, attempt.ID)
		equal(t, "it goes on", attempt.Next(), false)
		attempt.End(nil)
	}
	must(t, other.Close(patient(t)))
	equal(t, "cancels at the other worker", len(others), 0)
}

func TestAnAlertDoesNotWaitForTheAttemptThatItIsAbout(t *testing.T) {
	service := servertest.Start(t, servertest.Options{Policy: "stall_after = \"50ms\"\nact_limit = \"1s\""})
	c := newClient(t, service.Connect(), client.Options{})
	stalled := make(chan events.Decision, 10)
	must(t, c.Handle(client.Handlers{
		events.Alert: passTo(stalled),
		events.Retry: func(ctx context.Context, turn *client.Turn, d events.Decision) error {
			attempt, err := turn.Resume(ctx, d, "")
			if err != nil {
				return err
			}
			attempt.Next()
			attempt.Responded(client.Response{Calls: 1})
			_, err = attempt.Send(client.Message{Text: "On it.", Final: new(false)}, new(chat).post)
			<-ctx.Done()
			return err
		},
	}))
	c.answer(t, key.Turn, "")
	for receive(t, stalled).Reason != events.ReasonStalled {
		t.Log("a slow machine alerted for something else first")
	}
}

func TestOwnsPicksTheTurnsThatAClientHandles(t *testing.T) {
	service := serve(t)
	chats := map[string]*chat{"a": {}, "b": {}}
	for name, chat := range chats {
		conn := service.Connect()
		c := newClient(t, conn, client.Options{SweepEvery: time.Hour, Owns: func(k events.Key) bool { return k.Turn[:1] == name }})
		must(t, c.Handle(client.Handlers{events.Deliver: chat.deliver}))
		must(t, conn.Flush())
	}
	reporter := newClient(t, service.Connect(), client.Options{})
	for _, turn := range []string{"a1", "b1", "a2", "b2", "a3", "b3"} {
		reporter.answer(t, turn, turn)
		reporter.awaitDecided(t, turn, delivered)
	}
	equal(t, "posts", fmt.Sprint(chats["a"].all(), chats["b"].all()), "[a1 a2 a3] [b1 b2 b3]")
}

// The service can restart while NATS stays up, and then nothing is published.
func TestSweepsFindADecisionThatWasNeverPublished(t *testing.T) {
	w := newWire(t)
	pending, turn := w.listen(events.DefaultSubjects.Query(events.QueryPending)), w.listen(events.DefaultSubjects.Query(events.QueryTurn))
	c, seen := newClient(t, w.conn, client.Options{SweepEvery: often}), make(chan events.Decision, 10)
	must(t, c.Handle(client.Handlers{events.Deliver: passTo(seen), events.Close: passTo(seen)}))
	deliver := events.Decision{Session: "s", Turn: "t", Number: 1, ID: "1", Kind: events.Deliver, Pending: true}
	listed := events.DecisionsPage{Decisions: []events.Decision{deliver}}

	pending().answer(events.DecisionsPage{})
	pending().answer(listed)
	turn().answer(events.Turn{Decisions: listed.Decisions})
	equal(t, "handled", receive(t, seen).ID, deliver.ID)

	pending().answer(listed)
	pending()
	must(t, c.Close(patient(t))) // It would wait for a second look at the turn.
	equal(t, "handled again", len(seen), 0)
}
