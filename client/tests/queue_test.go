package tests_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

func TestEventsThatQueueBehindARequestShareTheNext(t *testing.T) {
	w := newWire(t)
	next, c := w.submits(), newClient(t, w.conn, client.Options{})
	c.Report(input("a"))
	first := next()
	c.Report(input("b"))
	c.Report(input("c"))

	other := input("x")
	other.Session = "other.session *"
	c.Report(other)
	overtaking := next()
	equal(t, "another session, meanwhile", overtaking.Subject, events.DefaultSubjects.Submit(other.Session))
	overtaking.accept()

	first.accept()
	second := next()
	equal(t, "the second request", second.inputs(), "bc")
	second.accept()
	must(t, c.Flush(patient(t)))
}

func TestRequestsStayWithinTheLimit(t *testing.T) {
	w := newWire(t)
	next, c := w.submits(), newClient(t, w.conn, client.Options{})
	large := events.Event{Type: events.SendStarted, Session: "s", Turn: "t", Send: "x", Text: strings.Repeat("x", 200<<10)}
	c.Report(large, large, large, large, large)
	for _, want := range []int{2, 2, 1} {
		r := next()
		equal(t, "events in the request", len(r.events()), want)
		r.accept()
	}
}

func TestARefusedEventIsDroppedAndTheRestAreSent(t *testing.T) {
	for _, named := range []bool{true, false} {
		t.Run(fmt.Sprint("the refusal names it: ", named), func(t *testing.T) {
			w := newWire(t)
			next, c := w.submits(), newClient(t, w.conn, client.Options{})
			c.Report(input("a"), input("b"), input("!"), input("c"), input("d"))
			for stored := ""; stored != "abcd"; {
				r, refusal := next(), events.Errorf(events.ErrInvalidEvent, "no")
				switch at := strings.Index(r.inputs(), "!"); {
				case at < 0:
					stored += r.inputs()
					r.accept()
				case named:
					r.refuse(refusal.InEvent(at + 1))
				default:
					r.refuse(refusal)
				}
			}
			must(t, c.Flush(patient(t)))
			equal(t, "errors", len(c.errors.all()), 1)
			dropped, ok := errors.AsType[*client.DroppedError](c.errors.all()[0])
			equal(t, "a coded drop", ok && errors.Is(dropped, events.ErrInvalidEvent), true)
		})
	}
}

func TestAnEventThatCannotBeSentIsDroppedAtOnce(t *testing.T) {
	c := newClient(t, newWire(t).conn, client.Options{})
	for want, e := range map[events.Code]events.Event{
		events.ErrInvalidEvent: {Type: events.Activity, Turn: "t"},
		events.ErrTooLarge:     {Type: events.Activity, Session: "s", Turn: "t", Text: strings.Repeat("x", events.MaxRequestBytes)},
	} {
		if _, err := c.Submit(patient(t), e); !errors.Is(err, want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEventsOutlastAnOutageAndAnOverload(t *testing.T) {
	w := newWire(t)
	c := newClient(t, w.conn, client.Options{})
	c.Report(input("a"), input("b"))
	proctest.Eventually(t, func() error {
		if !errors.Is(errors.Join(c.errors.all()...), events.ErrUnavailable) {
			return errors.New("the outage is not reported")
		}
		return nil
	})
	next := w.submits()
	next().refuse(events.Errorf(events.ErrOverloaded, "later"))
	again := next()
	equal(t, "the request", again.inputs(), "ab")
	again.accept()
	must(t, c.Close(patient(t)))
	equal(t, "errors", len(c.errors.all()), 1)
}

func TestAFullBufferShedsNewTurnsWholeAndLetsOthersEnd(t *testing.T) {
	w := newWire(t)
	next, c := w.submits(), newClient(t, w.conn, client.Options{MaxBuffered: 4000})
	start := func(turn string) events.Event {
		return events.Event{Type: events.TurnStarted, Session: "s", Turn: turn}
	}
	sized := func(turn string, size int) events.Event {
		return events.Event{Type: events.SendStarted, Session: "s", Turn: turn, Send: "x", Text: strings.Repeat("x", size)}
	}
	c.Report(start("old"), sized("old", 3000), start("new"), sized("new", 1), sized("old", 1), sized("old", 3000))

	r := next()
	var turns []string
	for _, e := range r.events() {
		turns = append(turns, e.Turn)
	}
	equal(t, "what was kept", fmt.Sprint(turns), "[old old old]")
	equal(t, "errors: the new turn once, and the event past the bound", len(c.errors.all()), 2)
	equal(t, "their cause", errors.Is(c.errors.all()[0], client.ErrBufferFull), true)
	r.accept()
	must(t, c.Flush(patient(t)))

	c.Report(start("new"), sized("new", 1))
	equal(t, "events of the turn, started again", len(next().events()), 2)
}

func TestCloseSaysWhatItGaveUpOn(t *testing.T) {
	w := newWire(t)
	next, c := w.submits(), newClient(t, w.conn, client.Options{})
	c.Report(input("a"), input("b"))
	next()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := c.Close(ctx); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "2 events") {
		t.Errorf("Close returned %v", err)
	}
	if _, err := c.Submit(patient(t), input("c")); !errors.Is(err, client.ErrClosed) {
		t.Errorf("Submit after Close returned %v", err)
	}
}

func TestAnOrdinarySendGoesOutWithoutAVerdict(t *testing.T) {
	w := newWire(t)
	next, c := w.submits(), newClient(t, w.conn, client.Options{ClaimTimeout: time.Millisecond})
	var chat chat
	sent, err := c.Turn(key).Send(patient(t), client.Message{Text: "hello"}, chat.post)
	must(t, err)
	equal(t, "sent", sent && slices.Equal(chat.all(), []string{"hello"}), true)

	var reported []events.Event
	for len(reported) < 2 {
		r := next()
		reported = append(reported, r.events()...)
		r.accept()
	}
	equal(t, "the claim still comes first", reported[0].Type, events.SendStarted)
	equal(t, "and then the result", reported[1].Status, events.StatusDelivered)
}

func TestASendThatCarriesOutADecisionWaits(t *testing.T) {
	w := newWire(t)
	next, c := w.submits(), newClient(t, w.conn, client.Options{ClaimTimeout: time.Nanosecond})
	var chat chat
	ctx, giveUp := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- c.Turn(key).Deliver(ctx, events.Decision{Text: "hello"}, chat.post) }()
	next().refuse(events.Errorf(events.ErrUnavailable, "later"))
	claim := next()
	giveUp()
	equal(t, "Deliver's error", errors.Is(receive(t, done), context.Canceled), true)
	equal(t, "posts", len(chat.all()), 0)

	claim.accept()
	result := next().events()[0]
	equal(t, "the claim is given back", result.Status == events.StatusFailed && result.Retryable, true)
}

func TestAGrantToAnotherTurnIsNotOurs(t *testing.T) {
	w := newWire(t)
	next, c := w.submits(), newClient(t, w.conn, client.Options{})
	verdict := make(chan client.Verdict)
	go func() {
		verdict <- c.Claim(t.Context(), events.Event{Type: events.SendStarted, Session: "s", Turn: "t", Send: "s1"})
	}()
	next().answer(events.Answer{Granted: []string{"s1"}, Decisions: []events.Decision{
		{Session: "s", Turn: "t", Number: 1, Kind: events.Suppress, Send: "s1"},
	}})
	got := receive(t, verdict)
	equal(t, "refused", !got.Granted && got.Refusal != nil, true)
}

func TestALargeImportIsCutBeforeAnEvent(t *testing.T) {
	w := newWire(t)
	next, c := w.listen(events.DefaultSubjects.Import("s")), newClient(t, w.conn, client.Options{})
	var records []events.Record
	for range 3 {
		records = append(records,
			events.Record{Event: &events.Event{Type: events.SendStarted, Session: "s", Turn: "t", Send: "x", Text: strings.Repeat("x", 200<<10)}},
			events.Record{Mark: &events.Mark{Session: "s", Turn: "t", Kind: events.MarkAllow, Send: "x"}})
	}
	total := make(chan events.ImportAnswer)
	go func() {
		answer, _ := c.Import(t.Context(), records) // A failure shows in the total.
		total <- answer
	}()
	for _, want := range []int{4, 2} {
		r := next()
		got, err := events.ParseImport(r.Data)
		must(t, err)
		equal(t, "records in the request", len(got), want)
		r.answer(events.ImportAnswer{Stored: want / 2})
	}
	equal(t, "stored", receive(t, total).Stored, 3)
}
